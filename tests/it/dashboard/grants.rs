//! Answers that last, and Full access, through the API and in the inbox.

use serde_json::{Value, json};

use super::in_chromium::signed_in;
use super::{Visitor, home, write};
use crate::support::{TestHome, wait_for};

const WRITE: &str = "computer_workspace_write";

fn guarded() -> TestHome {
    let home = home();
    home.write(
        "policies/reports.cedar",
        include_str!("../../../policies/examples/approval-for-a-folder.cedar"),
    );
    home
}

fn report(workspace: &str) -> Value {
    json!({"workspace_id": workspace, "path": "reports/q1.md", "content": "figures"})
}

impl Visitor {
    fn pending(&self) -> Value {
        wait_for("a card", || {
            let inbox = self.ok("approvals.list", json!({}));
            inbox["approvals"].as_array().unwrap().iter().find(|card| card["state"] == "pending").cloned()
        })
    }

    fn grants(&self) -> Value {
        self.ok("grants.list", json!({}))["grants"].take()
    }
}

#[test]
fn a_grant_is_listed_survives_a_backup_and_is_revoked() {
    let home = guarded();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    let call = ann.begin(WRITE, report(&id));
    let card = ada.pending();
    assert_eq!(card["scopes"], json!(["once", "session", "day", "always"]));
    let long = json!({"id": card["id"], "approve": true, "note": "x".repeat(1001)});
    ada.refused("approvals.decide", long, 400, "invalid_arguments");
    let yes = json!({"id": card["id"], "approve": true, "scope": "always", "note": "Q1 only."});
    ada.viewer().refused("approvals.decide", yes.clone(), 403, "forbidden");
    let grant = ada.ok("approvals.decide", yes)["grant_id"].take();
    assert_eq!(ann.answer(call).value["approval_note"], "Q1 only.");
    let listed = &ada.grants()[0];
    assert_eq!(
        json!([
            listed["id"],
            listed["employee"],
            listed["targets"],
            listed["policies"],
            listed["expires_at"]
        ]),
        json!([grant, "ann", [format!("write {id} reports/q1.md")], ["reports-need-a-person"], null])
    );
    Visitor::login(&server.url, "vic").refused("grants.revoke", json!({"id": grant}), 403, "forbidden");

    ann.ok("computer_session_stop", json!({}));
    let (archive, restored) = (home.beside("backups").join("b.tar.gz"), TestHome::empty());
    home.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    restored.cli(&["restore", archive.to_str().unwrap()]).exits(0);
    let server = restored.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), restored.stdio("ann"));
    ann.ok("computer_session_start", json!({"workspace": id}));
    write(&mut ann, &id, "reports/q1.md", "with no card");

    ada.ok("grants.revoke", json!({"id": grant}));
    assert_eq!(ada.grants(), json!([]));
    ann.begin(WRITE, report(&id));
    ada.pending();
}

#[test]
fn full_access_is_for_once_and_needs_the_acknowledgement() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let escalated =
        |why| json!({"command": "true", "sandbox_permissions": "danger-full-access", "justification": why});
    for (tool, arguments) in
        [("bash", escalated("one")), ("permission", json!({"preset": "danger-full-access"}))]
    {
        let call = ann.begin(tool, arguments);
        let card = ada.pending();
        assert_eq!((&card["scopes"], &card["full_access"]), (&json!(["once"]), &json!(true)));
        assert!(card["notice"].as_str().unwrap().contains("cannot show"));
        let yes = |scope, acknowledge| json!({"id": card["id"], "approve": true, "scope": scope, "acknowledge": acknowledge});
        ada.refused("approvals.decide", yes("once", false), 403, "acknowledgement_required");
        for scope in ["session", "day", "always"] {
            ada.refused("approvals.decide", yes(scope, true), 403, "forbidden");
        }
        if tool == "bash" {
            ada.ok("approvals.decide", json!({"id": card["id"], "approve": false}));
            assert_eq!(ann.answer(call).code(), "approval_rejected");
            ann.refused(tool, escalated("in other words"), "approval_rejected");
        } else {
            ada.ok("approvals.decide", yes("once", true));
            assert_eq!(ann.answer(call).value["preset"], "danger-full-access");
        }
    }
    assert_eq!(ada.ok("approvals.list", json!({}))["approvals"].as_array().unwrap().len(), 2);
}

#[test]
fn a_terminal_is_answered_for_once_and_told_the_note() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    home.cli(&["agent", "remove", "ann"]).exits(3);
    let id = ada.pending()["id"].take();
    ada.refused("approvals.decide", json!({"id": id, "approve": true, "scope": "day"}), 403, "forbidden");
    ada.ok("approvals.decide", json!({"id": id, "approve": false, "note": "She is still needed."}));
    home.cli(&["agent", "remove", "ann"]).exits(1).says("She is still needed.");
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn the_inbox_gives_and_revokes_a_grant_and_asks_for_the_acknowledgement() {
    let home = guarded();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let mut browser = signed_in(&server.url, "ada", "/inbox");
    let id = ann.new_workspace();
    let call = ann.begin(WRITE, report(&id));
    browser.fill("[name=note]", "Q1 only.");
    browser.enter();
    browser.evaluate("document.querySelector('[name=scope]').value = 'day'");
    browser.follow("button", "Approve");
    assert_eq!(ann.answer(call).value["approval_note"], "Q1 only.");
    assert_eq!(ada.grants()[0]["scope"], "day");
    browser.follow("#grants button", "Revoke");
    browser.sees("The grant is revoked");
    assert_eq!(ada.grants(), json!([]));

    let call = ann.begin("permission", json!({"preset": "danger-full-access"}));
    browser.sees("cannot show");
    browser.click("button", "Approve");
    browser.until("document.querySelector('.toast.bad')");
    browser.click("label", "I understand the risk");
    browser.follow("button", "Approve");
    assert_eq!(ann.answer(call).value["preset"], "danger-full-access");
    assert_eq!(browser.complaints, [""; 0]);
}

#[test]
#[ignore = "needs Docker and the browser image"]
fn a_browsers_host_is_granted_across_sessions_and_closed_at_once_by_revoking() {
    let home = home();
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let ask = r#"@id("ask") forbid (principal, action == Action::"connect", resource) unless { context.approved };"#;
    home.write("policies/ask.cedar", ask);
    let server = home.serve();
    let allowed = format!("allowed_domains = [\"{}\"]", server.address());
    home.edit("agents/ann/agent.toml", "allowed_domains = []", &allowed);
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let page = |query| json!({"url": format!("{}/healthz?{query}", server.url)});
    ann.ok("computer_session_start", json!({}));
    let call = ann.begin("computer_navigate", page(1));
    let card = ada.pending();
    assert_eq!(card["targets"], json!([format!("connect browser {}", server.address())]));
    let grant =
        ada.ok("approvals.decide", json!({"id": card["id"], "approve": true, "scope": "day"}))["grant_id"]
            .take();
    assert_eq!(ann.answer(call).value["status"], 200);
    ann.ok("computer_session_stop", json!({}));
    ann.ok("computer_session_start", json!({}));
    assert_eq!(ann.ok("computer_navigate", page(2))["status"], 200);

    ada.ok("grants.revoke", json!({"id": grant}));
    let call = ann.begin("computer_navigate", page(3));
    ada.ok("approvals.decide", json!({"id": ada.pending()["id"], "approve": false}));
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    ann.ok("computer_session_stop", json!({}));
}
