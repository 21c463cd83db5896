//! Results that are longer than a client shows, blank arguments, and edits of files that are not plain LF text.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Desk, START, column, tool, with_id};
use crate::support::{Client, fitting, read_in_parts};

fn client_named(desk: &Desk, name: &str) -> Client {
    let mut client = Client::stdio(&mut desk.home.command(&["mcp", "--agent", "ann"]));
    let info = json!({"name": name, "version": "1"});
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}),
    );
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    client
}

#[test]
fn a_long_file_comes_whole_except_to_a_client_that_would_cut_it() {
    let mut desk = Desk::new();
    let mut cutting = ["claude-code", "codex-mcp-client"].map(|name| client_named(&desk, name));
    for (text, count) in [
        ("a line of eleven\n".repeat(2824), 2),
        ("界".repeat(16_384), 2),
        ("\"".repeat(20_000), 3),
        ("x".repeat(39_000), 1),
    ] {
        desk.write("a.md", &text);
        assert_eq!(desk.read("a.md"), text);
        for client in &mut cutting {
            let parts = read_in_parts(client, &tool("read"), with_id(&desk.id, json!({"path": "a.md"})));
            assert!(parts.len() == count && parts.concat() == text, "{} parts", parts.len());
        }
    }
}

#[test]
fn lists_searches_and_history_come_in_pages_that_fit_and_miss_nothing() {
    let mut desk = Desk::new();
    let folder = ["a", "b", "c"].map(|name| name.repeat(250)).join("/");
    let paths: Vec<String> = (100..160).map(|n| format!("{folder}/{n}.md")).collect();
    paths.iter().for_each(|path| drop(desk.write(path, "hay\nhay \"界\"\nhay\n")));
    // Two revisions of 60 changes each, so that a page ends within one.
    desk.ok("restore", json!({"revision": 0}));
    desk.ok("restore", json!({"revision": 60}));

    let mut codex = client_named(&desk, "codex-mcp-client");
    for (verb, arguments, items, count) in [
        ("list", json!({}), "files", 60),
        ("search", json!({"query": "hay"}), "matches", 180),
        ("history", json!({}), "changes", 180),
    ] {
        let page_of = |result: Value| if verb == "list" { result["workspaces"][0].clone() } else { result };
        let mut all = with_id(&desk.id, arguments.clone());
        all["limit"] = json!(1000);
        let whole = page_of(desk.ann.ok(&tool(verb), all.clone()));
        assert_eq!(column(&whole[items], "path").len(), count);
        for (client, mut arguments) in [(&mut codex, all), (&mut desk.ann, with_id(&desk.id, arguments))] {
            let mut found = Vec::new();
            while found.is_empty() || !arguments["cursor"].is_null() {
                let page = page_of(fitting(client.call(&tool(verb), arguments.clone())));
                found.extend_from_slice(page[items].as_array().unwrap());
                arguments["cursor"] = page["next_cursor"].clone();
            }
            assert!(json!(found) == whole[items], "{verb}: {} of {count}", found.len());
        }
    }
}

#[test]
fn a_blank_argument_is_absent_unless_that_would_widen_a_change() {
    let mut desk = Desk::new();
    desk.write("a.md", "text");
    desk.ann.ok(&tool("list"), json!({"workspace_id": "", "prefix": "", "limit": "", "cursor": ""}));
    desk.ann.ok(START, json!({"workspace": desk.id, "width": "", "height": " "}));
    desk.ok("read", json!({"path": "a.md", "revision": "", "offset": "", "limit": ""}));
    desk.ok("history", json!({"path": "", "limit": ""}));
    desk.ok("search", json!({"query": "text", "regex": "", "case_sensitive": "", "limit": ""}));
    desk.refused("restore", json!({"revision": 0, "path": ""}), "invalid_path");
    for (verb, mut arguments) in [
        ("write", json!({"path": "a.md", "content": ""})),
        ("edit", json!({"path": "a.md", "old_string": "text", "new_string": ""})),
        ("move", json!({"from": "a.md", "to": "b.md"})),
        ("remove", json!({"path": "a.md"})),
        ("restore", json!({"revision": 0})),
    ] {
        arguments["expected_revision"] = json!("");
        desk.refused(verb, arguments, "invalid_arguments");
    }
    assert_eq!(desk.read("a.md"), "text");
}

#[test]
fn an_edit_keeps_crlf_and_leaves_utf16_alone() {
    let mut desk = Desk::new();
    desk.write("a.md", "a\r\nb\r\n");
    desk.ok("edit", json!({"path": "a.md", "old_string": "a\nb", "new_string": "a\nx\nb"}));
    assert_eq!(desk.read("a.md"), "a\r\nx\r\nb\r\n");

    let (file, bytes) = (desk.data().join("wide.ini"), b"p\0=\x001\0");
    fs::write(&file, bytes).unwrap();
    let edit = json!({"path": "wide.ini", "old_string": "1", "new_string": "80"});
    assert!(desk.refused("edit", edit, "not_text").contains("wide.ini"));
    assert_eq!(fs::read(file).unwrap(), bytes);
}

#[test]
fn an_edit_keeps_the_mode_that_the_host_gave_the_file() {
    let mut desk = Desk::new();
    desk.write("tools/run.sh", "one");
    let file = desk.data().join("tools/run.sh");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    desk.ok("edit", json!({"path": "tools/run.sh", "old_string": "one", "new_string": "two"}));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
}
