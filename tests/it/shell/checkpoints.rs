//! Checkpoints of a root: what they hold, and who can restore what.

use cedarchest::internals::{Code, Operator, Role, WhichCheckpoint};
use serde_json::{Value, json};

use super::rig::{Rig, Runner, Shell, User, admin, holds};
use crate::support::{Client, finish, wait_until};

under_every_runner!(
    a_wiped_repository_comes_back_byte_for_byte,
    closed_folders_and_changed_kinds_come_back,
    what_others_change_is_spared_even_while_a_job_runs,
);

const PROJECT: &str = r"git init -q; mkdir -p src/deep empty target build; echo 'fn main() {}' > src/main.rs
    printf '\357\273\277/target/\r\nbuild\r\n.env\r\n*.iso\r\n' > .gitignore; echo kept > build/tracked
    head -c 3000000 /dev/urandom > big.bin; printf '#!/bin/sh\n' > run.sh; chmod 751 run.sh; ln -s src/main.rs link
    git add -A; git add -f build/tracked; git commit -qm one; echo staged > staged; git add staged
    echo '// uncommitted' >> src/main.rs; echo dummy > .env; chmod 600 .env; ln -s /nowhere dangling
    echo new > 'src/deep/未追蹤 file'; printf x > $(printf 'latin\351'); echo built > target/out
    head -c 2000000 /dev/zero > disk.iso; chmod 750 src/deep";

/// Names, kinds, modes, owners, targets and contents.
pub fn state(rig: &Rig) -> String {
    rig.user_runs(
        r"all() { find . \( -path ./target -o -name '*.iso' \) -prune -o $@; }; set -f
        (all -printf '%p,%y,%m,%u,%l\n'; all -type f -exec sha256sum {} +) | LC_ALL=C sort | cat -v",
    )
}

pub fn list(client: &mut Client) -> Vec<Value> {
    client.ok("checkpoint_list", json!({}))["checkpoints"].as_array().unwrap().clone()
}

pub fn newest(client: &mut Client) -> Value {
    json!({"id": list(client)[0]["id"]})
}

pub fn which(checkpoint: &Value) -> WhichCheckpoint {
    serde_json::from_value(checkpoint.clone()).unwrap()
}

