//! Closed files are compressed and kept by age, a flooder waits, and an early loss is an alarm.

use std::fs;
use std::io::Read;

use cedarchest::internals::{Logs, Operator, ReadMetrics, Role, Severity, sha256_hex};
use jiff::Timestamp;
use serde_json::json;

use super::Event;
use super::views::decide;
use crate::support::{Embedded, TestHome, wait_until};

const DAY: i64 = 24 * 60;

fn configure(home: &TestHome, audit: &str) {
    let workspaces = "[computer_use]\nruntime = \"none\"\n[computer_use.workspaces]\nenabled = true";
    home.write("config.toml", format!("{workspaces}\n{audit}\n"));
}

/// One closed file with one row for each of these ages in days, and a live one.
fn aged(ages: &[i64]) -> TestHome {
    let home = TestHome::new().with_employee("ann");
    let (logs, minute) = (Logs::rotating(home.path(), 1), Timestamp::now().as_second() / 60);
    ages.iter()
        .chain(&[0])
        .for_each(|age| drop(decide(&logs, minute - age * DAY, "ann", "read", "allow", "grant")));
    home
}

fn closed_files(home: &TestHome) -> Vec<String> {
    let names = fs::read_dir(home.path()).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> =
        names.filter_map(|name| Some(name.strip_prefix("decisions.00000")?.to_owned())).collect();
    names.sort();
    names
}

/// Two passes, `minutes` apart.
fn tend(server: &Embedded, minutes: i64) {
    server.gateway.guard.presence.try_instance_lock().unwrap();
    server.gateway.guard.tend_logs().unwrap();
    server.clock.advance_seconds(minutes * 60);
    server.gateway.guard.tend_logs().unwrap();
}

#[test]
fn a_gateway_compresses_closed_files_and_drops_only_what_is_past_its_age() {
    let home = aged(&[100, 91, 89, 1]);
    let third = home.read("decisions.000003.jsonl");
    let server = home.serve();
    wait_until("the old files to go", || closed_files(&home) == ["3.jsonl.gz", "4.jsonl.gz"]);
    drop(server);

    let (packed, mut plain) = (home.path().join("decisions.000003.jsonl.gz"), String::new());
    flate2::read::GzDecoder::new(fs::File::open(&packed).unwrap()).read_to_string(&mut plain).unwrap();
    assert_eq!(plain, third);
    home.cli(&["audit", "verify"]).exits(0).says("from row 3 on");
    home.cli(&["audit", "tail", "--since", "95d"]).exits(0).says("id=3-").says("no longer kept");
    let none = home.beside("none");
    let replay = home.cli(&["policy", "replay", none.to_str().unwrap(), "--json"]).json();
    assert!(replay["kept_from"].is_string(), "{replay}");

    let (archive, copy) = (home.beside("backups").join("home.tar.gz"), TestHome::empty());
    home.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    copy.cli(&["restore", archive.to_str().unwrap()]).exits(0);
    assert_eq!(closed_files(&copy), closed_files(&home));
    copy.cli(&["audit", "verify"]).exits(0).says("from row 3 on");

    let bytes = fs::read(&packed).unwrap();
    fs::write(&packed, &bytes[..bytes.len() / 2]).unwrap();
    home.cli(&["audit", "verify"]).exits(1).says("decisions.000003.jsonl.gz");
    fs::remove_file(packed).unwrap();
    home.cli(&["audit", "verify"]).exits(1).says("Row 3 was removed");
}

#[test]
fn a_setting_that_is_invalid_missing_or_half_written_erases_nothing() {
    let home = aged(&[200, 100]);
    configure(&home, "[audit]\nkeep_days = 365");
    let server = home.embed();
    tend(&server, 0);
    for (passing, minutes) in [("", 1), ("[audit]\nkeep_days = 3", 1), ("[audit]\nkeep_days = \"3\"", 60)] {
        configure(&home, passing);
        tend(&server, minutes);
    }
    home.cli(&["doctor"]).exits(1).says("audit.keep_days");
    fs::remove_file(home.path().join("config.toml")).unwrap();
    tend(&server, 60);
    assert_eq!(closed_files(&home), ["1.jsonl.gz", "2.jsonl.gz"]);

    configure(&home, "[audit]\nkeep_days = 150");
    tend(&server, 11);
    assert_eq!(closed_files(&home), ["2.jsonl.gz"]);
}

