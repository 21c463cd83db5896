//! A search's time limit covers its decisions, and no write waits for a search.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cedarchest::internals::Clock;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Desk, STOP, column, tool, with_id};
use crate::support::{Client, Embedded, ManualClock, TestHome};

/// Asks the test what time it is.
struct Scripted(Box<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock for Scripted {
    fn now(&self) -> Timestamp {
        (self.0)()
    }
}

/// A workspace whose files `100.md` and on hold "hay".
fn haystack(
    home: &TestHome,
    files: usize,
    now: impl Fn() -> Timestamp + Send + Sync + 'static,
) -> (Client, String, Embedded) {
    let server = home.embed_with(|options| options.clock = Arc::new(Scripted(Box::new(now))));
    let mut ann = home.http(&server.url, "ann");
    let id = ann.new_workspace();
    (100..100 + files).for_each(|n| home.write(&format!("computer_workspaces/{id}/data/{n}.md"), "hay"));
    (ann, id, server)
}

#[test]
fn a_search_that_runs_out_says_so_and_its_cursor_leads_through_every_file() {
    let (home, clock) = (TestHome::new().with_employee("ann"), ManualClock::starting_at(Timestamp::now()));
    let (mut ann, id, _server) = haystack(&home, 20, move || {
        clock.advance_seconds(1);
        clock.now()
    });
    let nothing = ann.refused(&tool("search"), with_id(&id, json!({"query": "needle"})), "timed_out");
    assert!(nothing["message"].as_str().unwrap().contains("`cursor`"), "{nothing}");
    ann.ok(&tool("search"), with_id(&id, json!({"query": "needle", "prefix": "119"})));

    let (mut found, mut cursor, mut calls) = (Vec::new(), Value::Null, 0);
    while calls == 0 || !cursor.is_null() {
        let page = ann.ok(&tool("search"), with_id(&id, json!({"query": "hay", "cursor": cursor})));
        found.extend(column(&page["matches"], "path"));
        (cursor, calls) = (page["next_cursor"].clone(), calls + 1);
        assert_eq!(
            (page["truncated"] == true, page["notice"].is_string()),
            (cursor.is_string(), cursor.is_string())
        );
    }
    assert!(calls > 1);
    assert_eq!(found, (100..120).map(|n| format!("{n}.md")).collect::<Vec<_>>());
}

/// How many decisions about searches the log has.
fn slices(log: &Path) -> usize {
    fs::read_to_string(log).unwrap_or_default().lines().filter(|row| row.contains(&tool("search"))).count()
}

#[test]
fn the_time_that_deciding_takes_counts_and_is_spent_a_slice_at_a_time() {
    let (home, began) = (TestHome::new().with_employee("ann"), Timestamp::now());
    // Each decision takes three seconds, and reading takes none.
    let log = home.path().join("decisions.jsonl");
    let (mut ann, id, _server) =
        haystack(&home, 90, move || began + jiff::SignedDuration::from_secs(3 * slices(&log) as i64));
    let policy = |n| {
        format!(
            r#"@id("p{n}") forbid (principal, action == Action::"read", resource) when {{ context.path == "{n}" }};"#
        )
    };
    home.write("policies/site.cedar", (0..1000).map(policy).collect::<Vec<_>>().join("\n"));

    ann.refused(&tool("search"), with_id(&id, json!({"query": "needle"})), "timed_out");

    assert_eq!(slices(&home.path().join("decisions.jsonl")), 4);
}

#[test]
fn a_search_holds_no_lock_while_it_decides_and_reads() {
    let home = TestHome::new().with_employee("ann");
    let watched = Arc::new(Mutex::new((None::<PathBuf>, Vec::new())));
    let seen = watched.clone();
    let (mut ann, id, _server) = haystack(&home, 30, move || {
        let (folder, free) = &mut *seen.lock();
        free.extend(folder.as_ref().map(|folder| File::open(folder).unwrap().try_lock().is_ok()));
        Timestamp::now()
    });
    watched.lock().0 = Some(home.path().join("computer_workspaces").join(&id));
    ann.ok(&tool("search"), with_id(&id, json!({"query": "needle"})));
    let (_, free) = std::mem::take(&mut *watched.lock());
    // It is held once, to see that no change is cut off.
    assert!(free.len() > 30 && free.iter().filter(|free| !**free).count() == 1, "{free:?}");
}

#[test]
fn a_write_does_not_queue_behind_its_employees_searches() {
    let mut desk = Desk::new();
    desk.ann.ok(STOP, json!({}));
    let other = desk.ann.new_workspace();
    let frozen = File::open(desk.data().parent().unwrap()).unwrap();
    frozen.lock().unwrap();
    let search = with_id(&desk.id, json!({"query": "x"}));
    let searches: Vec<_> = (0..8).map(|_| desk.ann.begin(&tool("search"), search.clone())).collect();

    desk.ann.ok(&tool("write"), with_id(&other, json!({"path": "a.md", "content": "at once"})));

    // Had the write waited for any of them, that one would have given up on the lock.
    frozen.unlock().unwrap();
    searches.into_iter().for_each(|search| assert_eq!(desk.ann.answer(search).code(), ""));
}