fn left(restored: &Value) -> Vec<&str> {
    restored["not_restored"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect()
}

fn a_wiped_repository_comes_back_byte_for_byte(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs(PROJECT);
    let (before, (_server, mut ann)) = (state(&rig), rig.start());
    ann.succeeds("ls; cat src/main.rs; echo scratch > $TMPDIR/x");
    assert_eq!((list(&mut ann), state(&rig)), (vec![], before.clone()));

    ann.succeeds("rm -rf ./* .git .env .gitignore");
    let (wiped, listed) = (state(&rig), list(&mut ann));
    assert_eq!((listed.len(), &listed[0]["command"]), (1, &json!("rm -rf ./* .git .env .gitignore")));
    let restored = ann.ok("checkpoint_restore", json!({"id": listed[0]["id"]}));
    assert_eq!((state(&rig), left(&restored)), (before.clone(), vec!["disk.iso", "target"]));

    let undone = ann.ok("checkpoint_restore", json!({"id": restored["undo"]}));
    assert_eq!(state(&rig), wiped, "{undone}");
    ann.ok("checkpoint_restore", json!({"id": listed[0]["id"], "path": "./src/deep/未追蹤 file"}));
    assert_eq!(rig.user_runs("find . -type f; stat -c %a src/deep"), "./src/deep/未追蹤 file\n750\n");
    for (path, code) in
        [("src/nothing", "not_found"), ("target/out", "not_found"), ("../outside", "invalid_path")]
    {
        ann.refused("checkpoint_restore", json!({"id": listed[0]["id"], "path": path}), code);
    }
    ann.ok("checkpoint_restore", json!({"id": listed[0]["id"]}));
    assert_eq!(state(&rig), before);
    rig.user_runs("git fsck --strict");
}

fn closed_folders_and_changed_kinds_come_back(rig: Rig) {
    rig.user_runs("mkdir -p a/b locked shut; echo 1 > a/b/f; echo 2 > file; echo 3 > locked/f; echo 4 > shut/f; chmod 555 locked; ln -s a link; echo 5 > secret; sleep 0.1");
    rig.file("outside/b/f", "untouched");
    let (before, (_server, mut ann)) = (state(&rig), rig.start());
    let outside = rig.outside.display();
    ann.succeeds(&format!(
        "rm -r a file link; ln -s {outside} a; mkdir -p file/x link; echo > file/x/y; chmod 700 locked; echo 9 > locked/f
         echo > locked/new; chmod 555 locked file/x; chmod 0 shut secret"
    ));
    let checkpoint = newest(&mut ann);
    let restored = ann.ok("checkpoint_restore", checkpoint);
    assert_eq!((state(&rig), left(&restored)), (before, vec![]));
    assert_eq!(rig.user_runs("cat ../outside/b/f"), "untouched");
}

fn what_others_change_is_spared_even_while_a_job_runs(rig: Rig) {
    rig.user_runs("echo 1 > a; echo 1 > b; echo 1 > c");
    let (_server, mut ann) = rig.start();
    ann.succeeds("echo 2 > a; echo 2 > b");
    let first = newest(&mut ann);
    let job = ann.job("echo log > log; sleep 600");
    wait_until("the job", || rig.root.join("log").exists());
    rig.user_runs("echo mine > b; echo mine > new; rm c");
    ann.ok("job_kill", job);

    let refusal = ann.refused("checkpoint_restore", json!({"id": first["id"], "path": "b"}), "conflict");
    assert_eq!(refusal["policies"], json!(["restores-spare-outside-changes"]));
    assert_eq!(left(&ann.ok("checkpoint_restore", first.clone())), ["b", "c", "new"]);
    assert_eq!(rig.user_runs("grep . *"), "a:1\nb:mine\nnew:mine\n");
    assert!(holds(&ann.refused("checkpoint_restore", first, "conflict")["message"], "\"new\""));
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_admin_is_told_what_else_goes_and_restores_protected_files_too() {
    let rig = Rig::new();
    rig.add_admin();
    rig.user_runs("echo 1 > a; echo 1 > .envrc; echo 1 > b");
    let ((_server, mut ann), dashboard) = (rig.start(), rig.dashboard());
    let call = ann.begin(
        "bash",
        json!({"command": "echo 2 | tee a .envrc", "write_paths": [".envrc"], "justification": "test"}),
    );
    rig.answer_card(true);
    assert_eq!(ann.answer(call).value["exit_code"], 0);
    let checkpoint = newest(&mut ann);
    ann.refused("checkpoint_restore", json!({"id": checkpoint["id"], "path": ".envrc"}), "sandbox_denied");
    assert_eq!(left(&ann.ok("checkpoint_restore", checkpoint.clone())), [".envrc"]);
    rig.user_runs("echo mine > b");

    let restore = |operator, checkpoint: &Value, yes| {
        dashboard.shells.restore_checkpoint(&operator, &which(checkpoint), yes)
    };
    assert_eq!(
        restore(Operator::dashboard("vic", Role::Viewer), &checkpoint, true).unwrap_err().code,
        Code::Forbidden
    );
    let told = restore(admin(), &checkpoint, false).unwrap_err();
    assert!(told.code == Code::AcknowledgementRequired && told.message.ends_with("(\"b\")"), "{told}");
    let done = json!(restore(admin(), &checkpoint, true).unwrap());
    assert_eq!(rig.user_runs("cat a .envrc b"), "1\n1\n1\n");

    let back = json!({"id": done["undo"]});
    ann.refused("checkpoint_restore", json!({"id": back["id"], "path": "b"}), "conflict");
    restore(admin(), &back, false).unwrap();
    assert_eq!(rig.user_runs("cat a .envrc b"), "1\n2\nmine\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_restore_is_bound_like_a_write_and_shows_nothing_hidden() {
    let rig = Rig::new().with_git();
    rig.configure("hide = ['**/*.key']");
    rig.home.write("config.toml", "[permission]\ndefault_preset = \"danger-full-access\"\n");
    rig.user_runs("git init -q; git config core.fsmonitor true; git config alias.x '!echo'; mkdir keep; echo 1 | tee a keep/b dummy.key");
    let (_server, mut ann) = rig.start();
    ann.succeeds("git config --unset alias.x; rm a keep/b dummy.key");
    let checkpoint = newest(&mut ann);
    assert!(list(&mut ann)[0]["paths"].to_string().contains("dummy.key"));

    ann.ok("permission", json!({"preset": "workspace-write"}));
    assert_eq!(list(&mut ann)[0]["paths"], json!(["a", "keep/b", ".git/config"]));
    for path in ["dummy.key", "never.key"] {
        ann.refused("checkpoint_restore", json!({"id": checkpoint["id"], "path": path}), "sandbox_denied");
    }
    let keep = json!(rig.root.join("keep"));
    let rule = format!(
        "@id(\"keep\") forbid (principal, action == Action::\"write_file\", resource) when {{ context.pathAndAbove.contains({keep}) }};"
    );
    rig.home.write("policies/keep.cedar", rule);
    let restored = ann.ok("checkpoint_restore", checkpoint.clone());
    assert_eq!(left(&restored), ["keep/b", ".git/config"]);
    assert_eq!(rig.user_runs("ls . keep; git config alias.x || true"), ".:\na\nkeep\n\nkeep:\n");

    let undo = json!({"id": restored["undo"]});
    rig.home.write("threat_level", "YELLOW");
    ann.refused("checkpoint_restore", undo.clone(), "threat_level");
    rig.home.write("threat_level", "GREEN");
    ann.ok("permission", json!({"preset": "read-only"}));
    ann.refused("checkpoint_restore", undo, "sandbox_denied");
    assert!(rig.root.join("a").exists());

    let bobs = rig.home.read("agents/ann/agent.toml");
    rig.home.write("agents/bob/agent.toml", bobs);
    let mut bob = Client::stdio(&mut rig.command(&["mcp", "--agent", "bob"])).initialized();
    assert!(list(&mut bob).is_empty());
    bob.refused("checkpoint_restore", checkpoint, "not_found");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_worktrees_git_folder_is_covered_and_what_became_ignored_is_restored() {
    let rig = Rig::new().with_git();
    rig.user_runs(
        "git init -q ../outside/main; cd ../outside/main; mkdir src gen; echo 1 | tee src/a gen/b; echo gen > .gitignore
         git add -A; git add -f gen/b; git commit -qm one; git worktree add -q ../../root; cd ../../root
         git update-index --index-version 4; mkdir notes; echo 1 > notes/n",
    );
    let (_server, mut ann) = rig.start();
    ann.succeeds("echo notes >> .gitignore; echo 2 | tee src/a gen/b; rm notes/n; git commit -qam two");
    ann.succeeds("touch other");
    let first = list(&mut ann)[1].clone();
    assert_eq!(left(&ann.ok("checkpoint_restore", json!({"id": first["id"]}))), [""; 0]);
    assert_eq!(
        rig.user_runs("cat src/a gen/b notes/n; git log --format=%s; git status -s; git fsck"),
        "1\n1\n1\none\n?? notes/\n"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn undo_goes_back_a_step_at_a_time_over_file_tools_and_a_restart() {
    let rig = Rig::new();
    let (mut server, mut ann) = rig.start();
    ann.ok("write", json!({"file_path": "new/a", "content": "1\n"}));
    ann.ok("edit", json!({"file_path": "new/a", "old_string": "1", "new_string": "2"}));
    ann.refused("edit", json!({"file_path": "new/a", "old_string": "7", "new_string": "8"}), "no_match");
    assert_eq!(
        json!(list(&mut ann).iter().map(|it| &it["command"]).collect::<Vec<_>>()),
        json!(["edit new/a", "write new/a"])
    );
    server.kill();
    drop(ann);
    server.restart();
    let script = "echo 3 > new/a\ncat new/a\n/undo\ncat new/a\n/undo\ncat new/a\n/undo\nls\n/undo\n";
    let done = finish(&mut rig.command(&["shell", "--agent", "ann"]), script);
    let expected = "3\nUndone: echo 3 > new/a\n2\nUndone: edit new/a\n1\nUndone: write new/a\nThere is nothing to undo.\n";
    assert!(done.stdout.ends_with(expected), "{}{}", done.stdout, done.stderr);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_draft_goes_once_its_writer_has_and_keeps_no_folder_from_being_removed() {
    let (rig, draft) = (Rig::new().with_git(), ".cedarchest-draft-0123456789abcdef");
    rig.user_runs("git init -q; echo target > .gitignore");
    let [left, at_work, ignored, hook] = ["src", "busy", "target", ".git/hooks"]
        .map(|folder| rig.file(&format!("root/{folder}/{draft}"), "text"));
    let unsaved = rig.file("root/src/.cedarchest-unsaved-0123456789abcdef", "text");
    let writers = [&at_work, &hook].map(|it| std::fs::File::open(it.parent().unwrap()).unwrap());
    writers.iter().for_each(|folder| folder.lock_shared().unwrap());
    let (_server, mut ann) = rig.start();
    ann.succeeds("true");
    assert_eq!([&left, &at_work, &ignored, &unsaved].map(|it| it.exists()), [false, true, true, true]);

    ann.succeeds(&format!(
        "! echo other > busy/{draft} && ! mv busy/{draft} taken && ! rm .git/hooks/{draft} \
         && rm target/{draft} && ! touch target/{draft}"
    ));
    assert_eq!((std::fs::read_to_string(&at_work).unwrap(), hook.exists()), ("text".into(), true));
    writers.iter().for_each(|folder| folder.unlock().unwrap());
    ann.succeeds("true");
    assert_eq!([&at_work, &ignored, &hook].map(|it| it.exists()), [false; 3]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_whole_agent_has_a_checkpoint_and_a_home_in_the_root_is_in_none() {
    let rig = Rig::with(Runner::Bubblewrap, User::Current);
    let (top, file) = (rig.root.parent().unwrap(), rig.file("root/a", "1"));
    rig.home.edit("agents/ann/agent.toml", &json!(rig.root).to_string(), &json!(top).to_string());
    finish(
        &mut rig.command(&[
            "run",
            "--agent",
            "ann",
            "--root",
            top.to_str().unwrap(),
            "--",
            "rm",
            file.to_str().unwrap(),
        ]),
        "",
    )
    .exits(0);
    let shells = &rig.dashboard().shells;
    let listed = json!(shells.checkpoints(&admin(), None).unwrap());
    rig.home.write("threat_level", "YELLOW");
    let done = shells.restore_checkpoint(&admin(), &which(&listed["checkpoints"][0]), false).unwrap();
    assert_eq!((done.restored, file.exists(), rig.home.read("threat_level")), (1, true, "YELLOW".to_owned()));
}

const REPOSITORY: &str = "git init -q; mkdir src; echo 1 | tee a src/s; printf 'target\n*.db\n' > .gitignore; git add -A; git commit -qm one";

#[test]
#[ignore = "needs bubblewrap"]
fn a_persons_work_is_spared_when_it_is_ignored_renamed_or_packed_afterwards() {
    for (before, first, person, then, check) in [
        ("echo > app.db", "true", "head -c 2000000 /dev/zero >> app.db", "ls", "test $(wc -c < app.db) = 2000001"),
        ("mkdir data; echo 1 > data/f", "echo data >> .gitignore", "echo 2 | tee data/f data/new", "ls", "grep 2 data/f; ls data/new"),
        ("true", "true", "mkdir target; echo > target/notes", "rm .gitignore", "ls target/notes"),
        ("true", "true", "echo 2 | tee src/s src/new", "mv src lib", "grep 2 lib/s; ls lib/new"),
        ("true", "true", "git branch keep", "git gc -q", "git rev-parse keep; git fsck"),
        ("mv .git ../outside/main.git; git --git-dir ../outside/main.git config core.bare true; rm -r ./* .gitignore
          git --git-dir ../outside/main.git worktree add -qb work .", "rm .git",
         "git --git-dir ../outside/main.git branch keep main", "ls", "git --git-dir ../outside/main.git rev-parse keep"),
    ] {
        let rig = Rig::new().with_git();
        rig.user_runs(&format!("{REPOSITORY}; {before}"));
        let (_server, mut ann) = rig.start();
        ann.succeeds(&format!("echo 2 > a; {first}"));
        let checkpoint = newest(&mut ann);
        ann.succeeds("ls");
        rig.user_runs(person);
        ann.succeeds(then);
        let told = rig.dashboard().shells.restore_checkpoint(&admin(), &which(&checkpoint), false);
        assert_eq!(told.unwrap_err().code, Code::AcknowledgementRequired, "{person}");
        assert_ne!(ann.ok("checkpoint_restore", checkpoint)["not_restored_count"], 0, "{person}");
        rig.user_runs(&format!("grep 1 a; {check}"));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_a_checkpoint_left_out_is_named_and_nothing_goes_that_stands_in_for_it() {
    let rig = Rig::new().with_git();
    rig.configure("max_checkpoint_mib = 32");
    rig.user_runs(&format!(
        "{REPOSITORY}; mkdir target; echo > target/out; truncate -s 2M app.db other.db
         git tag big $(head -c 9000000 /dev/urandom | git hash-object -w --stdin); git gc -q"
    ));
    let (_server, mut ann) = rig.start();
    ann.succeeds("mv app.db app.bak; mv target t2; echo oops > other.db; echo 2 > a");
    let checkpoint = newest(&mut ann);
    assert_eq!(
        left(&ann.ok("checkpoint_restore", checkpoint)),
        ["app.db", "other.db", "target", "app.bak", "t2"]
    );
    ann.succeeds("git tag -d big; git gc -q --prune=now");
    let checkpoint = newest(&mut ann);
    ann.ok("checkpoint_restore", checkpoint);
    assert_eq!(rig.user_runs("ls app.bak t2/out; cat a; git log --format=%s"), "app.bak\nt2/out\n1\none\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn undo_passes_a_step_that_a_person_has_taken_back_and_a_job_shows_only_its_own() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let job = ann.job("echo > log; sleep 600");
    wait_until("the job", || rig.root.join("log").exists());
    ann.succeeds("echo > two");
    ann.ok("job_kill", job);
    assert_eq!(list(&mut ann)[1]["paths"], json!(["log"]));
    rig.user_runs("rm two");
    let done = finish(&mut rig.command(&["shell", "--agent", "ann"]), "/undo\n/undo\nls\n").stdout;
    assert!(
        done.ends_with("Nothing is left to undo of: echo > two\nUndone: echo > log; sleep 600\n"),
        "{done}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_whole_agent_gets_checkpoints_as_it_goes_and_does_not_keep_what_it_once_touched() {
    let rig = Rig::new();
    let script = "echo agent > a; until [ -e go ]; do sleep 0.1; done; echo > b";
    let mut run = rig.command(&["run", "--agent", "ann", "--", "sh", "-c", script]).spawn().unwrap();
    let dashboard = rig.dashboard();
    let all = || json!(dashboard.shells.checkpoints(&admin(), None).unwrap().checkpoints);
    wait_until("the second checkpoint", || all()[1]["changed"] == 1);
    rig.user_runs("echo person >> a; touch go");
    assert!(run.wait().unwrap().success());
    let told = dashboard.shells.restore_checkpoint(&admin(), &which(&all()[0]), false).unwrap_err();
    assert!(told.message.contains("\"a\""), "{told}");
}
