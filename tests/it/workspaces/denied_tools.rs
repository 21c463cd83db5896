//! A tool in `denied_tools` takes its effect with it, and the tools that need that effect are not listed.

use serde_json::{Value, json};

use super::{Desk, tool};
use crate::support::TestHome;

fn calls() -> [(&'static str, Value); 9] {
    [
        ("list", json!({})),
        ("read", json!({"path": "a.md"})),
        ("write", json!({"path": "b.md", "content": "x"})),
        ("edit", json!({"path": "a.md", "old_string": "salary", "new_string": "wage"})),
        ("move", json!({"from": "c.md", "to": "d.md"})),
        ("remove", json!({"path": "e.md"})),
        ("search", json!({"query": "salary"})),
        ("history", json!({"path": "a.md"})),
        ("restore", json!({"revision": 1, "path": "a.md"})),
    ]
}

#[test]
fn denying_a_workspace_tool_refuses_and_hides_the_others_with_its_effect() {
    for (denied, gone) in [
        ("write", &["write", "edit", "move", "remove", "restore"][..]),
        ("read", &["read", "edit", "move", "search", "history"]),
        ("remove", &["move", "remove"]),
        ("list", &["list", "search"]),
        ("edit", &["edit"]),
    ] {
        let mut desk = Desk::new();
        for (path, text) in [("a.md", "old"), ("a.md", "salary"), ("c.md", "x"), ("e.md", "x")] {
            desk.write(path, text);
        }
        let list = format!("[capabilities]\ndenied_tools = ['{}']\n", tool(denied));
        desk.home.edit("agents/ann/agent.toml", "[capabilities]\n", &list);
        let listed = desk.ann.tools();
        for (verb, arguments) in calls() {
            let expected = if gone.contains(&verb) { ("tool_denied", false) } else { ("", true) };
            let outcome = desk.call(verb, arguments);
            assert_eq!((outcome.code(), listed.contains(&tool(verb))), expected, "{verb} without {denied}");
        }
        if ["read", "list"].contains(&denied) {
            desk.refused("history", json!({}), "tool_denied");
        } else if denied == "remove" {
            desk.refused("restore", json!({"revision": 1}), "tool_denied");
        }
    }
}

#[test]
fn denying_the_shells_read_or_write_denies_its_edit() {
    for (denied, left) in [
        ("read", &["write", "permission", "checkpoint_list", "checkpoint_restore"][..]),
        ("write", &["read", "permission", "checkpoint_list"]),
    ] {
        let home = TestHome::new();
        let file = home.beside("project").join("a.txt");
        std::fs::write(&file, "old").unwrap();
        let root = file.parent().unwrap();
        let agent = format!(
            "[capabilities]\nshell = true\ndenied_tools = ['{denied}']\nshell_config.roots = [{root:?}]"
        );
        let home = home.with_agent_toml("ann", &agent);
        let _server = home.serve();
        let mut ann = home.stdio("ann");
        ann.refused(
            "edit",
            json!({"file_path": file, "old_string": "old", "new_string": "new"}),
            "tool_denied",
        );
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "old");
        assert_eq!(ann.tools(), [&["bash", "job_output", "job_list", "job_kill"], left].concat());
    }
}

#[test]
fn denying_a_browser_tool_hides_those_that_would_stand_in_for_it() {
    let home = TestHome::new().with_employee("ann");
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let _server = home.serve();
    let all = home.stdio("ann").tools();
    for (denied, gone) in [
        ("navigate", &["click", "key", "navigate", "type", "upload"][..]),
        ("type", &["key", "type"]),
        ("page", &["page", "screenshot"]),
        ("screenshot", &["screenshot"]),
    ] {
        let agent = format!(
            "[capabilities]\ncomputer_use = true\ncomputer_use_config.workspace = true\ndenied_tools = ['computer_{denied}']"
        );
        home.write("agents/ann/agent.toml", agent);
        let listed = home.stdio("ann").tools();
        let mut missing: Vec<&str> =
            all.iter().filter(|tool| !listed.contains(tool)).map(|tool| &tool["computer_".len()..]).collect();
        missing.sort_unstable();
        assert_eq!(missing, gone);
    }
}
