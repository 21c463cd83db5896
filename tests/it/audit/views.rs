//! Pages and counts over the decision log.

use cedarchest::internals::{Counts, DecisionEntry, Filter, Logs};
use jiff::Timestamp;
use serde_json::json;

/// Appends a decision about `a.md` at `minute`.
pub fn decide(logs: &Logs, minute: i64, who: &str, action: &str, verdict: &str, policy: &str) -> String {
    let request = json!({
        "principal": { "type": "Employee", "id": who }, "action": action,
        "resource": { "type": "Workspace", "id": "ws-1" }, "context": { "path": "a.md" },
    });
    let code = (verdict != "allow").then_some("policy_denied");
    let row = json!({ "verdict": verdict, "code": code, "policies": [policy], "requests": [request] });
    logs.decision(Timestamp::from_second(minute * 60).unwrap(), &row).written().unwrap()
}

#[test]
fn pages_hold_every_matching_row_once_newest_first() {
    let home = tempfile::tempdir().unwrap();
    let logs = Logs::new(home.path());
    let mut expected = Vec::new();
    for minute in 0..10 {
        expected.insert(0, decide(&logs, minute, "ann", "write", "deny", "no-drafts"));
        decide(&logs, minute, "ann", "read", "allow", "grant");
        decide(&logs, minute, "bob", "write", "deny", "no-drafts");
    }
    let filter = Filter { principal: Some("ann".into()), refused: true, ..Filter::default() };
    let (mut seen, mut cursor) = (Vec::new(), None);
    loop {
        let page = logs.page::<DecisionEntry>(&filter, cursor.as_deref(), 3).unwrap();
        seen.extend(page.entries.into_iter().map(|entry| entry.id));
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(seen, expected);
    assert!(logs.page::<DecisionEntry>(&filter, Some("nonsense"), 3).is_err());
}

#[test]
fn the_tally_counts_each_row_once_and_leaves_heartbeats_out_of_the_chart() {
    let home = tempfile::tempdir().unwrap();
    let logs = Logs::new(home.path());
    let now = Timestamp::from_second(29 * 60).unwrap();
    let chart =
        || logs.tally(|tally| tally.buckets(now, 10, 3).iter().map(|it| it.counts).collect::<Vec<_>>());
    let counts = |allowed, asked, denied| Counts { allowed, asked, denied };
    decide(&logs, 9, "ann", "read", "allow", "grant");
    decide(&logs, 9, "ann", "keep", "allow", "grant");
    decide(&logs, 20, "ann", "write", "deny", "no-drafts");
    assert_eq!(chart().unwrap(), [counts(1, 0, 0), counts(0, 0, 0), counts(0, 0, 1)]);
    decide(&logs, 29, "ann", "write", "ask", "no-drafts");
    assert_eq!(chart().unwrap(), [counts(1, 0, 0), counts(0, 0, 0), counts(0, 1, 1)]);
    assert_eq!(logs.tally(|tally| tally.hits()["no-drafts"].decided).unwrap(), 2);
}
