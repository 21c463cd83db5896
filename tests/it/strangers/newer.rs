//! A home that a newer version has used is refused, and stays byte for byte as it was.

use std::fs::File;
use std::process::Stdio;

use serde_json::json;

use crate::doctor::{tree, used_home};
use crate::support::{TestHome, wait_for};

/// Every kind of command refuses, naming the file and the cause.
#[track_caller]
fn refused_untouched(home: &TestHome, file: &str) {
    let before = tree(home.path());
    let archive = home.beside("backups").join("b.tar.gz");
    for args in [
        &["gateway", "--listen", "127.0.0.1:0"][..],
        &["up", "--listen", "127.0.0.1:0"],
        &["agent", "add", "bob"],
        &["ops", "computer-workspaces", "list"],
        &["backup", archive.to_str().unwrap()],
        &["doctor"],
    ] {
        let said = home.beside("output").join("said");
        let output = File::create(&said).unwrap();
        let mut command = home.command(args);
        let mut child =
            command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        let status = wait_for("the command to end", || {
            if std::fs::read_to_string(&said).unwrap().contains("listening on") {
                child.kill().unwrap();
            }
            child.try_wait().unwrap()
        });
        let said = std::fs::read_to_string(said).unwrap();
        assert!(
            status.code() == Some(1) && said.contains(file) && said.contains("newer"),
            "{args:?}: {said}"
        );
        assert!(tree(home.path()) == before, "{args:?} changed the home");
    }
}

#[test]
fn a_newer_database_is_refused_untouched() {
    for file in ["computer_workspaces.db", "approvals.db"] {
        let (home, _) = used_home();
        let database = rusqlite::Connection::open(home.path().join(file)).unwrap();
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA user_version = 1000").unwrap();
        drop(database);
        refused_untouched(&home, file);
    }
}

#[test]
fn a_newer_log_is_refused_untouched() {
    for file in ["decisions.jsonl", "security_audit.jsonl"] {
        let (home, _) = used_home();
        home.write(file, home.read(file) + "{\"v\":1000,\"shape\":\"unknown\"}\n");
        refused_untouched(&home, file);
    }
}

#[test]
fn newer_accounts_are_refused_untouched() {
    let home = TestHome::new();
    home.write("accounts.json", r#"{"version":1000,"people":{}}"#);
    refused_untouched(&home, "accounts.json");
}

#[test]
fn an_employees_newer_credentials_are_refused_untouched() {
    let (home, _) = used_home();
    let (file, newer) =
        ("agents/ann/state/computer_workspaces.json", r#"{"version":1000,"workspaces":[{"new":1}]}"#);
    home.write(file, newer);
    let gateway = home.embed();
    let refusal = home.http(&gateway.url, "ann").refused(
        "computer_session_start",
        json!({ "workspace": "new" }),
        "storage_failed",
    );
    assert!(refusal["message"].as_str().unwrap().contains("newer"), "{refusal}");
    assert_eq!(home.read(file), newer);
    home.cli(&["doctor"]).exits(1).says("newer");
}
