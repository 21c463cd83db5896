//! What a command sees is a list.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::rig::{Rig, Runner, Shell, User, holds};
use crate::support::{Client, finish, unfence};

under_every_runner!(
    nothing_of_the_user_s_or_a_colleague_s_is_seen,
    a_toolchain_comes_along_without_its_credentials,
    named_paths_are_given_for_one_call_with_the_home_still_hidden,
);

fn nothing_of_the_user_s_or_a_colleague_s_is_seen(rig: Rig) {
    let rig = rig.in_tmp();
    let bobs = rig.root.with_file_name("bobs");
    let secrets = ["outside/.ssh/id", "outside/notes", "outside/backup.tar.gz", "bobs/plan", "stray"];
    let secrets = secrets.map(|name| rig.file(name, "dummy-secret"));
    rig.file(
        "home/agents/bob/agent.toml",
        format!("[capabilities]\nshell = true\nshell_config.roots = [{bobs:?}]"),
    );
    let (_server, mut ann) = rig.start();
    let mut bob = Client::stdio(&mut rig.command(&["mcp", "--agent", "bob"])).initialized();
    let bobs_temporary = bob.succeeds("echo -n dummy-secret > $TMPDIR/note; echo -n $TMPDIR/note");
    assert_eq!(unfence(&bob.ok("read", json!({"file_path": bobs_temporary}))["content"]), "dummy-secret");

    for preset in ["workspace-write", "read-only"] {
        ann.ok("permission", json!({"preset": preset}));
        let others = [bobs_temporary.as_str(), "/etc/shadow"];
        for path in secrets.iter().map(|path| path.to_str().unwrap()).chain(others) {
            assert_eq!(ann.fails(&format!("cat {path}"))["stdout"], "", "{path}");
            assert!(ann.call("read", json!({"file_path": path})).is_error, "{path}");
            assert!(
                finish(&mut rig.command(&["run", "--agent", "ann", "--", "cat", path]), "")
                    .exits(1)
                    .stdout
                    .is_empty()
            );
        }
    }
    drop(bob);
    let mut bob = Client::stdio(&mut rig.command(&["mcp", "--agent", "bob"])).initialized();
    assert_eq!(bob.succeeds("cat $TMPDIR/note"), "dummy-secret");
}

fn a_toolchain_comes_along_without_its_credentials(rig: Rig) {
    rig.file("outside/.profile", "echo welcome\nPATH=$HOME/.manager/v1/bin:$PATH\n");
    rig.file("outside/.manager/v1/bin/git-lfs", "#!/bin/sh\ncat $(dirname $0)/../lib/version\n");
    rig.file("outside/.manager/v1/lib/version", "the user's");
    rig.file("outside/.manager/credentials", "dummy-secret");
    rig.file("outside/.gitconfig", "[user]\nname = Ann\n[http]\nextraHeader = Authorization: dummy-secret\n");
    rig.user_runs("chmod +x ~/.manager/v1/bin/*; mkdir .venv; ln -s ~/.manager .venv/bin");
    let mut gateway = rig.command(&["gateway"]);
    gateway.env("SHELL", "/bin/sh").env("PATH", format!("{}/.venv/bin:/usr/bin:/bin", rig.root.display()));
    let (_server, mut ann) = (crate::support::Server::start(gateway), rig.connect(&[]));
    assert_eq!(ann.succeeds("git-lfs; git config user.name"), "the user'sAnn\n");
    assert!(!ann.succeeds("git config --list").contains("dummy-secret"));
    assert!(holds(&ann.fails("cat ~/.manager/credentials")["hint"], "`read_paths`"));
    ann.fails("echo >> ~/.manager/v1/bin/git-lfs");
}

