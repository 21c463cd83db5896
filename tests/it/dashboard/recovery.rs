//! A registry that has lost its write-ahead log, is an older copy or is gone; and what the history page offers.

use std::fs;

use serde_json::{Value, json};

use super::{Visitor, home, read, write};
use crate::support::{TestHome, wait_until};

const REGISTRY: &str = "computer_workspaces.db";

/// Leaves the registry's own file as `main`, or none, and no write-ahead log.
fn set_back(home: &TestHome, main: Option<&[u8]>) {
    for ending in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(home.path().join(format!("{REGISTRY}{ending}")));
    }
    main.inspect(|main| home.write(REGISTRY, main));
}

/// A stopped home with a workspace at revision 3, and the registry as it was at revision 1.
fn used() -> (TestHome, String, Vec<u8>) {
    let home = home();
    let (mut server, mut ann) = (home.serve(), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.md", "one");
    server.terminate();
    let older = fs::read(home.path().join(REGISTRY)).unwrap();
    server.restart();
    let mut ann = home.stdio("ann");
    ann.ok("computer_session_start", json!({"workspace": id}));
    write(&mut ann, &id, "a.md", "two");
    write(&mut ann, &id, "b.md", "bee");
    server.kill();
    (home, id, older)
}

#[track_caller]
fn assert_reported(home: &TestHome, id: &str, lost: &str) {
    let report = home.cli(&["doctor", "--json"]).exits(1).json();
    let findings = report["rows"][0]["findings"].as_array().unwrap();
    assert!(findings.iter().any(|it| it["code"] == lost && it["workspace_ids"] == json!([id])), "{report}");
    home.cli(&["ops", "computer-workspaces", "list"]).exits(0).says(&format!("lost track of {id}"));
    let row = home.cli(&["ops", "computer-workspaces", "list", "--json"]).json()["workspaces"][0].take();
    let shown = ["workspace_id", "state", "lost", "owner", "files_used"].map(|name| row[name].clone());
    assert_eq!(json!(shown), json!([id, "ownerless", lost, "ann", 2]));
}

/// Has an Admin give the workspace back, and returns its history.
fn recover(home: &TestHome, id: &str) -> Value {
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    assert!(ada.page("/workspaces").contains("Needs recovery"));
    assert!(ada.get(&format!("/workspaces/{id}")).text().contains("has lost track of this workspace"));
    assert!(ann.call("computer_session_start", json!({"workspace": id})).is_error);

    let reassign = || home.cli(&["ops", "computer-workspaces", "reassign", id, "--owner", "ann"]);
    reassign().exits(3);
    let card = ada.ok("approvals.list", json!({}))["approvals"][0]["id"].take();
    ada.ok("approvals.decide", json!({"id": card, "approve": true}));
    reassign().exits(0);

    assert_eq!(ann.ok("computer_session_start", json!({"workspace": id}))["data_revision"], 4);
    assert_eq!([read(&mut ann, id, "a.md"), read(&mut ann, id, "b.md")], ["two", "bee"]);
    ann.refused("computer_workspace_restore", json!({"workspace_id": id, "revision": 2}), "history_gone");
    write(&mut ann, id, "a.md", "three");
    assert!(!home.cli(&["doctor"]).stdout.contains(id));
    ann.ok("computer_workspace_history", json!({"workspace_id": id, "path": "a.md"}))["changes"].take()
}

/// In the home itself, and in one that is restored from its backup.
fn survives(home: &TestHome, id: &str, lost: &str) -> Value {
    assert_reported(home, id, lost);
    // Neither maintenance nor a gateway's start may change that.
    let upkeep = home.embed().gateway.upkeep.reconcile();
    assert_eq!(upkeep.is_ok(), home.path().join(REGISTRY).exists());
    let (archive, copy) = (home.beside("backups").join("home.tar.gz"), TestHome::empty());
    home.cli(&["backup", archive.to_str().unwrap()]).exits(0).says("1 workspace");
    copy.cli(&["restore", archive.to_str().unwrap()]).exits(0);
    assert_reported(&copy, id, lost);
    recover(&copy, id);
    recover(home, id)
}

#[test]
fn a_workspace_that_was_only_in_the_lost_log_is_reported_backed_up_and_given_back() {
    let (home, id, _) = used();
    set_back(&home, None);
    // All that is left of a registry whose log was never copied in.
    rusqlite::Connection::open(home.path().join(REGISTRY))
        .unwrap()
        .pragma_update(None, "journal_mode", "WAL")
        .unwrap();
    let changes = survives(&home, &id, "unregistered");
    assert_eq!((&changes[1]["kind"], &changes[1]["restorable_file"]), (&json!("recovery"), &json!([4])));
}

#[test]
fn so_is_every_workspace_of_a_registry_that_is_gone() {
    let (home, id, _) = used();
    set_back(&home, None);
    survives(&home, &id, "unregistered");
}

#[test]
fn and_one_that_is_ahead_of_an_older_registry_keeps_the_history_that_this_has() {
    let (home, id, older) = used();
    set_back(&home, Some(&older));
    let changes = survives(&home, &id, "ahead");
    assert_eq!((&changes[2]["revision"], &changes[2]["restorable_file"]), (&json!(1), &json!([1])));
}

#[test]
fn maintenance_neither_erases_nor_undoes_by_a_registry_that_is_behind() {
    let cut_off = "UPDATE workspaces SET unsettled = 1;
                   INSERT INTO changes SELECT id, 2, 'b.md', 'write', 'ann', 0, 3, '', NULL FROM workspaces";
    let creating = "UPDATE workspaces SET state = 'creating', data_revision = 0";
    for (damage, has_mark) in [(cut_off, true), (creating, true), (creating, false)] {
        let (home, id, older) = used();
        set_back(&home, Some(&older));
        rusqlite::Connection::open(home.path().join(REGISTRY)).unwrap().execute_batch(damage).unwrap();
        if !has_mark {
            fs::remove_file(home.path().join(format!("computer_workspaces/{id}/revision"))).unwrap();
        }
        home.embed().gateway.upkeep.reconcile().unwrap();
        assert_reported(&home, &id, "ahead");
    }
}

#[test]
fn a_folder_that_the_registry_does_not_know_can_be_looked_into_and_deleted() {
    let (home, id) = (used().0, format!("ws-{:032}", 7));
    home.write(&format!("computer_workspaces/{id}/data/stray.md"), "text");
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    assert!(ada.page(&format!("/workspaces/{id}")).contains("stray.md"));
    let roll_back = ada.call("computer_workspaces.restore", json!({"workspace_id": id, "revision": 0}));
    assert_eq!(roll_back.json()["code"], "wrong_state");
    ada.viewer().refused("computer_workspaces.delete", json!({"workspace_id": id}), 403, "forbidden");
    ada.ok("computer_workspaces.delete", json!({"workspace_id": id}));
    assert!(!home.path().join("computer_workspaces").join(&id).exists());
}

#[test]
fn the_log_holds_nothing_of_its_own_after_a_pause_or_a_shutdown() {
    let home = home();
    let (mut server, mut ann) = (home.serve(), home.stdio("ann"));
    let id = ann.new_workspace();
    let revision_without_the_log = || {
        let copy = home.beside("copies").join("registry");
        fs::copy(home.path().join(REGISTRY), &copy).unwrap();
        let query = "SELECT data_revision FROM workspaces";
        rusqlite::Connection::open(copy).unwrap().query_row(query, [], |row| row.get::<_, i64>(0)).ok()
    };
    write(&mut ann, &id, "a.md", "one");
    wait_until("a checkpoint", || revision_without_the_log() == Some(1));
    write(&mut ann, &id, "a.md", "two");
    // Another process's connection keeps SQLite from doing this by itself.
    let other = home.embed();
    other.gateway.workspaces.check_registry().unwrap();
    server.terminate();
    assert_eq!(fs::metadata(home.path().join(format!("{REGISTRY}-wal"))).unwrap().len(), 0);
    assert_eq!(revision_without_the_log(), Some(2));
}

#[test]
fn the_history_page_offers_only_versions_that_exist_and_shows_the_hosts_changes() {
    let home = home();
    home.edit("config.toml", "enabled = true", "enabled = true\nmax_bytes = 1048576");
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    (1..=30).for_each(|n| write(&mut ann, &id, "a.md", &format!("{n:048000}")));
    home.write(&format!("computer_workspaces/{id}/data/a.md"), "human");
    let page = |revision| ada.page(&format!("/workspaces/{id}/history?revision={revision}&file=a.md"));

    let newest = page(31);
    for text in ["changed on the host", "Restore file to #30", "Restore workspace to #30"] {
        assert!(newest.contains(text), "{text}");
    }
    assert!(newest.contains(r#"name="expected_revision" value="31""#));
    let dropped = page(3);
    assert!(dropped.contains("text no longer kept") && !dropped.contains("Restore file to"));
    assert!(!dropped.contains("Restore workspace to"));
}
