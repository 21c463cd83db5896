//! A workspace belongs to the employee that created it, not to the name.

use std::fs;

use serde_json::{Value, json};

use super::{Desk, START, STOP, tool, with_id};
use crate::support::Client;

/// What a client is told when it tries every tool on `id`.
fn answers(client: &mut Client, id: &str) -> Vec<Value> {
    let calls = [
        ("list", json!({})),
        ("read", json!({"path": "a.md"})),
        ("write", json!({"path": "a.md", "content": "x"})),
        ("edit", json!({"path": "a.md", "old_string": "mine", "new_string": "x"})),
        ("move", json!({"from": "a.md", "to": "b.md"})),
        ("remove", json!({"path": "a.md"})),
        ("search", json!({"query": "mine"})),
        ("history", json!({})),
        ("restore", json!({"revision": 0})),
    ];
    let mut answers = vec![client.refused(START, json!({"workspace": id}), "not_found")];
    answers.extend(
        calls.map(|(verb, arguments)| client.refused(&tool(verb), with_id(id, arguments), "not_found")),
    );
    answers
}

#[track_caller]
fn assert_hidden(desk: &Desk, employee: &str) {
    let mut client = desk.home.stdio(employee);
    assert_eq!(answers(&mut client, &desk.id), answers(&mut client, &format!("ws-{:032}", 7)));
    assert!(!client.ok(&tool("list"), json!({})).to_string().contains(&desk.id));
    assert_eq!(fs::read_to_string(desk.data().join("a.md")).unwrap(), "mine");
}

fn with_a_note() -> Desk {
    let mut desk = Desk::with("max_per_agent = 1");
    desk.write("a.md", "mine");
    desk
}

#[test]
fn a_stranger_cannot_tell_a_workspace_from_none_even_with_its_credential() {
    let desk = with_a_note();
    desk.home.write(
        "agents/bob/state/computer_workspaces.json",
        desk.home.read("agents/ann/state/computer_workspaces.json"),
    );
    desk.home.stdio("bob").new_workspace();
    assert_hidden(&desk, "bob");
    desk.home.write("threat_level", "YELLOW");
    assert_hidden(&desk, "bob");
}

#[test]
fn a_recreated_employee_does_not_inherit_and_has_its_full_allowance() {
    let desk = with_a_note();
    let switches = desk.home.read("agents/ann/agent.toml");
    fs::remove_dir_all(desk.home.path().join("agents/ann")).unwrap();
    desk.home.write("agents/ann/agent.toml", switches);
    assert_hidden(&desk, "ann");
    desk.home.stdio("ann").new_workspace();
}

#[test]
fn only_a_newer_trash_entry_of_the_very_name_makes_a_workspace_ownerless() {
    let mut desk = with_a_note();
    desk.ann.ok(STOP, json!({}));
    for entry in ["ann_20010101000000", "ann_b_29990101000000", "an_29990101000000", "ann_soon"] {
        desk.home.write(&format!("agents/_trash/{entry}/agent.toml"), "");
    }
    assert_eq!(desk.read("a.md"), "mine");
    desk.home.write("agents/_trash/ann_29990101000000/agent.toml", "");
    assert_hidden(&desk, "ann");
}

#[test]
fn a_damaged_credential_file_is_reported_and_never_overwritten() {
    let mut desk = with_a_note();
    let file = "agents/ann/state/computer_workspaces.json";
    let whole = desk.home.read(file);
    desk.home.write(file, &whole[..30]);
    assert!(desk.refused("read", json!({"path": "a.md"}), "storage_failed").contains(file));
    desk.ann.refused(START, json!({"workspace": "new"}), "storage_failed");
    assert_eq!(desk.home.read(file), whole[..30]);
    desk.home.write(file, whole);
    assert_eq!(desk.read("a.md"), "mine");
}
