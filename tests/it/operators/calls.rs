//! An agent's call that a site policy allows only with an approval.

use cedarchest::internals::{Attempt, Order, Threat};
use serde_json::{Value, json};

use super::{Site, add_admin, admin};
use crate::support::{Answer, wait_until};

const WRITE: &str = "computer_workspace_write";
pub const REPORTS_NEED_A_PERSON: &str = r#"
    @id("reports-need-a-person")
    forbid (principal, action == Action::"write", resource)
    when { context.path like "reports/*" && !context.approved };"#;

pub fn guarded() -> Site {
    let site = Site::new();
    add_admin(&site.home);
    site.home.write("policies/reports.cedar", REPORTS_NEED_A_PERSON);
    site
}

pub fn begin(site: &mut Site, content: &str) -> u64 {
    let arguments = site.writing("reports/q1.md", content);
    site.ann.begin(WRITE, arguments)
}

/// Makes the call and lets it run out of patience.
pub fn unanswered(site: &mut Site, content: &str) -> Answer {
    let filed = site.events("approval_requested").len();
    let call = begin(site, content);
    wait_until("the card", || site.events("approval_requested").len() > filed);
    site.server.clock.advance_seconds(25);
    site.ann.answer(call)
}

pub fn holds(site: &Site, text: &str) -> bool {
    let files = ["approvals.db", "approvals.db-wal", "security_audit.jsonl", "decisions.jsonl"];
    let mut contents = files.iter().filter_map(|name| std::fs::read(site.home.path().join(name)).ok());
    contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[test]
fn the_card_shows_the_whole_call_which_runs_once_on_a_yes() {
    let mut site = guarded();
    let call = begin(&mut site, "機密 figures");
    let card = site.pending();
    let shown: Value = card.fields.iter().map(|field| (field.name.clone(), field.value.clone())).collect();
    let asked = json!({
        "employee": "ann", "tool": WRITE, "workspace_id": site.id, "path": "reports/q1.md",
        "content": "機密 figures", "policies": "reports-need-a-person",
    });
    assert_eq!((shown, card.title.as_str()), (asked, "ann asks to call computer_workspace_write"));
    assert_eq!(site.write("notes.md"), "", "no lock is held while it waits");
    assert!(holds(&site, "機密"));

    site.answer(true);
    assert_eq!(site.ann.answer(call).value["data_revision"], 3);
    assert!(!holds(&site, "機密"));

    let again = begin(&mut site, "機密 figures");
    site.answer(false);
    let refusal = site.ann.answer(again).value;
    assert_eq!(
        (&refusal["code"], &refusal["policies"]),
        (&json!("approval_rejected"), &json!(["reports-need-a-person"]))
    );
    assert_eq!(site.row()["data_revision"], 3);
}

#[test]
fn a_repeated_call_picks_up_the_answer_and_another_call_does_not() {
    let mut site = guarded();
    assert_eq!(unanswered(&mut site, "one").code(), "approval_pending");
    site.answer(true);
    assert_eq!(unanswered(&mut site, "two").code(), "approval_pending");
    site.answer(false);
    assert_eq!(site.row()["data_revision"], 1);

    let reordered = json!({ "content": "one", "expected_revision": null, "path": "reports/q1.md", "workspace_id": site.id });
    assert_eq!(site.ann.ok(WRITE, reordered)["data_revision"], 2);
    let denied = begin(&mut site, "two");
    assert_eq!(site.ann.answer(denied).code(), "approval_rejected");
    assert_eq!(site.card_states(), ["denied", "used"]);
}

#[test]
fn a_yes_that_is_not_picked_up_in_time_expires() {
    let mut site = guarded();
    site.home.write("config.toml", site.home.read("config.toml") + "\n[permission]\napproval_seconds = 30\n");
    unanswered(&mut site, "late");
    site.answer(true);
    site.server.clock.advance_seconds(30);
    assert_eq!(unanswered(&mut site, "late").code(), "approval_pending");
    assert_eq!(site.card_states(), ["expired", "pending"]);
    assert_eq!(site.row()["data_revision"], 1);
}

#[test]
fn identical_calls_share_a_card_and_one_of_them_runs() {
    let mut site = guarded();
    let calls: Vec<_> = (0..4).map(|_| begin(&mut site, "same")).collect();
    let asks =
        |site: &Site| site.home.rows("decisions.jsonl").iter().filter(|row| row["verdict"] == "ask").count();
    wait_until("all four to ask", || asks(&site) == 4);
    site.answer(true);
    wait_until("the write", || site.row()["data_revision"] == 2);
    // One that reached the gate only after the yes was used has asked again, and is waiting.
    site.server.clock.advance_seconds(25);
    let mut codes: Vec<_> = calls.into_iter().map(|call| site.ann.answer(call).code().to_owned()).collect();
    codes.sort();
    assert_eq!(codes, ["", "approval_pending", "approval_pending", "approval_pending"]);
    assert_eq!(site.row()["data_revision"], 2);
}

#[test]
fn an_approved_call_is_decided_again_with_the_facts_of_that_moment() {
    let mut site = guarded();
    let call = begin(&mut site, "x");
    site.pending();
    site.server.gateway.oversight.set_threat(&admin(), Threat::Yellow).unwrap();
    site.answer(true);
    let refusal = site.ann.answer(call);
    assert_eq!(refusal.code(), "threat_level");
    assert!(refusal.value["message"].as_str().unwrap().contains("approval was used"));
}

#[test]
fn nobody_is_asked_when_a_yes_would_not_help_or_there_is_no_admin() {
    let mut site = Site::new();
    site.home.write("policies/reports.cedar", REPORTS_NEED_A_PERSON);
    assert_eq!(site.write("reports/q1.md"), "approval_unavailable");
    add_admin(&site.home);
    site.in_the_dashboard(Order::Revoke);
    assert_eq!(site.write("reports/q1.md"), "revoked");
    assert!(site.cards().is_empty());
}

#[test]
fn an_employee_that_floods_the_inbox_fills_only_its_own_share() {
    let mut site = guarded();
    let calls: Vec<_> = (0..20).map(|number| begin(&mut site, &number.to_string())).collect();
    wait_until("twenty cards", || site.server.gateway.gate.pulse().unwrap().pending == 20);
    assert_eq!(site.write("reports/one-more.md"), "busy");
    site.ask(Order::Revoke, "");
    site.server.clock.advance_seconds(25);
    assert!(calls.into_iter().all(|call| site.ann.answer(call).code() == "approval_pending"));
}

#[test]
fn removing_an_employee_withdraws_its_approvals() {
    let mut site = guarded();
    unanswered(&mut site, "x");
    site.answer(true);
    let attempt = Attempt::new(admin());
    site.server.gateway.people.remove_employee(&attempt, &"ann".parse().unwrap()).unwrap();
    assert_eq!(site.cards()[0].note.as_deref(), Some("employee_removed"));
}