fn named_paths_are_given_for_one_call_with_the_home_still_hidden(rig: Rig) {
    let data = rig.file("outside/data/table.csv", "1,2");
    rig.file("outside/.ssh/id", "dummy-secret");
    rig.add_admin();
    let (_server, mut ann) = rig.start();
    let mut approved = |tool: &str, mut arguments: serde_json::Value| {
        arguments["justification"] = "the user asked".into();
        let call = ann.begin(tool, arguments);
        rig.answer_card(true);
        ann.answer(call).value
    };
    let made =
        approved("bash", json!({"command": "mkdir ~/.npm && echo x > ~/.npm/f", "write_paths": ["~/.npm"]}));
    assert_eq!(
        (&made["exit_code"], &made["sandbox"]["mode"]),
        (&json!(0), &json!("workspace-write")),
        "{made}"
    );
    assert!(rig.outside.join(".npm/f").exists());
    approved(
        "bash",
        json!({"command": "mkdir ~/v1.2; umask 077; echo x > ~/plain", "write_paths": ["~/v1.2", "~/plain", "~/unused/below"]}),
    );
    assert!(
        rig.outside.join("v1.2").is_dir()
            && rig.outside.join("plain").is_file()
            && !rig.outside.join("unused").exists()
    );
    assert_eq!(rig.user_runs("stat -c %a ~/plain"), "600\n");
    let all = json!({"command": "cat ~/data/*; cat ~/.ssh/id ../home/config.toml", "read_paths": [rig.root.parent()]});
    assert_eq!(approved("bash", all)["stdout"], "1,2");
    assert_eq!(
        unfence(&approved("read", json!({"file_path": data, "read_paths": [data]}))["content"]),
        "1,2"
    );
    let note = json!({"file_path": "~/new/note", "content": "x", "write_paths": ["~/new/note"]});
    let written = approved("write", note);
    assert_eq!(written["bytes"], 1, "{written}");
    assert_eq!(fs::read_to_string(rig.outside.join("new/note")).unwrap(), "x");

    ann.fails("cat ~/data/* || touch ~/.npm/g");
    symlink(rig.outside.join(".ssh"), rig.root.join("docs")).unwrap();
    for (path, code) in
        [(rig.home.path().join("agents"), "sandbox_denied"), (rig.root.join("docs"), "invalid_path")]
    {
        ann.refused("bash", json!({"command": "true", "read_paths": [path], "justification": "j"}), code);
    }
    // What it has already costs no card.
    ann.ok(
        "bash",
        json!({"command": "true", "write_paths": ["src"], "read_paths": ["/usr"], "justification": "j"}),
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_root_that_holds_the_user_s_home_hides_its_credentials_and_keeps_its_start_up_files() {
    for user in [User::Current, User::Ordinary] {
        let rig = Rig::with(Runner::Bubblewrap, user);
        for name in [".ssh/id", ".aws/credentials", ".netrc", "dotfiles/zshrc", ".bashrc", "notes"] {
            rig.file(&format!("root/{name}"), "dummy");
        }
        symlink("dotfiles/zshrc", rig.root.join(".zshrc")).unwrap();
        let (_server, mut ann) = (rig.serve_with("HOME", &rig.root), rig.connect(&[]));
        assert_eq!(ann.succeeds("cat notes .bashrc; echo x >> notes"), "dummydummy");
        for command in [
            "cat .ssh/id",
            "cat .aws/credentials",
            "cat .netrc",
            "mv .aws aws",
            "echo x >> .ssh/authorized_keys",
            "echo x >> .bashrc",
            "echo x >> .profile",
            "echo x >> dotfiles/zshrc",
            "mv dotfiles old",
            "mkdir -p .config/fish",
        ] {
            assert_eq!(ann.fails(command)["stdout"], "", "{command}");
        }
        let mut inside = rig.connect(&["--root", rig.root.join(".ssh").to_str().unwrap()]);
        inside.refused("bash", json!({"command": "cat id"}), "sandbox_denied");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn patterns_hide_at_any_depth_and_a_kept_sandbox_follows_every_change() {
    let rig = Rig::new();
    for name in ["a/b/.env", "key.PEM", "a/certs/x.crt", "certs/x.crt"] {
        rig.file(&format!("root/{name}"), "dummy");
    }
    rig.configure("hide = [\"**/.env\", \"*.pem\", \"certs/*.crt\", \"later\"]\nenv = { GREETING = \"hi\" }");
    let (_server, mut ann) = rig.start();
    let sandbox = ann.succeeds("readlink /proc/self/ns/mnt");
    assert_eq!(ann.succeeds("echo $GREETING; cat a/certs/x.crt"), "hi\ndummy");
    assert_eq!(ann.succeeds("readlink /proc/self/ns/mnt"), sandbox);

    rig.user_runs("mkdir c; echo dummy | tee c/.env later > new; mv new a/b/.env");
    for path in ["a/b/.env", "key.PEM", "certs/x.crt", "c/.env", "later"] {
        assert_eq!(ann.fails(&format!("cat {path}"))["stdout"], "", "{path}");
        ann.refused("read", json!({"file_path": path}), "sandbox_denied");
    }
    assert!(holds(&ann.fails("mv certs open")["hint"], "keeps its name"));
    assert!(holds(&ann.fails("touch new.pem")["hint"], "is hidden"));
    ann.succeeds("git init -q && git add -A");
    ann.succeeds("mkdir open; ! chmod 000 open; while ((SECONDS < 3)); do mkdir -p t/{1..30}; rm -r t; done");
    for change in ["sed -i s/d/D/ later", "mkdir d; touch d/.env"] {
        let mut job = ann.job("sleep 600");
        rig.user_runs(change);
        job["wait"] = true.into();
        assert!(holds(&ann.ok("job_output", job)["reason"], "made or replaced"), "{change}");
    }
    rig.user_runs("cd ..; mv root old; mkdir root; echo fresh > root/f");
    assert_eq!(ann.succeeds("cat f"), "fresh\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_job_ends_when_a_path_that_it_had_is_taken_back() {
    let rig = Rig::new();
    rig.configure("writable = [\"~/shared\"]");
    let (_server, mut ann) = rig.start();
    let mut job = ann.job("touch ~/shared/f; sleep 600");
    crate::support::wait_until("the job", || rig.outside.join("shared/f").exists());
    rig.configure("");
    job["wait"] = true.into();
    assert!(holds(&ann.ok("job_output", job)["reason"], "narrowed"));
}
