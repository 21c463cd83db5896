//! `audit tail` shows all of a range, and says when it leaves rows out.

use cedarchest::internals::Logs;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::views::decide;
use crate::support::TestHome;

#[test]
fn tail_shows_a_whole_range_and_is_never_silent_about_the_rest() {
    let home = TestHome::new();
    let logs = Logs::rotating(home.path(), 4000);
    (1..=50).for_each(|minute| drop(decide(&logs, minute, "ann", "read", "allow", "grant")));
    decide(&logs, 51, "ann", "keep", "allow", "grant");
    logs.tend_files(None, Timestamp::now()).unwrap();
    let tail = |options: &str, first: u64, last: u64, remark: &str| {
        let args: Vec<_> =
            ["audit", "tail", "--json"].into_iter().chain(options.split_whitespace()).collect();
        let shown = home.cli(&args).exits(0);
        let seq = |line| serde_json::from_str::<Value>(line).unwrap()["seq"].as_u64().unwrap();
        assert_eq!(
            shown.stdout.lines().map(seq).collect::<Vec<_>>(),
            Vec::from_iter(first..=last),
            "{options}"
        );
        assert!(shown.stderr.contains(remark) && shown.stderr.is_empty() == remark.is_empty(), "{shown:?}");
    };
    tail("", 31, 50, "latest 20 rows, and there are more");
    tail("-n 50", 1, 50, "");
    tail("--since 1970-01-01T00:05:00Z", 5, 50, "Routine rows left out: 1");
    tail("--since 1970-01-01T00:05:00Z -n 3", 48, 50, "3 of 46 rows; 43 more");
    tail("--since 1970-01-01T00:05:00Z --until 1970-01-01T00:40:00Z", 5, 39, "");
    tail("--until 1h --all", 1, 51, "");
    tail("--log decisions --after 51", 52, 51, "");
    home.cli(&["audit", "tail", "--log", "decisions", "--after", "52"]).exits(1).says("51");
    tail("--log decisions --after 17", 18, 51, "");
    tail("--log decisions --after 17 -n 5", 18, 22, "next 5 rows, and there are more");
    home.cli(&["audit", "tail", "--after", "17"]).exits(2).says("--log");
    home.cli(&["audit", "tail", "--since", "1h", "--until", "2h"]).exits(2).says("earlier than");
}

#[test]
fn every_row_says_who_did_what_and_how_it_went() {
    let home = TestHome::new().with_employee("ann");
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let note = json!({ "workspace_id": ann.new_workspace(), "path": "a.md", "content": "" });
    ann.ok("computer_workspace_write", note.clone());
    home.write("threat_level", "YELLOW");
    assert!(ann.call("computer_workspace_write", note).is_error);
    home.cli(&["agent", "add", "bob"]).exits(0);
    let headlines = |log: &str| -> Vec<String> {
        let headline =
            |row: &Value| ["actor", "action", "outcome"].map(|name| row[name].as_str().unwrap()).join(" ");
        home.rows(log).iter().map(headline).collect()
    };
    for (log, expected) in [
        ("decisions.jsonl", ["ann write allow", "ann write deny", "terminal add_employee allow"]),
        (
            "security_audit.jsonl",
            ["ann files_changed done", "ann request_refused deny", "terminal add_employee done"],
        ),
    ] {
        let all = headlines(log);
        assert!(expected.iter().all(|one| all.contains(&(*one).to_owned())), "{all:?}");
    }

    // An earlier version's row has none of the three.
    let earlier = TestHome::new();
    decide(&Logs::new(earlier.path()), 1, "ann", "read", "allow", "grant");
    let row = earlier.cli(&["audit", "tail", "--json"]).exits(0).json();
    assert_eq!([&row["actor"], &row["action"], &row["outcome"]], ["ann", "read", "allow"]);
}
