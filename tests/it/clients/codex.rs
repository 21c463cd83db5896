//! Codex.

use std::process::Stdio;

use serde_json::json;

use super::{Desk, KEY, Started, call, task};
use crate::support::wait_until;

const TOOLS: &str = "mcp__cedarchest_dev__";

/// The user's own settings end without a line break.
fn desk(settings: &str) -> Desk {
    let desk = Desk::new(settings);
    let (url, project) = (&desk.model_url, json!(desk.project));
    let own = format!("openai_base_url = \"{url}/v1\"\n[projects.{project}]\ntrust_level = \"trusted\"");
    desk.rig.file("outside/.codex/config.toml", own);
    desk.types(&format!("echo {KEY} | codex login --with-api-key")).exits(0);
    desk.types("cedarchest connect codex --agent dev >> ~/.codex/config.toml").exits(0);
    desk
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_saves_a_note_and_runs_a_command_beside_a_second_employee() {
    let desk = desk("");
    desk.pastes("cedarchest connect codex --agent ann");
    let more = [
        call(&format!("{TOOLS}bash"), json!({"command": "touch made"})),
        call("mcp__cedarchest_ann__permission", json!({})),
    ];
    let results = desk.saves_a_note("codex exec --strict-config", TOOLS, &more);
    assert!(desk.project.join("made").exists(), "{results:?}");
    assert!(results[1].contains(desk.rig.root.to_str().unwrap()), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn left_to_the_annotations_it_reads_a_page_unasked_and_replaces_nothing() {
    let desk = desk("");
    desk.rig.home.edit("config.toml", "none", "docker");
    desk.types("sed -i /default_tools_approval_mode/d ~/.codex/config.toml").exits(0);
    let calls = [
        call(&format!("{TOOLS}computer_page"), json!({})),
        call(&format!("{TOOLS}write"), json!({"file_path": "made", "content": ""})),
    ];
    let results = desk.plays("codex exec", &calls);
    assert!(results[0].contains("no_session"), "the call did not reach the gateway: {results:?}");
    assert!(results[1].contains("approval") && !desk.project.join("made").exists(), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_works_under_run_where_another_employees_server_is_refused() {
    let desk = desk("");
    desk.pastes("cedarchest connect codex --agent ann");
    let more = [
        call("exec_command", json!({"cmd": "touch made ~/escaped"})),
        call("mcp__cedarchest_ann__computer_workspace_list", json!({})),
    ];
    let results = desk.saves_a_note(&format!("{} exec", desk.run_line("codex")), TOOLS, &more);
    assert!(
        desk.project.join("made").exists() && results[0].contains("Read-only file system"),
        "{results:?}"
    );
    assert!(results[1].contains("belongs to the employee dev"), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_starts_after_the_employee_is_gone_and_the_model_is_told() {
    let desk = desk("");
    desk.types("rm -r ~/.cedarchest/agents/dev").exits(0);
    let results = desk.plays("codex exec", &[call(&format!("{TOOLS}computer_workspace_list"), json!({}))]);
    assert!(results[0].contains("no employee dev"), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_works_on_a_terminal_under_run() {
    let desk = desk("");
    let calls = [
        call("exec_command", json!({"cmd": "touch own"})),
        call(&format!("{TOOLS}write"), json!({"file_path": "ours", "content": ""})),
    ];
    let line = format!("exec {} {}", desk.run_line("codex"), task(&calls));
    let mut terminal = desk.command(&["script", "--quiet", "--command", &line, "/dev/null"]);
    let _codex = Started(terminal.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    wait_until("both calls", || ["own", "ours"].iter().all(|name| desk.project.join(name).exists()));
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn with_nobody_at_the_client_a_question_goes_to_the_inbox() {
    let desk = desk("ask_client = true");
    desk.rig.add_admin();
    desk.asks_the_inbox("codex exec", TOOLS);
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn it_approves_nothing_even_when_told_to_skip_its_own_approvals() {
    let desk = desk("ask_client = true");
    desk.rig.add_admin();
    desk.asks_the_inbox("codex exec --dangerously-bypass-approvals-and-sandbox", TOOLS);
}
