//! Churn pays for itself with its own past, and history offers only what it still has.

use serde_json::{Value, json};

use super::Desk;

const SMALL: &str = "max_bytes = 1048576";

/// 22 of these do not fit into history.
fn block(n: i64) -> String {
    format!("{n:048000}")
}

fn registry(desk: &Desk) -> rusqlite::Connection {
    rusqlite::Connection::open(desk.home.path().join("computer_workspaces.db")).unwrap()
}

fn history_bytes(desk: &Desk) -> i64 {
    let both = "SELECT history_bytes, (SELECT coalesce(sum(size), 0) FROM spans WHERE until NOTNULL) FROM workspaces";
    let (counted, kept): (i64, i64) =
        registry(desk).query_row(both, [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    assert_eq!(counted, kept);
    counted
}

/// Revision 2 has two good files as large as any scratch file. One is then ruined, and one removed.
fn after_an_accident() -> Desk {
    let mut desk = Desk::with(SMALL);
    desk.write("ruined.md", &block(-1));
    desk.write("removed.md", &block(-2));
    desk.ok("remove", json!({"path": "removed.md"}));
    desk.write("ruined.md", "oops");
    desk
}

#[track_caller]
fn assert_undoable(desk: &mut Desk) {
    assert!((900_000..=1_048_576).contains(&history_bytes(desk)));
    desk.ok("restore", json!({"revision": 2}));
    assert!([desk.read("ruined.md"), desk.read("removed.md")] == [block(-1), block(-2)]);
}

#[test]
fn overwriting_a_scratch_file_costs_no_other_file_its_past() {
    let mut desk = after_an_accident();
    (0..60).for_each(|n| drop(desk.write("scratch.txt", &block(n))));
    assert!(desk.read_at("scratch.txt", 63) == block(58));
    assert_undoable(&mut desk);
}

#[test]
fn nor_does_churn_over_many_short_lived_names() {
    let mut desk = after_an_accident();
    for n in 0..60 {
        desk.write(&format!("tmp/{n}"), &block(n));
        desk.ok("remove", json!({"path": format!("tmp/{n}")}));
    }
    assert!(desk.read_at("tmp/59", 123) == block(59));
    assert_undoable(&mut desk);
}

#[test]
fn nor_does_the_count_of_revisions() {
    let mut desk = after_an_accident();
    desk.write("scratch.txt", "0");
    // The next revision is one at which old changes are forgotten.
    registry(&desk).execute("UPDATE workspaces SET data_revision = 104095", []).unwrap();
    desk.write("scratch.txt", "1");

    let changes = desk.ok("history", json!({"path": "ruined.md"}))["changes"].take();
    assert_eq!((changes.as_array().unwrap().len(), &changes[0]["restorable_file"]), (1, &json!([3, 4])));
    assert_eq!(changes[0]["restorable_workspace"], json!([]));
    desk.refused("restore", json!({"revision": 3}), "history_gone");
    desk.refused("read", json!({"path": "removed.md", "revision": 1}), "history_gone");
    desk.ok("restore", json!({"path": "ruined.md", "revision": 3}));
    assert!(desk.read("ruined.md") == block(-1));
}

#[test]
fn identical_writes_count_as_revisions_and_use_no_history() {
    let mut desk = Desk::with(SMALL);
    desk.write("a.md", "good");
    let written: Vec<Value> = (0..30).map(|_| desk.write("a.md", &block(0))).collect();
    assert_eq!((&written[29]["data_revision"], &written[29]["sha256"]), (&json!(31), &written[0]["sha256"]));
    assert_eq!(history_bytes(&desk), 4);
    assert_eq!(desk.ok("history", json!({}))["changes"].as_array().unwrap().len(), 2);
    assert!(desk.read_at("a.md", 1) == "good" && desk.read_at("a.md", 17) == block(0));
}

#[test]
fn the_history_offers_exactly_the_versions_and_roll_backs_that_exist() {
    let mut desk = after_an_accident();
    (0..26).for_each(|n| drop(desk.write("scratch.txt", &block(n))));
    let changes = desk.ok("history", json!({}))["changes"].take();
    let mut withheld = 0;
    for change in changes.as_array().unwrap() {
        let (path, after) = (&change["path"], change["revision"].as_i64().unwrap());
        for revision in [after - 1, after] {
            let offers = |what: &str| change[what].as_array().unwrap().contains(&json!(revision));
            let read = desk.call("read", json!({"path": path, "revision": revision}));
            assert_eq!(offers("restorable_file"), !read.is_error, "{change}");
            let then = |path| json!({"path": path, "revision": revision});
            let gone = ["ruined.md", "removed.md", "scratch.txt"]
                .iter()
                .any(|path| desk.call("read", then(path)).code() == "history_gone");
            assert_eq!(offers("restorable_workspace"), !gone, "{change}");
            withheld += usize::from(gone);
        }
    }
    assert!(withheld > 0);
}
