//! Edit, move, remove, search and reading by lines.

use serde_json::json;

use super::{Desk, column, files_below, tool, with_id};
use crate::support::unfence;

#[test]
pub(super) fn an_edit_changes_only_its_match_and_a_failed_one_nothing() {
    let mut desk = Desk::new();
    for bom in ["", "\u{FEFF}"] {
        desk.write("a.md", &format!("{bom}a\r\nb\nc\rd"));
        desk.ok("edit", json!({"path": "a.md", "old_string": "b", "new_string": "$$1 $&"}));
        assert_eq!(desk.read("a.md"), format!("{bom}a\r\n$$1 $&\nc\rd"));
    }
    desk.write("x.md", "x\r\nx");
    let edit = |old: &str| json!({"path": "x.md", "old_string": old, "new_string": "y"});
    assert!(desk.refused("edit", edit("x"), "ambiguous_match").contains("2 times"));
    assert!(desk.refused("edit", edit("x\nX"), "no_match").contains("letter case"));
    desk.refused("edit", edit(""), "invalid_arguments");
    assert_eq!((desk.read("x.md"), &desk.list()["data_revision"]), ("x\r\nx".to_owned(), &json!(5)));
}

#[test]
pub(super) fn two_clients_editing_one_file_lose_nothing() {
    let mut desk = Desk::new();
    let lines = |word: &str| (0..400).map(|n| format!("{word} {n};\n")).collect::<String>();
    desk.write("shared.md", &lines("todo"));
    std::thread::scope(|scope| {
        for first in [0, 1] {
            let (home, id) = (&desk.home, &desk.id);
            scope.spawn(move || {
                let mut client = home.stdio("ann");
                for n in (first..400).step_by(2) {
                    let edit = json!({"path": "shared.md", "old_string": format!("todo {n};"), "new_string": format!("done {n};")});
                    client.ok(&tool("edit"), with_id(id, edit));
                }
            });
        }
    });
    assert_eq!(desk.read("shared.md"), lines("done"));
}

#[test]
fn a_move_never_overwrites_and_leaves_no_empty_folder() {
    let mut desk = Desk::new();
    desk.write("x/y/a", "A");
    desk.write("b", "B");
    for (from, to, code) in [
        ("x/y/a", "b", "path_conflict"),
        ("x/y/a", "B", "path_conflict"),
        ("b", "b", "path_conflict"),
        ("x", "z", "path_conflict"),
        ("c", "d", "not_found"),
    ] {
        desk.refused("move", json!({"from": from, "to": to}), code);
    }
    assert_eq!((desk.read("x/y/a"), desk.read("b")), ("A".into(), "B".into()));
    desk.write("x/stays", "");
    desk.refused("move", json!({"from": "x/y/a", "to": "x"}), "path_conflict");
    desk.ok("remove", json!({"path": "x/stays"}));

    for (from, to) in [("b", "B"), ("B", "B/inner"), ("x/y/a", "x")] {
        desk.ok("move", json!({"from": from, "to": to}));
    }
    assert_eq!((desk.paths(), desk.read("x")), (vec!["B/inner".into(), "x".into()], "A".into()));
    desk.ok("remove", json!({"path": "B/inner"}));
    assert_eq!((files_below(&desk.data()).len(), desk.data().join("B").exists()), (1, false));
}

#[test]
pub(super) fn search_finds_any_script_and_is_bounded_and_fenced() {
    let mut desk = Desk::new();
    desk.write("a/one.md", "first\n第三季的預算\nCafe\u{301} (open)\n");
    desk.write("b/two.md", &"café 界\n".repeat(100));

    let found = desk.ok("search", json!({"query": "季的預算"}));
    assert_eq!(
        (&found["matches"], &found["truncated"]),
        (&json!([{"path": "a/one.md", "line": 2}]), &json!(false))
    );
    assert_eq!(unfence(&found["content"]), "a/one.md:2: 第三季的預算");
    let found = desk.ok("search", json!({"query": "CAFÉ", "limit": 3}));
    assert_eq!(
        (column(&found["matches"], "line"), &found["truncated"]),
        (vec!["3".into(), "1".into(), "2".into()], &json!(true))
    );
    assert_eq!(column(&desk.ok("search", json!({"query": "é (", "prefix": "a/"}))["matches"], "line"), ["3"]);
    assert_eq!(
        column(&desk.ok("search", json!({"query": "^f(i+)+rst$", "regex": true}))["matches"], "line"),
        ["1"]
    );
    for query in ["(", r"(a)\1", "(a{1000}){1000}", "", "a\nb"] {
        desk.refused("search", json!({"query": query, "regex": true}), "invalid_arguments");
    }
}

#[test]
pub(super) fn a_range_of_lines_is_read_with_the_whole_files_hash() {
    let mut desk = Desk::new();
    let written = desk.write("a.md", "一\n界\r\n三\n四");
    let read = desk.ok("read", json!({"path": "a.md", "offset": 2, "limit": 2}));
    assert_eq!(
        (unfence(&read["content"]), &read["total_lines"], &read["sha256"]),
        ("界\r\n三\n", &json!(4), &written["sha256"])
    );
    assert_eq!(desk.call("read", json!({"path": "a.md", "offset": 5})).code(), "invalid_arguments");
}