#[test]
fn the_rows_of_a_quiet_log_expire_too() {
    let home = aged(&[]);
    let server = home.embed();
    for generation in ["1.expired", "2.expired"] {
        tend(&server, 91 * DAY);
        assert_eq!(closed_files(&home), [generation]);
        assert!(!home.read("decisions.jsonl").contains("ann"));
        home.cli(&["audit", "verify"]).exits(0);
    }
}

#[test]
fn a_loss_before_the_age_is_an_alarm_until_it_is_acknowledged() {
    let home = TestHome::new();
    configure(&home, "[audit]\nmax_bytes = 1048576");
    let logs = Logs::rotating(home.path(), 500_000);
    for row in 0..400 {
        let noise: String = (0..110).map(|n| sha256_hex(format!("{row} {n}"))).collect();
        let event = Event { heading: ("noise", Severity::Info), details: json!({ "noise": noise }) };
        logs.security(Timestamp::now(), "ann", &[], &event).written().unwrap();
    }
    let server = home.embed();
    tend(&server, 0);

    home.cli(&["audit", "verify"]).exits(1).says("ROWS WERE LOST");
    home.cli(&["doctor"]).exits(1).says("lost before their age").says("audit.alarm");
    home.cli(&["audit", "tail", "--event", "log_rows_lost", "-n", "1"])
        .says("critical")
        .says("cause=max_bytes");
    let metrics =
        server.gateway.oversight.metrics(ReadMetrics::Operator(Operator::dashboard("ada", Role::Admin)));
    assert!(metrics.unwrap().contains("cedarchest_log_rows_lost 1"));
    fs::remove_file(home.path().join("audit.alarm")).unwrap();
    home.cli(&["audit", "verify"]).exits(0);
}

#[test]
fn a_flooder_waits_while_a_colleague_works_and_no_row_goes() {
    let home = TestHome::new().with_employee("bob");
    let tools: Vec<_> = (0..200).map(|n| format!("another_programs_tool_{n}")).collect();
    // Its calls are refused, and each makes a long row.
    home.write("agents/ann/agent.toml", format!("[capabilities]\nallowed_tools = {}\n", json!(tools)));
    configure(&home, "[audit]\nmax_bytes = 1048576");
    let server = home.embed();
    tend(&server, 0);
    let (mut ann, mut bob) = (home.stdio("ann"), home.stdio("bob"));
    let mut flood = || ann.call("computer_workspace_list", json!({})).code().to_owned();

    assert!((0..400).position(|_| flood() == "throttled").is_some_and(|calls| calls > 100));
    let logged = home.read("decisions.jsonl");
    (0..20).for_each(|_| assert_eq!(flood(), "throttled"));
    assert_eq!(home.read("decisions.jsonl"), logged);
    assert_eq!(home.read("security_audit.jsonl").matches(r#""event_type":"log_allowance_spent""#).count(), 1);
    bob.new_workspace();
    server.clock.advance_seconds(60);
    assert_ne!(flood(), "throttled");
    home.cli(&["audit", "verify"]).exits(0).says("decisions.jsonl: intact");
}

#[test]
fn failed_sign_ins_beyond_a_few_a_minute_are_counted_in_one_row() {
    let home = TestHome::new();
    let server = home.embed();
    (0..25).for_each(|n| {
        assert!(
            server.gateway.people.sign_in(&format!("name{n}"), "wrong", [127, 0, 0, 1].into(), "").is_err()
        )
    });
    tend(&server, 1);
    let rows = home.rows("security_audit.jsonl");
    assert_eq!(rows.iter().filter(|row| row["event_type"] == "dashboard_sign_in_failed").count(), 20);
    let counted = rows.iter().find(|row| row["event_type"] == "events_counted").unwrap();
    assert_eq!(counted["details"]["count"], 5);
}
