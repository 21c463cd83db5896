//! A command behaves as in the user's own terminal, with nobody at the keyboard.

use serde_json::json;

use super::rig::{Rig, Shell, holds};
use crate::support::Server;

under_every_runner!(
    git_waits_for_no_editor_and_runs_one_that_the_command_names,
    a_service_s_commands_get_the_login_shell_s_node_locale_and_umask,
    a_hint_comes_when_a_refusal_made_the_command_fail_and_only_then,
    what_is_about_to_end_is_heard_and_what_is_killed_is_reported,
    a_worktree_commits_and_git_s_other_everyday_work_goes_through,
    npm_installs_a_program_for_the_employee_alone,
    a_commit_is_by_whom_the_user_is_in_that_repository,
    a_checkout_from_a_subfolder_names_what_it_skipped,
);

const CONFLICT: &str = "git init -q; echo 1 > a; git add a; git commit -qm One; git switch -qc side; echo 2 > a; \
    git commit -qam Two; git switch -q main; echo 3 > a; git commit -qam Three; \
    git config core.editor vim; git config sequence.editor 'sleep 600 #'; git config core.pager 'sleep 600'";

fn git_waits_for_no_editor_and_runs_one_that_the_command_names(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs(CONFLICT);
    for preset in ["workspace-write", "danger-full-access"] {
        let (_server, mut ann) = (rig.serve_with("CEDARCHEST_PERMISSION_MODE", preset), rig.connect(&[]));
        let mut subject_after =
            |command: &str| ann.succeeds(&format!("({command}) >&2 && git log -1 --format=%s"));
        let resolve = "echo 4 > a; git add a";
        for (command, subject) in [
            (
                &*format!("git switch -qC work main; git rebase side; {resolve}; git rebase --continue"),
                "Three\n",
            ),
            ("git rebase -i HEAD~2 && git -c core.editor=/usr/bin/vim commit --amend", "Three\n"),
            ("git -c core.editor='sed -i s/Three/Four/' commit --amend", "Four\n"),
            ("EDITOR='sed -i s/Four/Five/' git commit --amend", "Five\n"),
            ("git -c sequence.editor='sed -i 2s/pick/squash/' rebase -i HEAD~2", "Two\n"),
            ("GIT_EDITOR='sed -i -e s/^pick/reword/ -e s/^Two/Six/' git rebase -i HEAD~1", "Six\n"),
            (&format!("git merge main; {resolve}; git merge --continue"), "Merge branch 'main' into work\n"),
        ] {
            assert_eq!(subject_after(command), subject, "{command}");
        }
        for command in [
            "git commit --allow-empty",
            "git tag -a v1",
            "echo url=https://git.test | git credential fill",
            "read answer || read answer < /dev/tty",
        ] {
            assert_eq!(ann.fails(command)["hint"], json!(null), "{command}");
        }
        ann.succeeds("${VISUAL:-${EDITOR:-vi}} a && ${PAGER:-less} a && git -p log && tput bold");
    }
}

fn a_service_s_commands_get_the_login_shell_s_node_locale_and_umask(rig: Rig) {
    rig.file("outside/.nvm/nvm.sh", "PATH=$NVM_DIR/versions/node/v22/bin:$PATH\n");
    rig.file("outside/.nvm/versions/node/v22/bin/node", "#!/bin/sh\necho v22\n");
    rig.file(
        "outside/.bash_profile",
        "umask 027; export TZ=CST-8 LC_TIME=C TOKEN=dummy-secret; . ~/.bashrc\n",
    );
    rig.file("outside/.bashrc", "[[ $- = *i* ]] || return\nexport NVM_DIR=~/.nvm; . $NVM_DIR/nvm.sh\n");
    rig.user_runs("chmod +x ~/.nvm/versions/node/v22/bin/node");
    for preset in ["workspace-write", "danger-full-access"] {
        let mut gateway = rig.command(&["gateway"]);
        gateway.env_remove("LANG").env("SHELL", "/bin/bash").env("CEDARCHEST_PERMISSION_MODE", preset);
        let (_server, mut ann) = (Server::start(gateway), rig.connect(&[]));
        let asked = ann.succeeds("node; date +%z; printf 界 | wc -m; echo $LC_TIME$TOKEN; touch made");
        assert_eq!(asked, "v22\n+0800\n1\nC\n");
        ann.ok("write", json!({"file_path": "written", "content": ""}));
        assert_eq!(ann.succeeds("stat -c %a made written; rm made written"), "640\n640\n");
    }
}

