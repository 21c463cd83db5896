//! A disk that takes only a part of a row. A limit on the size of files stands in for it.

use std::process::Command;

use crate::support::{BINARY, TestHome, finish};

#[test]
fn a_row_that_does_not_fit_leaves_nothing_behind() {
    let home = TestHome::new().with_employee("ann");
    let hook = |blocks: &str| {
        let script = r#"trap '' XFSZ; ulimit -f $1; exec "$0" --home "$2" hook agent-file-guard --agent ann"#;
        let mut command = Command::new("sh");
        command.env_clear().args(["-c", script, BINARY, blocks]).arg(home.path());
        finish(&mut command, r#"{"cwd": "/", "tool_name": "Bash", "tool_input": {"command": "ls"}}"#)
    };
    hook("unlimited").exits(0);
    let before = home.read("decisions.jsonl");
    assert!(before.len() > 512);
    hook(&(before.len() / 512 + 1).to_string()).exits(2).says("could not be written");
    assert_eq!(home.read("decisions.jsonl"), before);
    hook("unlimited").exits(0);
    home.cli(&["audit", "verify"]).exits(0).says("decisions.jsonl: intact, 2 rows");
}

#[test]
fn a_process_that_ends_with_rows_unwritten_raises_the_alarm() {
    let home = TestHome::new().with_employee("ann");
    let script = r#"trap '' XFSZ; ulimit -f 0; exec "$0" --home "$1" hook agent-file-guard --agent ann"#;
    let mut command = Command::new("sh");
    command.env_clear().args(["-c", script, BINARY]).arg(home.path());
    let refused = r#"{"cwd": "/", "tool_name": "Bash", "tool_input": {"command": "cedarchest ops"}}"#;
    finish(&mut command, refused).exits(2);
    assert!(home.path().join("audit.alarm").exists());
    home.cli(&["audit", "verify"]).exits(1);
}
