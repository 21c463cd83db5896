//! Claude Code.

use std::fs;

use serde_json::{Value, json};

use super::{Desk, KEY, call};
use crate::support::BINARY;

const TOOLS: &str = "mcp__cedarchest-dev__";
const CONNECT: &str = "cedarchest connect claude-code --agent dev";

/// The user lets Claude Code's own tools run unasked, so that only the hook and the sandbox can refuse.
fn desk(settings: &str) -> Desk {
    let desk = Desk::new(settings);
    let variables = json!({"ANTHROPIC_BASE_URL": desk.model_url, "ANTHROPIC_API_KEY": KEY});
    let own = json!({"env": variables, "permissions": {"allow": ["Bash", "Read"]}});
    desk.rig.file("outside/.claude/settings.json", own.to_string());
    desk
}

fn bash(command: &str) -> (String, Value) {
    call("Bash", json!({"command": command}))
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_saves_a_note_and_its_own_tools_stay_out_of_the_home() {
    let desk = desk("");
    desk.pastes(CONNECT);
    let own = [bash("touch made"), bash("cat ~/.cedarchest/config.toml")];
    let results = desk.saves_a_note("claude -p", TOOLS, &own);
    assert!(desk.project.join("made").exists(), "{results:?}");
    assert!(results[1].contains("host-tools-stay-out-of-the-home"), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_works_under_run_with_the_hook_and_keeps_its_state() {
    let desk = desk("");
    desk.pastes(CONNECT);
    let own = [
        bash("echo inside > made"),
        call("Read", json!({"file_path": desk.project.join("made")})),
        bash("cedarchest ops computer-workspaces list"),
        bash("touch ~/escaped"),
    ];
    let results = desk.saves_a_note(&format!("{} -p", desk.run_line("claude")), TOOLS, &own);
    assert!(results[1].contains("inside"), "{results:?}");
    assert!(results[2].contains("host-tools-run-no-operator-command"), "{results:?}");
    assert!(results[3].contains("Read-only file system"), "{results:?}");
    let state = fs::read_to_string(desk.rig.outside.join(".claude.json")).unwrap();
    assert!(state.contains("firstStartTime"), "{state}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn the_hook_blocks_once_the_binary_is_gone() {
    let desk = desk("");
    let moved = desk.rig.outside.join("moved");
    desk.types(&format!("ln {BINARY} ~/moved || cp {BINARY} ~/moved")).exits(0);
    desk.pastes("~/moved connect claude-code --agent dev");
    fs::remove_file(moved).unwrap();
    let results = desk.plays("claude -p", &[bash("touch made")]);
    assert!(results[0].contains("moved") && !desk.project.join("made").exists(), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn each_employee_is_added_under_a_name_of_its_own() {
    let desk = desk("");
    for employee in ["ann", "dev"] {
        let said = desk.types(&format!("cedarchest connect claude-code --agent {employee}")).exits(0).stderr;
        desk.types(said.lines().find(|line| line.starts_with("claude mcp add")).unwrap()).exits(0);
    }
    let agent = "claude --allowedTools=mcp__cedarchest-dev,mcp__cedarchest-ann -p";
    let results = desk.saves_a_note(agent, TOOLS, &[call("mcp__cedarchest-ann__permission", json!({}))]);
    assert!(results[0].contains(desk.rig.root.to_str().unwrap()), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn with_nobody_at_the_client_a_question_goes_to_the_inbox() {
    let desk = desk("ask_client = true");
    desk.pastes(CONNECT);
    desk.rig.add_admin();
    desk.asks_the_inbox("claude -p", TOOLS);
}
