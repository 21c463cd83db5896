//! Two clients of one employee, and its one computer session.

use serde_json::json;

use super::{Office, START, WRITE, assert_says, note};
use crate::support::{Client, wait_until};

const STOP: &str = "computer_session_stop";

fn opened_in(office: &Office, folder: &str) -> Client {
    let mut bridge = office.home.command(&["mcp", "--agent", "ann"]);
    Client::stdio(bridge.current_dir(office.home.beside(folder))).initialized()
}

#[test]
fn the_second_is_told_who_uses_the_session_and_the_first_who_stopped_it() {
    let office = Office::open();
    let (mut first, mut second) = (opened_in(&office, "shop"), opened_in(&office, "blog"));
    let id = first.new_workspace();
    assert_says(&first.refused(START, json!({"workspace": "new"}), "session_active"), STOP);
    for arguments in [json!({}), json!({"workspace": "new"})] {
        let refusal = second.refused(START, arguments, "session_active");
        ["\"tests\"", "shop", &id].into_iter().for_each(|part| assert_says(&refusal, part));
        assert!(!refusal.to_string().contains(STOP), "{refusal}");
    }
    assert!(second.ok(START, json!({"workspace": id}))["note"].as_str().unwrap().contains("shop"));
    second.ok(STOP, json!({}));
    assert_says(&first.refused(WRITE, note(&id, "late"), "no_session"), "blog");

    first.ok(START, json!({}));
    drop(first);
    wait_until("its leaving to show", || {
        second.call(START, json!({})).value.to_string().contains("has disconnected")
    });
}

#[test]
fn a_workspace_attaches_to_a_running_session_in_place() {
    let office = Office::open();
    let [mut first, mut second] = office.both();
    let mut workspace = json!("new");
    for revision in [1, 2] {
        let session = first.ok(START, json!({}))["session_id"].take();
        let attached = second.ok(START, json!({"workspace": workspace}));
        assert_eq!((&attached["session_id"], &attached["state"]), (&session, &json!("ready")));
        workspace = attached["workspace_id"].clone();
        let text = note(workspace.as_str().unwrap(), &revision.to_string());
        assert_eq!(first.ok(WRITE, text)["data_revision"], revision);
        second.refused(START, json!({"workspace": "new"}), "session_active");
        first.ok(STOP, json!({}));
    }

    let mut bob = office.home.stdio("bob");
    bob.ok(START, json!({}));
    bob.refused(START, json!({"workspace": workspace}), "not_found");
    bob.ok(STOP, json!({}));
}
