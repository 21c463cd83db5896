//! What operators do and see while the logs are held up, flooded or told a secret.

use std::fs::File;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::support::wait_for;

#[test]
fn a_brake_waits_for_no_log_and_its_rows_follow_with_their_own_time() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    // As a gateway that was frozen in mid-append holds them.
    let held =
        ["decisions.jsonl", "security_audit.jsonl"].map(|log| File::open(home.path().join(log)).unwrap());
    held.iter().for_each(|log| log.lock().unwrap());
    let waiting = [(); 3].map(|()| ann.begin("computer_workspace_list", json!({})));

    ada.ok("computer_workspaces.revoke", json!({ "workspace_id": id }));
    ada.ok("threat.set", json!({ "level": "RED" }));
    assert_eq!(home.read("threat_level").trim(), "RED");
    let released_at = Timestamp::now();
    held.iter().for_each(|log| log.unlock().unwrap());

    for call in waiting {
        assert!(!ann.answer(call).value.to_string().contains("log_unavailable"));
    }
    for (log, action) in
        [("decisions.jsonl", "/requests/0/action"), ("security_audit.jsonl", "/details/action")]
    {
        let is_brake = |row: &Value| row.pointer(action).is_some_and(|action| action == "set_threat");
        let row = wait_for("the brake's row", || home.rows(log).into_iter().find(is_brake));
        assert!(row["timestamp"].as_str().unwrap().parse::<Timestamp>().unwrap() < released_at);
    }
    home.cli(&["audit", "verify"]).exits(0);
}

#[test]
fn only_the_admin_who_has_to_judge_a_command_sees_its_secret() {
    let home = home();
    let ask =
        r#"@id("ask") forbid (principal, action == Action::"exec", resource) unless { context.approved };"#;
    home.write("policies/ask.cedar", ask);
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let vic = ada.viewer();
    let command = "API_TOKEN=dummy123 PASSWORD=$(reboot) make";
    let call = ann.begin("bash", json!({ "command": command, "description": "a test" }));
    let card = wait_for("the card", || ada.ok("approvals.list", json!({}))["approvals"].get(0).cloned());
    assert!(card.to_string().contains(command));

    let is_masked = |text: String| {
        text.contains("API_TOKEN=[masked] PASSWORD=$(reboot) make") && !text.contains("dummy123")
    };
    assert!(is_masked(vic.ok("approvals.list", json!({})).to_string()));
    for page in ["/", "/inbox", "/activity"] {
        assert!(is_masked(vic.page(page)), "{page}");
    }
    ada.ok("approvals.decide", json!({ "id": card["id"], "approve": false }));
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    assert!(is_masked(ada.ok("approvals.list", json!({})).to_string()));
    assert!(is_masked(home.read("decisions.jsonl") + &home.read("security_audit.jsonl")));
}

#[test]
fn the_pages_say_what_they_leave_out_and_show_the_logs_alarm() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    (0..51).for_each(|_| drop(ann.ok("computer_workspace_list", json!({}))));
    home.write("decisions.jsonl", home.read("decisions.jsonl") + "damaged\n");
    home.write("audit.alarm", "");
    let page = ada.page("/activity");
    for text in ["The log goes on.", "Damaged rows passed over: 1.", "lost before their age"] {
        assert!(page.contains(text), "{text}");
    }
}