fn a_hint_comes_when_a_refusal_made_the_command_fail_and_only_then(rig: Rig) {
    let rig = rig.with_git();
    rig.file("outside/notes", "dummy");
    for language in ["en", "zh_TW"] {
        let (_server, mut ann) = (rig.serve_with("LANGUAGE", language), rig.connect(&[]));
        for (command, advice) in [
            ("touch /usr/made", "`write_paths`"),
            ("touch /usr/made 2>&1 | tail -1", "`write_paths`"),
            ("touch /usr/made; echo $?", "`write_paths`"),
            ("node -e 'fs.writeFileSync(\"/usr/made\", \"\")'", "`write_paths`"),
            ("mkdir ~/.tool", "`write_paths`"),
            ("cat ~/notes", "`read_paths`"),
            ("cat ../outside/notes", "`read_paths`"),
            ("git config --global user.name Bob", "without `--global`"),
        ] {
            let result = ann.bash(command);
            assert!(
                result["sandbox"]["denied"] == true && holds(&result["hint"], advice),
                "{command}: {result}"
            );
        }
        for command in [
            "echo 1 > /proc/self/oom_score_adj; true",
            "echo 1 > /proc/self/oom_score_adj; false",
            "touch /usr/made || true; echo a | cat",
            "echo > script; ./script",
            "ls absent /absent",
            "touch ~/.$((1))history 2> /dev/null; echo 'a test failed'; exit 1",
        ] {
            let result = ann.bash(command);
            assert_eq!(
                (&result["sandbox"]["denied"], &result["hint"]),
                (&json!(false), &json!(null)),
                "{command}"
            );
        }
    }
}

fn what_is_about_to_end_is_heard_and_what_is_killed_is_reported(rig: Rig) {
    let (_server, mut ann) = rig.start();
    let heard = ann.bash("exec > >(sort); echo b; echo a");
    assert_eq!((&heard["stdout"], &heard["background_processes_killed"]), (&json!("a\nb\n"), &json!(null)));
    let held = ann.bash("sleep 600 & echo started");
    assert_eq!((&held["stdout"], &held["background_processes_killed"]), (&json!("started\n"), &json!(true)));
}

fn a_worktree_commits_and_git_s_other_everyday_work_goes_through(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs(&format!(
        "mkdir ~/main; cd ~/main; {CONFLICT}; git worktree add -q {:?} side; \
         git config --global filter.lfs.process 'git-lfs filter-process'; git config --global filter.lfs.clean dummy-secret",
        rig.root
    ));
    let (_server, mut ann) = rig.start();
    assert_eq!(
        ann.succeeds("git config --global --get-regexp ^filter"),
        "filter.lfs.process git-lfs filter-process\n"
    );
    for command in [
        "echo 5 | tee a > new; git stash -qu; git stash branch stashed; git add .; git commit -qm Five",
        "git revert HEAD HEAD~1; git cherry-pick -e stashed~3; git tag -am Tag v1; git notes add -m Note",
        "git bisect start HEAD HEAD~3; git bisect run true; git bisect reset",
        "git config diff.noprefix true; git config http.postBuffer 1000000; git config blame.ignoreRevsFile revs",
        "git sparse-checkout set docs; git sparse-checkout disable",
    ] {
        let result = ann.bash(&format!("set -e; {command}"));
        assert_eq!((&result["exit_code"], &result["hint"]), (&json!(0), &json!(null)), "{command}: {result}");
    }
}

