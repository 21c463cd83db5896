//! `hook agent-file-guard`, fed the events that Claude Code sends. No command in them is run.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Finished, TestHome, finish};

const OPERATOR: &str = "host-tools-run-no-operator-command";
const HOME: &str = "host-tools-stay-out-of-the-home";
const OTHER: &str = "host-tools-act-as-nobody-else";

fn user_folder(home: &TestHome) -> &Path {
    home.path().parent().unwrap()
}

fn feed(home: &TestHome, input: impl AsRef<[u8]>) -> Finished {
    finish(
        home.command(&["hook", "agent-file-guard", "--agent", "ann"]).env("HOME", user_folder(home)),
        input,
    )
}

/// The home is `~/home` and the working folder `~/project`.
fn ask(home: &TestHome, tool: &str, input: Value) -> Finished {
    let event = json!({
        "session_id": "abc", "hook_event_name": "PreToolUse", "cwd": home.beside("project"),
        "tool_name": tool, "tool_input": input,
    });
    feed(home, event.to_string())
}

fn bash(home: &TestHome, command: &str) -> Finished {
    ask(home, "Bash", json!({ "command": command }))
}

#[test]
fn ordinary_work_is_allowed_in_silence() {
    let home = TestHome::new().with_employee("ann");
    let neighbour = home.beside("home-notes").join("a.md");
    for allowed in [
        bash(&home, "cargo test && ls ~ | grep ops > 'out file.txt'"),
        bash(&home, "cd cedarchest && git status; echo \"it's"),
        bash(&home, "cedarchest call --agent ann computer_workspace_list"),
        ask(&home, "Read", json!({ "file_path": neighbour })),
        ask(&home, "Write", json!({ "file_path": "a.md", "content": "cedarchest ops ~/home" })),
        ask(&home, "Grep", json!({ "pattern": "x" })),
        ask(&home, "WebSearch", json!({ "query": "cedar" })),
    ] {
        assert_eq!((allowed.status, &*allowed.stdout, &*allowed.stderr), (0, "", ""));
    }
}

#[test]
fn operator_commands_are_blocked_however_they_are_spelt() {
    let home = TestHome::new().with_employee("ann");
    for command in [
        "cedarchest ops computer-workspaces list",
        "duduclaw-pro ops computer-workspaces revoke ws-1",
        "true && X=1 /usr/bin/cedarchest --home /srv/other agent token bob",
        "sh -c \"cedar'chest' \\\n  backup b.tar.gz\"",
        "cedarchest policy --builtin policies replay x",
        "echo $(cedarchest --home=elsewhere policy install p.cedar)",
        "$BIN ops   computer-workspaces fence ws-1",
    ] {
        bash(&home, command).exits(2).says(OPERATOR);
    }
    bash(&home, "cedarchest call --agent=bob computer_workspace_list").exits(2).says(OTHER);
    bash(&home, "cedarchest mcp --agent $WHO").exits(2).says(OTHER);
}

#[test]
fn the_home_is_blocked_however_it_is_named() {
    let home = TestHome::new().with_employee("ann");
    let project = home.beside("project");
    symlink(home.path().join("agents"), project.join("link")).unwrap();
    symlink(home.path().join("threat_level"), project.join("dangling")).unwrap();
    symlink(home.path(), project.join("two words")).unwrap();
    for (tool, input) in [
        ("Read", json!({ "file_path": home.path().join("config.toml") })),
        ("Edit", json!({ "file_path": "link/../config.toml" })),
        ("Write", json!({ "file_path": "dangling" })),
        ("Write", json!({ "file_path": "new/../../home/policies/new.cedar" })),
        ("NotebookEdit", json!({ "notebook_path": "~/home/a.ipynb" })),
        ("Glob", json!({ "pattern": "home/**/*.json", "path": ".." })),
        ("Grep", json!({ "pattern": "token", "path": user_folder(&home) })),
        ("Bash", json!({ "command": "cat \"$HOME\"/home/config.toml" })),
        ("Bash", json!({ "command": "echo RED>${CEDARCHEST_HOME}/threat_level" })),
        ("Bash", json!({ "command": "cd && cat home/config.toml" })),
        ("Bash", json!({ "command": "mkdir new && cd new && cat ../../home/config.toml" })),
        ("Bash", json!({ "command": "ls 'two words'" })),
        ("Bash", json!({ "command": format!("python3 -c \"open('{}/x')\"", home.path().display()) })),
    ] {
        ask(&home, tool, input).exits(2).says(HOME);
    }
}

#[test]
fn whatever_cannot_be_checked_is_blocked() {
    let home = TestHome::new().with_employee("ann");
    let deep = format!("{{\"tool_name\":\"x\",\"tool_input\":{{\"a\":{}", "[".repeat(100_000));
    for input in ["", "not json", "[]", "{}", r#"{"tool_name":"Bash","tool_input":{"command":7}}"#, &deep] {
        feed(&home, input).exits(2).says("hook's input");
    }
    feed(&home, vec![b' '; 9 << 20]).exits(2).says("8 MiB");
    std::fs::create_dir(home.path().join("decisions.jsonl")).unwrap();
    bash(&home, "ls").exits(2).says("decisions.jsonl");
}

#[test]
fn a_home_that_cannot_be_found_blocks_too() {
    let home = TestHome::new();
    let script = r#"rmdir "$PWD" && exec "$0" --home home hook agent-file-guard --agent ann"#;
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_cedarchest")]).current_dir(home.beside("gone"));
    finish(&mut command, "{}").exits(2).says("find the home");
}

#[test]
fn each_answer_is_a_logged_decision_without_the_calls_text() {
    let home = TestHome::new().with_employee("ann");
    bash(&home, "echo s3cr3t-text > s3cr3t.txt").exits(0);
    bash(&home, "cedarchest user add s3cr3t").exits(2);
    let verdicts: Vec<_> = home.rows("decisions.jsonl").iter().map(|row| row["verdict"].clone()).collect();
    assert_eq!(verdicts, ["allow", "deny"]);
    assert!(!home.read("decisions.jsonl").contains("s3cr3t"));
}

#[test]
fn under_a_pause_or_a_raised_level_only_reading_passes() {
    for (file, text) in [("agents/ann/state/paused.json", ""), ("threat_level", "RED")] {
        let home = TestHome::new().with_employee("ann");
        home.write(file, text);
        bash(&home, "touch x").exits(2).says("Reading still works");
        ask(&home, "Write", json!({ "file_path": "a.md", "content": "x" })).exits(2);
        ask(&home, "Read", json!({ "file_path": "a.md" })).exits(0);
    }
}
