//! What workspaces are called.

use serde_json::json;

use super::{Desk, START, STOP, column, tool};

#[test]
fn a_new_workspace_keeps_its_name() {
    let mut desk = Desk::new();
    desk.ann.ok(STOP, json!({}));
    assert_eq!(
        desk.ann.ok(START, json!({"workspace": "new", "name": " Cafe\u{301} <b>報告 "}))["name"],
        "Café <b>報告"
    );
    desk.server.restart();
    assert_eq!(
        column(&desk.ann.ok(&tool("list"), json!({}))["workspaces"], "name"),
        ["null", "Café <b>報告"]
    );
}

#[test]
fn a_name_that_cannot_be_given_is_refused_with_the_cause() {
    let mut desk = Desk::new();
    desk.ann.ok(STOP, json!({}));
    let long = "界".repeat(81);
    for (workspace, name, cause) in [
        ("new", "a\nb", "U+000A"),
        ("new", "a\u{202E}b", "U+202E"),
        ("new", &long, "81"),
        (&desk.id, "x", "\"new\""),
    ] {
        let refusal =
            desk.ann.refused(START, json!({"workspace": workspace, "name": name}), "invalid_arguments");
        assert!(refusal["message"].as_str().unwrap().contains(cause), "{refusal}");
    }
}
