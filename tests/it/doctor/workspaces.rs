//! The row about workspaces.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{chmod, command, doctor, tree, used_home};
use crate::support::{TestHome, finish};

fn sql(home: &TestHome, statement: &str) {
    let registry = rusqlite::Connection::open(home.path().join("computer_workspaces.db")).unwrap();
    registry.execute_batch(statement).unwrap();
}

#[test]
fn off_passes_and_says_so_in_both_languages_without_creating_the_home() {
    let home = TestHome::empty();
    finish(&mut command(&home, &[]), "")
        .exits(0)
        .says("pass  Computer-use workspaces\n      The feature is off.");
    finish(command(&home, &[]).env("LANG", "zh_TW.UTF-8"), "")
        .exits(0)
        .says("通過  電腦操作工作區\n      未啟用");
    assert!(!home.path().exists());
}

#[test]
fn a_sound_home_passes_and_is_left_exactly_as_it_was() {
    for home in [TestHome::new().with_workspaces("min_free_bytes = 0"), used_home().0] {
        let state = || (tree(home.path()), fs::metadata(home.path()).unwrap().modified().unwrap());
        let before = state();
        assert_eq!(doctor(&home).problems(), [""; 0]);
        assert!(state() == before);
    }
}

#[test]
fn a_running_or_killed_gateways_latest_writes_are_seen_and_left_in_place() {
    let home = TestHome::new().with_workspaces("min_free_bytes = 0").with_employee("ann");
    let mut server = home.serve();
    home.http(&server.url, "ann").new_workspace();
    let report = doctor(&home);
    assert_eq!(report.problems(), [""; 0]);
    report.says("running", &server.url);

    server.kill();
    // SQLite rebuilds this index of the write-ahead log when it reads one that a crash left.
    let state = || {
        let mut files = tree(home.path());
        files.get_mut(&home.path().join("computer_workspaces.db-shm")).unwrap().1.clear();
        files
    };
    let before = state();
    doctor(&home).says("usage", "1 workspace,");
    assert!(state() == before);
}

#[test]
fn an_invalid_section_fails_naming_the_key() {
    let report = doctor(&TestHome::new().with_workspaces("max_files = 0"));
    assert_eq!(report.problems(), ["fail workspaces/section-invalid"]);
    report.says("section-invalid", "max_files");
}

#[test]
fn a_root_that_is_a_link_or_open_to_others_fails() {
    let home = TestHome::new().with_workspaces("min_free_bytes = 0");
    let root = home.path().join("computer_workspaces");
    symlink(home.beside("elsewhere"), &root).unwrap();
    assert_eq!(doctor(&home).problems(), ["fail workspaces/root-not-a-folder"]);
    fs::remove_file(&root).and_then(|()| fs::create_dir(&root)).unwrap();
    chmod(&home, "computer_workspaces", 0o777);
    assert_eq!(doctor(&home).problems(), ["fail workspaces/root-open", "warn permissions/loose"]);
}

#[test]
fn a_newer_corrupt_or_missing_registry_fails_and_is_not_replaced() {
    let (home, _) = used_home();
    let fails = |row: &str, cause: &str| {
        let (before, report) = (tree(home.path()), doctor(&home));
        assert_eq!(report.problems(), [format!("fail {row}/registry")]);
        report.says("registry", cause);
        assert!(tree(home.path()) == before);
    };
    sql(&home, "PRAGMA user_version = 99");
    fails("workspaces", "newer cedarchest");
    home.write("computer_workspaces.db", "not a database, though long enough to be read as one".repeat(9));
    fails("workspaces", "not a database");
    home.edit("config.toml", "enabled = true", "enabled = false");
    fails("stored", "not a database");
    home.edit("config.toml", "enabled = false", "enabled = true");
    fs::remove_file(home.path().join("computer_workspaces.db")).unwrap();
    let (before, report) = (tree(home.path()), doctor(&home));
    assert_eq!(report.problems(), ["fail workspaces/registry", "fail workspaces/unregistered"]);
    report.says("registry", "missing");
    assert!(tree(home.path()) == before);
}

#[test]
fn each_troubled_workspace_is_a_warning_that_names_its_id() {
    let (home, id) = used_home();
    let warns = |code: &str| {
        let report = doctor(&home);
        assert_eq!(report.problems(), [format!("warn workspaces/{code}")]);
        assert_eq!(report.finding(code)["workspace_ids"], json!([id]));
    };
    for (change, code) in [
        ("state = 'deleting'", "deleting"),
        ("state = 'failed_create'", "failed-create"),
        ("state = 'creating'", "failed-create"),
        ("unsettled = 1", "unsettled-write"),
        ("unknown_writes = 1", "unknown-write"),
        ("late_writes = 1", "late-write"),
    ] {
        sql(&home, &format!("UPDATE workspaces SET {change}"));
        warns(code);
        sql(
            &home,
            "UPDATE workspaces SET state = 'ready', unsettled = 0, unknown_writes = 0, late_writes = 0",
        );
    }
    let (data, aside) = (home.path().join(format!("computer_workspaces/{id}/data")), home.beside("aside"));
    fs::rename(&data, &aside).unwrap();
    warns("data-unreadable");
    fs::rename(&aside, &data).unwrap();
    fs::remove_file(home.path().join("agents/ann/agent.toml")).unwrap();
    warns("ownerless");
    finish(&mut command(&home, &[]), "").exits(0).says(&id).says("reassign");
}

#[test]
fn a_low_disk_is_a_warning() {
    let home = TestHome::new().with_workspaces("min_free_bytes = 9000000000000000000");
    assert_eq!(doctor(&home).problems(), ["warn workspaces/disk-low"]);
}
