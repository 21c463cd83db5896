//! What the real clients rest on, tried without them: the servers' names, the hook under `run`, and `--state`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::shell::rig::{Rig, Runner, User};
use crate::support::{TestHome, finish};

#[test]
fn every_employee_has_a_server_name_that_clients_and_models_take() {
    let long = ["a".repeat(64), "a".repeat(63)];
    let employees = ["assistant", "ann", "a__b", "a--b", "a_", &long[0], &long[1]];
    let home = employees.iter().fold(TestHome::new(), |home, name| home.with_employee(name));
    let name_of = |employee| {
        let config = home.cli(&["connect", "cursor", "--agent", employee]).exits(0).json();
        config["mcpServers"].as_object().unwrap().keys().next().unwrap().clone()
    };
    let names = employees.map(name_of);
    assert_eq!(names[..2], ["cedarchest", "cedarchest-ann"]);
    assert_eq!(BTreeSet::from_iter(&names).len(), employees.len());
    for name in names {
        let tool = format!("mcp__{name}__computer_workspace_history");
        assert!(tool.len() <= 64 && tool.split("__").nth(1) == Some(&name), "{tool}");
    }
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn under_run_the_hook_is_decided_and_logged_as_the_runs_employee_without_a_gateway() {
    for runner in [Runner::Bubblewrap, Runner::Landlock] {
        let rig = Rig::with(runner, User::Ordinary);
        rig.file("home/agents/bob/agent.toml", "");
        let files =
            finish(&mut rig.command(&["connect", "claude-code", "--agent", "bob", "--json"]), "").json();
        let settings: Value = serde_json::from_str(files["files"][1]["content"].as_str().unwrap()).unwrap();
        let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
        assert_eq!(hook["onFailure"], "block");
        let bash = |command: &str| {
            let mut run =
                rig.command(&["run", "--agent", "ann", "--", "sh", "-c", hook["command"].as_str().unwrap()]);
            finish(&mut run, json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string())
        };
        bash("cedarchest call --agent ann job_list").exits(0);
        bash("cedarchest call --agent bob job_list").exits(2).says("host-tools-act-as-nobody-else");
        let rows = rig.home.rows("decisions.jsonl");
        let rows = rows.iter().filter(|row| row.to_string().contains("use_host_tool"));
        assert_eq!(rows.map(|row| &row["verdict"]).collect::<Vec<_>>(), ["allow", "deny"]);
    }
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn missing_state_is_made_as_what_its_name_says() {
    for runner in [Runner::Bubblewrap, Runner::Landlock] {
        let rig = Rig::with(runner, User::Ordinary);
        let mut run = rig.command(&["run", "--agent", "ann"]);
        for path in [".app.json", "~/.apprc", "new/history.db", ".app", "app.v2/", "app.v3", "app.v3/a.log"] {
            run.arg(format!("--state={path}"));
        }
        let script = "cd && cat .app.json .apprc && echo 1 > .app.json && echo 2 > .apprc && echo 3 > new/history.db \
                      && touch .app/a app.v2/a app.v3/a";
        assert_eq!(finish(run.args(["--", "sh", "-c", script]), "").exits(0).stdout, "{}\n");
        let kept = [".app.json", ".apprc", "new/history.db"].map(|name| rig.outside.join(name));
        assert_eq!(kept.each_ref().map(|file| fs::read_to_string(file).unwrap()), ["1\n", "2\n", "3\n"]);
        assert_eq!(kept[0].metadata().unwrap().mode() & 0o777, 0o600);
    }
}