fn a_commit_is_by_whom_the_user_is_in_that_repository(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs(
        "git init -q; for name in root other; do git config -f ~/$name user.email $name@work.test; \
         git config --global includeIf.gitdir:$name/.path $name; done; git config --global alias.last 'log -1'",
    );
    let (_server, mut ann) = rig.start();
    assert_eq!(ann.succeeds("git commit -qm One --allow-empty; git last --format=%ae"), "root@work.test\n");
}

fn a_checkout_from_a_subfolder_names_what_it_skipped(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs(
        "git init -q; mkdir part; echo 1 | tee top > part/a; git add .; git commit -qm One; git switch -qc side; \
         echo 2 | tee top > part/a; git commit -qam Two",
    );
    let _server = rig.start();
    let stale = rig.connect(&["--root", rig.root.join("part").to_str().unwrap()]).bash("git checkout main");
    assert!(holds(&stale["hint"], "/top\"") && holds(&stale["hint"], "`write_paths`"), "{stale}");
}

fn npm_installs_a_program_for_the_employee_alone(rig: Rig) {
    rig.file("root/package.json", r#"{"name": "greet", "version": "1.0.0", "bin": "greet.js"}"#);
    rig.file("root/greet.js", "#!/usr/bin/env node\nconsole.log('hello')\n");
    let (_server, mut ann) = rig.start();
    ann.succeeds("npm install -g --offline .");
    assert_eq!(ann.succeeds("greet"), "hello\n");
    assert_eq!(rig.user_runs("command -v greet || ls -A ~"), "");
}

#[test]
#[ignore = "needs bubblewrap"]
fn frames_collapse_and_a_warning_between_two_bars_stays() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let bar = r"printf '\r\e[32m%5d\e[0m of 9000' {1..9000}; echo";
    let drawn = ann.bash(&format!("exec >&2; {bar}; echo 'warning: low disk'; {bar}"));
    assert_eq!(drawn["stderr"], " 9000 of 9000\nwarning: low disk\n 9000 of 9000\n");
    assert_eq!((&drawn["truncated"], &drawn["lines_overwritten"]), (&json!(false), &json!(17_998)));
    assert_eq!(
        ann.succeeds(r"printf 'a 0\nb 0\n'; printf '\e[2Aa %d\nb %d\n' {1..9000}"),
        "a 8999\nb 9000\n"
    );
    assert_eq!(ann.succeeds(r"printf 'a\r\nb\r\n'"), "a\r\nb\r\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_wait_ends_when_a_server_has_printed_its_port_and_a_job_s_hint_comes_with_its_failure() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let mut job = ann.job("python3 -m http.server 8000 --bind 127.0.0.1 & sleep 20; echo late");
    job["wait"] = true.into();
    let first = ann.ok("job_output", job);
    assert!(first["status"] == "running" && holds(&first["stdout"], "port 8000"), "{first}");

    let mut job =
        ann.job("touch /usr/made 2> /dev/null; echo tried; until [ -e go ]; do sleep 0.05; done; exit 1");
    job["wait"] = true.into();
    let tried = ann.ok("job_output", job.clone());
    assert_eq!((&tried["stdout"], &tried["hint"]), (&json!("tried\n"), &json!(null)));
    ann.succeeds("touch go");
    assert!(holds(&ann.ok("job_output", job)["hint"], "/usr/made"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_checkout_that_skipped_a_file_names_the_call_that_leaves_a_clean_tree() {
    let rig = Rig::new().with_git();
    rig.user_runs(
        "git init -q; mkdir .vscode; echo 1 > .vscode/a; git add .; git commit -qm One; git switch -qc side; \
         echo 2 > .vscode/a; git commit -qam Two",
    );
    rig.add_admin();
    let (_server, mut ann) = rig.start();
    let stale = ann.bash("git checkout main");
    assert!(stale["sandbox"]["denied"] == true && holds(&stale["hint"], "`git restore`"), "{stale}");
    let finish =
        json!({"command": "git restore .vscode/a", "write_paths": [".vscode/a"], "justification": "j"});
    let call = ann.begin("bash", finish);
    rig.answer_card(true);
    assert_eq!(ann.answer(call).value["exit_code"], 0);
    assert_eq!(ann.succeeds("git status -s; cat .vscode/a"), "1\n");
}
