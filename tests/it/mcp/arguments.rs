//! Arguments as models really send them.

use serde_json::json;

use super::{LIST, Office, READ, WRITE, assert_says, note, raw_call};
use crate::support::unfence;

#[test]
fn numbers_and_booleans_may_be_strings_and_null_is_absent() {
    let office = Office::open();
    let [mut ann, _] = office.both();
    let id = ann.new_workspace();
    let write = |revision| json!({"workspace_id": id, "path": "note.md", "content": "x x", "expected_revision": revision});
    for (revision, next) in [(json!("0"), 1), (json!(1.0), 2), (json!(null), 3), (json!(" 3 "), 4)] {
        assert_eq!(ann.ok(WRITE, write(revision))["data_revision"], next);
    }
    ann.refused(WRITE, write(json!("3")), "revision_conflict");
    for wrong in [json!("abc"), json!(""), json!(-1), json!(4.5), json!(1e300), json!(true), json!([4])] {
        assert_says(
            &ann.refused(WRITE, write(wrong), "invalid_arguments"),
            "`expected_revision` must be a whole number",
        );
    }
    let edit = |all| json!({"workspace_id": id, "path": "note.md", "old_string": "x", "new_string": "y", "replace_all": all});
    ann.refused("computer_workspace_edit", edit("false"), "ambiguous_match");
    ann.refused("computer_workspace_edit", edit("yes"), "invalid_arguments");
    assert_eq!(ann.ok("computer_workspace_edit", edit("True"))["data_revision"], 5);
}

#[test]
fn arguments_may_be_left_out_or_null() {
    let office = Office::open();
    for mut ann in office.both() {
        for params in [json!({"name": LIST}), json!({"name": LIST, "arguments": null})] {
            let id = ann.ask("tools/call", params);
            assert_eq!(ann.answer(id).value["workspaces"], json!([]));
        }
        ann.ok(LIST, json!({"limit": null, "prefix": null}));
    }
}

#[test]
fn whatever_else_is_wrong_is_named_in_a_result() {
    let office = Office::open();
    for mut ann in office.both() {
        let id = format!("ws-{}", "0".repeat(32));
        for (arguments, names) in [
            (json!({"workspace_id": id, "file": "a.md", "content": ""}), r#"Unknown argument "file""#),
            (json!({"workspace_id": id, "path": "a.md", "content": "", "employee": "bob"}), r#""employee""#),
            (json!({"workspace_id": id, "path": "a.md"}), "`content` is missing"),
            (
                json!({"workspace_id": id, "path": "a.md", "content": {"a": 1}}),
                "must be a string, not an object",
            ),
            (json!({"workspace_id": "new", "path": "a.md", "content": ""}), "not a workspace id"),
            (json!("{}"), "must be a JSON object"),
            (json!([1]), "(workspace_id, path, content, expected_revision?)"),
        ] {
            let refusal = ann.refused(WRITE, arguments, "invalid_arguments");
            assert_says(&refusal, names);
            assert_eq!(refusal["policies"], json!([]));
        }
        ann.send_bytes(raw_call(900, WRITE, r#"{"content": "half of a pair: \ud83d"}"#));
        assert_eq!(ann.answer(900).code(), "invalid_arguments");
    }
}

#[test]
fn the_cap_on_arguments_is_measured_as_compact_json_however_they_were_escaped() {
    let office = Office::open();
    let [mut ann, _] = office.both();
    let id = ann.new_workspace();
    let room = 65_536 - note(&id, "").to_string().len();
    let fits = "\"".repeat(room / 2) + &"a".repeat(room % 2);
    ann.ok(WRITE, note(&id, &fits));
    assert_says(&ann.refused(WRITE, note(&id, &format!("{fits}a")), "too_large"), "65537 bytes");

    // 96 KiB on the wire, as clients that escape everything send it, and 48 KiB of text.
    let escaped = note(&id, "TEXT").to_string().replace("TEXT", &"\\u754c".repeat(16_384));
    ann.send_bytes(raw_call(900, WRITE, &escaped));
    assert_eq!(ann.answer(900).code(), "");
    let read = ann.ok(READ, json!({"workspace_id": id, "path": "note.md"}));
    assert_eq!(unfence(&read["content"]), "界".repeat(16_384));
}
