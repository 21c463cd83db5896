//! Pages and counts over the decision log.

use cedarchest::internals::{DecisionEntry, Filter, Log, LogSurvey, Logs};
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
    let survey = LogSurvey { logs: &logs, filter: &filter, may_see: &|_| true };
    let (mut seen, mut cursor) = (Vec::new(), None);
    loop {
        let page = survey.page::<DecisionEntry>(cursor.as_deref(), 3).unwrap();
        seen.extend(page.entries.into_iter().map(|entry| entry.id));
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(seen, expected);
    assert!(survey.page::<DecisionEntry>(Some("nonsense"), 3).is_err());
}

pub fn minutes_counted(logs: &Logs, filter: &Filter) -> Vec<(i64, u64)> {
    let mut counted = std::collections::BTreeMap::new();
    let survey = LogSurvey { logs, filter, may_see: &|_| true };
    let stopped = survey
        .count(Log::Decisions, |at, _, sums| *counted.entry(at.as_second() / 60).or_default() += sums.rows);
    assert_eq!(stopped.unwrap(), None);
    counted.into_iter().collect()
}

#[test]
fn each_row_is_counted_once_however_often_it_is_asked_for() {
    let home = tempfile::tempdir().unwrap();
    let (logs, all) = (Logs::new(home.path()), Filter::default());
    decide(&logs, 9, "ann", "read", "allow", "grant");
    decide(&logs, 9, "bob", "read", "allow", "grant");
    decide(&logs, 20, "ann", "write", "deny", "no-drafts");
    assert_eq!(minutes_counted(&logs, &all), [(9, 2), (20, 1)]);
    decide(&logs, 20, "ann", "write", "ask", "no-drafts");
    assert_eq!(minutes_counted(&logs, &all), [(9, 2), (20, 2)]);
    assert_eq!(minutes_counted(&logs, &Filter { principal: Some("bob".into()), ..all.clone() }), [(9, 1)]);
    let since = Timestamp::from_second(10 * 60).ok();
    assert_eq!(minutes_counted(&logs, &Filter { since, ..all }), [(20, 2)]);
}

#[test]
fn stored_digests_answer_as_the_rows_do_and_a_damaged_one_is_passed_over() {
    let home = tempfile::tempdir().unwrap();
    let logs = Logs::rotating(home.path(), 4000);
    for minute in 0..40 {
        decide(&logs, minute, ["ann", "bob"][minute as usize % 2], "read", "allow", "grant");
    }
    let time = |minute: i64| Timestamp::from_second(minute * 60).ok();
    let filter =
        Filter { principal: Some("bob".into()), since: time(10), until: time(20), ..Filter::default() };
    let agree = || {
        let logs = Logs::new(home.path());
        assert_eq!(minutes_counted(&logs, &filter), [11, 13, 15, 17, 19].map(|minute| (minute, 1)));
        let page =
            LogSurvey { logs: &logs, filter: &filter, may_see: &|_| true }.page::<DecisionEntry>(None, 50);
        assert_eq!(page.unwrap().entries.len(), 5);
    };
    agree();
    logs.tend_files(None, Timestamp::now()).unwrap();
    let stored: Vec<_> =
        home.path().join("log_digests").read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    assert!(stored.len() > 2);
    agree();
    stored.iter().for_each(|path| std::fs::write(path, "damaged").unwrap());
    agree();
}
