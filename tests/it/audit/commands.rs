//! `audit verify` and `audit tail`, through the binary.

use std::fs::{self, File};
use std::process::Child;

use cedarchest::internals::{Logs, Severity};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::views::decide;
use crate::support::{TestHome, finish, wait_until};

fn logged_home() -> TestHome {
    let home = TestHome::new();
    let logs = Logs::new(home.path());
    decide(&logs, 1, "ann", "read", "allow", "grant");
    decide(&logs, 2, "bob", "write", "deny", "no-drafts");
    decide(&logs, 4, "ann", "keep", "allow", "grant");
    decide(&logs, 5, "ann", "write", "allow", "grant");
    let details = json!({ "action": "fence", "workspace_id": "ws-2", "reason": "\u{1b}[2J\n\u{9b}\u{202e}" });
    logs.security(
        Timestamp::from_second(180).unwrap(),
        "root",
        &[],
        &super::Event { heading: ("cli_action", Severity::Info), details },
    )
    .written()
    .unwrap();
    home
}

#[test]
fn verify_prints_each_head_and_names_the_first_changed_row() {
    let home = logged_home();
    let head = home.rows("decisions.jsonl")[3]["hash"].as_str().unwrap().to_owned();
    home.cli(&["audit", "verify"]).exits(0).says("decisions.jsonl: intact, 4 rows").says(&head);

    home.edit("decisions.jsonl", "\"deny\"", "\"allow\"");
    home.cli(&["audit", "verify"]).exits(1).says("Row 2 was changed (decisions.jsonl, line 2)");
    let report = home.cli(&["audit", "verify", "--json"]).exits(1).json();
    let fault = json!({ "kind": "changed", "seq": 2, "file": "decisions.jsonl", "line": 2 });
    assert_eq!((&report["ok"], &report["logs"][0]["fault"]), (&json!(false), &fault));
    assert_eq!(report["logs"][1]["head"]["seq"], 1);
    finish(home.command(&["audit", "verify"]).env("LANG", "zh_TW.UTF-8"), "")
        .exits(1)
        .says("第 2 筆被修改過");
}

