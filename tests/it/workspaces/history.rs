//! History, restore, purge, and what deleting erases.

use cedarchest::internals::{Code, Operator, Order, Role, Version, sha256_hex};
use serde_json::json;

use super::rig::{Rig, admin};
use super::{Desk, column, files_holding};
use crate::support::{caller, unfence};

#[test]
pub(super) fn every_revision_can_be_read_and_the_whole_workspace_brought_back() {
    let mut desk = Desk::new();
    desk.write("a.md", "one");
    desk.write("b", "bee");
    desk.ok("edit", json!({"path": "a.md", "old_string": "one", "new_string": "two"}));
    desk.ok("move", json!({"from": "b", "to": "b/c"}));
    desk.ok("remove", json!({"path": "a.md"}));

    let changes = desk.ok("history", json!({}))["changes"].take();
    assert_eq!(column(&changes, "revision"), ["5", "4", "4", "3", "2", "1"]);
    assert_eq!(column(&changes, "kind"), ["remove", "move", "move", "edit", "write", "write"]);
    assert_eq!(column(&desk.ok("history", json!({"path": "a.md"}))["changes"], "revision"), ["5", "3", "1"]);
    for (revision, text) in [(1, "one"), (2, "one"), (4, "two")] {
        assert_eq!(unfence(&desk.ok("read", json!({"path": "a.md", "revision": revision}))["content"]), text);
    }
    desk.refused("read", json!({"path": "a.md", "revision": 0}), "not_found");
    let too_late = desk.refused("restore", json!({"path": "a.md", "revision": 5}), "not_found");
    assert!(too_late.contains("restore the revision before"), "{too_late}");
    desk.refused("restore", json!({"revision": 6}), "invalid_arguments");
    desk.refused("restore", json!({"revision": 2, "expected_revision": 4}), "revision_conflict");

    assert_eq!(desk.ok("restore", json!({"revision": 2}))["data_revision"], 6);
    assert_eq!(
        (desk.paths(), desk.read("a.md"), desk.read("b")),
        (vec!["a.md".into(), "b".into()], "one".into(), "bee".into())
    );
    desk.ok("restore", json!({"revision": 3, "path": "a.md"}));
    assert_eq!(desk.read("a.md"), "two");
    desk.ok("restore", json!({"revision": 5}));
    assert_eq!(desk.paths(), ["b/c"]);
    assert_eq!(desk.ok("restore", json!({"revision": 8}))["data_revision"], 9);
}

#[test]
pub(super) fn history_pages_can_end_inside_a_revision() {
    let mut desk = Desk::new();
    ["a", "b", "c"].iter().for_each(|path| drop(desk.write(path, "x")));
    desk.ok("restore", json!({"revision": 0}));
    let (mut seen, mut cursor) = (String::new(), json!(null));
    for _ in 0..6 {
        let page = desk.ok("history", json!({"limit": 1, "cursor": cursor}));
        seen += &column(&page["changes"], "path").concat();
        cursor = page["next_cursor"].clone();
    }
    assert_eq!((seen.as_str(), cursor), ("cbacba", json!(null)));
}

#[test]
pub(super) fn a_files_history_keeps_max_bytes_oldest_out_first_and_says_when_a_version_is_gone() {
    let mut desk = Desk::with("max_bytes = 1048576");
    (1..=35).for_each(|n| drop(desk.write("a.md", &format!("{n:032768}"))));
    assert!(
        desk.refused("read", json!({"path": "a.md", "revision": 2}), "history_gone")
            .contains("no longer kept")
    );
    desk.refused("restore", json!({"revision": 2}), "history_gone");
    assert_eq!(
        unfence(&desk.ok("read", json!({"path": "a.md", "revision": 3}))["content"]),
        format!("{:032768}", 3)
    );
    assert_eq!(desk.list()["data_revision"], 35);
}

#[test]
fn a_purge_erases_a_paths_past_from_every_file_and_only_an_admin_can() {
    let rig = Rig::new();
    let id = rig.start_new();
    for (path, text) in
        [("key.md", "plum-4471"), ("key.md", "gone"), ("other.md", "old"), ("other.md", "new")]
    {
        rig.write(&id, path, text).unwrap();
    }
    assert_ne!(files_holding(&rig.home, "plum-4471").len(), 0);
    let viewer = Operator::dashboard("vi", Role::Viewer);
    assert_eq!(
        rig.gateway.workspaces.purge_history(&viewer, &id, "key.md").unwrap_err().code,
        Code::Forbidden
    );

    assert_eq!(rig.gateway.workspaces.purge_history(&admin(), &id, "key.md"), Ok(1));

    assert_eq!(files_holding(&rig.home, "plum-4471"), [""; 0]);
    assert_eq!(files_holding(&rig.home, &sha256_hex("plum-4471")), [""; 0]);
    let at =
        |path: &str, revision| rig.gateway.workspaces.inspect_file(&viewer, &id, path, revision).unwrap();
    assert_eq!(
        [at("key.md", Some(1)), at("key.md", None), at("other.md", Some(3))],
        [Version::Gone, Version::Text("gone".into()), Version::Text("old".into())]
    );
}

#[test]
pub(super) fn a_purged_file_does_not_keep_the_others_from_being_restored() {
    let rig = Rig::new();
    let id = rig.start_new();
    for (path, text) in [("key.md", "plum-4471"), ("a.md", "good"), ("a.md", "ruined"), ("key.md", "gone")] {
        rig.write(&id, path, text).unwrap();
    }
    rig.gateway.workspaces.purge_history(&admin(), &id, "key.md").unwrap();
    let arguments = serde_json::from_value(json!({"workspace_id": id, "revision": 2})).unwrap();
    let restored = rig
        .gateway
        .workspaces
        .restore_files(&caller("ann", "computer_workspace_restore"), arguments)
        .unwrap();
    assert_eq!(json!(restored)["files_purged"], 1);
    assert_eq!(rig.contents(&id), [("a.md".into(), "good".into()), ("key.md".into(), "gone".into())]);
}

#[test]
pub(super) fn deleting_a_workspace_erases_its_files_and_history_from_the_database_too() {
    let rig = Rig::new();
    let id = rig.start_new();
    (0..3).for_each(|n| drop(rig.write(&id, "a.md", &format!("plum-4471 {n}").repeat(2000)).unwrap()));
    rig.order(&id, Order::Delete).unwrap();
    assert_eq!(files_holding(&rig.home, "plum-4471"), [""; 0]);
    assert_eq!(rig.gateway.workspaces.registered().unwrap().len(), 0);
}
