//! The programs that `connect` prints for Python's agent frameworks.

use serde_json::json;

use super::{Desk, KEY, call};

/// Beyond the note: three refusals in a row, a job that is found again, and `command`.
fn does_a_task(framework: &str, wrapper: &str, command: &str) {
    let desk = Desk::new("");
    desk.types(&format!("cedarchest connect {framework} --agent dev > agent.py")).exits(0);
    let url = &desk.model_url;
    let agent = format!(
        "{wrapper} env OPENAI_BASE_URL={url}/v1 OPENAI_API_KEY={KEY} OPENAI_AGENTS_DISABLE_TRACING=1 python agent.py"
    );
    let missing = call("read", json!({"file_path": "missing"}));
    let more = [
        missing.clone(),
        missing.clone(),
        missing,
        call("bash", json!({"command": "sleep 600", "run_in_background": true})),
        call("bash", json!({"command": format!("{command} && echo $((6 * 7))-done")})),
        call("job_list", json!({})),
    ];
    let results = desk.saves_a_note(&agent, "", &more);
    assert!(results[2].contains("not_found"), "{results:?}");
    assert!(results[4].contains("42-done") && results[5].contains("running"), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn openai_agents_waits_longer_than_its_default() {
    does_a_task("openai-agents", "", "sleep 5.5");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn pydantic_ai_goes_on_after_refusals() {
    does_a_task("pydantic-ai", "", "true");
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/clients"]
fn langchain_keeps_its_session_also_under_run() {
    does_a_task("langchain", "cedarchest run --agent dev --", "true");
}