#[test]
fn a_newer_row_or_store_does_not_hide_an_earlier_change() {
    let home = logged_home();
    home.write("decisions.jsonl", home.read("decisions.jsonl") + "{\"v\":2}\n");
    home.write("accounts.json", r#"{"version":1000}"#);
    for name in ["computer_workspaces.db", "approvals.db"] {
        let database = rusqlite::Connection::open(home.path().join(name)).unwrap();
        database.pragma_update(None, "user_version", 1000).unwrap();
    }
    let fault = || home.cli(&["audit", "verify", "--json"]).exits(1).json()["logs"][0]["fault"].clone();
    assert_eq!(fault(), json!({ "kind": "newer", "seq": 5, "file": "decisions.jsonl", "line": 5 }));
    home.edit("decisions.jsonl", "\"deny\"", "\"allow\"");
    assert_eq!(fault(), json!({ "kind": "changed", "seq": 2, "file": "decisions.jsonl", "line": 2 }));

    let (log, rules) = (home.read("decisions.jsonl"), home.beside("rules"));
    for command in
        [&["audit", "tail"][..], &["audit", "verify"], &["policy", "replay", rules.to_str().unwrap()]]
    {
        assert!(!home.cli(command).stdout.is_empty(), "{command:?}");
        let refused = finish(home.command(command).env("CEDARCHEST_AGENT_ID", "ann"), "").exits(1);
        assert_eq!(refused.says("agent's identity").stdout, "");
    }
    assert_eq!(home.read("decisions.jsonl"), log);
}

#[test]
fn only_a_kept_head_shows_that_the_end_was_cut_off() {
    let home = logged_home();
    let head = home.rows("decisions.jsonl")[3]["hash"].as_str().unwrap().to_uppercase();
    decide(&Logs::new(home.path()), 6, "ann", "read", "allow", "grant");
    home.cli(&["audit", "verify", "--head", &head]).exits(0).says("still in its chain");

    let cut: String = home.read("decisions.jsonl").split_inclusive('\n').take(3).collect();
    home.write("decisions.jsonl", cut + "{\"v\":1,\"se");
    home.cli(&["audit", "verify"]).exits(0).says("not tampering");
    home.cli(&["audit", "verify", "--head", &head]).exits(1).says("cut short or rewritten");
    home.cli(&["audit", "verify", "--head", "abc"]).exits(2);
}

#[test]
fn a_mistyped_home_does_not_verify_and_is_not_created() {
    let home = TestHome::empty();
    home.cli(&["audit", "verify"]).exits(1).says("no home at");
    assert!(!home.path().exists());
}

#[test]
fn tail_merges_both_logs_by_time_and_filters() {
    let home = logged_home();
    let minutes = |filter: &[&str]| {
        let shown = home.cli(&[&["audit", "tail", "--json"], filter].concat()).exits(0).stdout;
        let minute = |line| {
            serde_json::from_str::<Value>(line).unwrap()["timestamp"].as_str().unwrap()[15..16].to_owned()
        };
        shown.lines().map(minute).collect::<String>()
    };
    assert_eq!(minutes(&[]), "1235");
    assert_eq!(minutes(&["--all"]), "12345");
    assert_eq!(minutes(&["-n", "2"]), "35");
    assert_eq!(minutes(&["--log", "security"]), "3");
    assert_eq!(minutes(&["--agent", "ann"]), "15");
    assert_eq!(minutes(&["--action", "write"]), "25");
    assert_eq!(minutes(&["--action", "fence"]), "3");
    assert_eq!(minutes(&["--denied"]), "2");
    assert_eq!(minutes(&["--policy", "no-drafts"]), "2");
    assert_eq!(minutes(&["--workspace", "ws-2"]), "3");
    assert_eq!(minutes(&["--since", "1970-01-01T08:03:00+08:00"]), "35");
    assert_eq!(minutes(&["--since", "7d"]), "");
    home.cli(&["audit", "tail", "--since", "yesterday"]).exits(2).says("such as 2h");
}

#[test]
fn tail_finds_a_terminals_rows_by_either_name_and_a_card_by_its_workspace() {
    let home = TestHome::new().with_employee("ann");
    let _server = home.serve();
    let id = home.stdio("ann").new_workspace();
    home.cli(&["ops", "computer-workspaces", "revoke", &id]).exits(3);
    let rows = home.cli(&["audit", "tail", "--log", "security", "--agent", "terminal", "--resource", &id]);
    rows.says("approval_requested").says("computer_workspace_cli_action");
}

#[test]
fn tail_shows_what_an_agent_wrote_as_text() {
    let home = logged_home();
    for args in [&["audit", "tail"][..], &["audit", "tail", "--json"]] {
        let shown = home.cli(args).exits(0).says("no-drafts").stdout;
        assert_eq!(shown.lines().count(), 4);
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
    home.cli(&["audit", "tail"]).says(r#"cli_action  action=fence workspace_id=ws-2 reason="\u001b[2J\n"#);
}

#[test]
fn tail_follows_through_rotations_without_losing_or_repeating_a_row() {
    struct Ended(Child);
    impl Drop for Ended {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).unwrap();
        }
    }
    let home = TestHome::new();
    let logs = Logs::rotating(home.path(), 2000);
    let mut ids = vec![decide(&logs, 0, "ann", "read", "allow", "grant")];
    let output = home.beside("out").join("tail");
    let _tail =
        Ended(home.command(&["audit", "tail", "-f"]).stdout(File::create(&output).unwrap()).spawn().unwrap());
    let shown = || -> Vec<String> {
        let text = fs::read_to_string(&output).unwrap();
        text.lines().filter_map(|line| Some(line.rsplit_once("id=")?.1.to_owned())).collect()
    };
    for _ in 0..3 {
        wait_until("tail to catch up", || shown() == ids);
        ids.extend((0..10).map(|_| decide(&logs, 0, "ann", "read", "allow", "grant")));
        logs.tend_files(None, Timestamp::now()).unwrap();
    }
    wait_until("tail to catch up", || shown() == ids);
}

#[test]
fn a_terminal_reads_the_logs_without_adding_to_them_and_an_agents_identity_does_not_read_them() {
    let home = logged_home();
    let (log, rules) = (home.read("decisions.jsonl"), home.beside("rules"));
    let replay = ["policy", "replay", rules.to_str().unwrap()];
    let commands = [&["audit", "tail"][..], &["audit", "verify"], &replay];
    for command in commands {
        assert!(!home.cli(command).stdout.is_empty(), "{command:?}");
    }
    assert_eq!(home.read("decisions.jsonl"), log);

    for command in commands {
        let refused = finish(home.command(command).env("CEDARCHEST_AGENT_ID", "ann"), "").exits(1);
        assert_eq!(refused.says("agent's identity").stdout, "");
        let row = home.rows("decisions.jsonl").pop().unwrap();
        assert_eq!(
            (&row["requests"][0]["action"], &row["code"]),
            (&json!("read_logs"), &json!("agent_identity"))
        );
    }
}
