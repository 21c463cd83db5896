//! The config section, the employee's switches, the tool lists and the threat level.

use serde_json::json;

use super::{Desk, START, STOP, tool};
use crate::support::wait_until;

#[test]
fn with_a_switch_off_the_session_ends_at_its_next_operation_and_the_owner_still_reads() {
    for (file, on) in [("config.toml", "enabled = true"), ("agents/ann/agent.toml", "workspace = true")] {
        let mut desk = Desk::new();
        desk.write("a.md", "kept");
        desk.home.edit(file, on, &on.replace("true", "false"));

        desk.refused("write", json!({"path": "a.md", "content": "x"}), "disabled");
        assert_eq!((desk.read("a.md"), &desk.list()["leased"]), ("kept".to_owned(), &json!(false)));
        desk.ann.refused(START, json!({"workspace": "new"}), "disabled");
        desk.ann.refused(START, json!({"workspace": desk.id}), "disabled");
        let tools = desk.ann.tools();
        assert!(tools.contains(&tool("read")) && !tools.contains(&tool("write")), "{tools:?}");

        desk.home.edit(file, &on.replace("true", "false"), on);
        assert!(
            desk.refused("write", json!({"path": "a.md", "content": "x"}), "no_session")
                .contains("Workspaces are off")
        );
        desk.attach();
        desk.write("a.md", "again");
    }
}

#[test]
fn an_invalid_section_means_off_and_the_message_names_the_key() {
    let mut desk = Desk::new();
    desk.write("a.md", "kept");
    desk.ann.ok(STOP, json!({}));
    let valid = desk.home.read("config.toml");
    for line in [
        "max_per_agent = 0",
        "max_per_agent = 21",
        "max_bytes = 1048575",
        "max_bytes = 1073741825",
        "max_files = 10001",
        "max_files = \"10\"",
        "retention_days = 3651",
        "retention_days = 1.5",
        "min_free_bytes = -1",
        "admin_approval_minutes = 0",
        "max_file = 10",
        "extra = {}",
        "max_files = ten",
    ] {
        desk.home.write("config.toml", format!("{valid}{line}\n"));
        let refusal = desk.ann.refused(START, json!({"workspace": desk.id}), "disabled");
        assert!(
            refusal["message"].as_str().unwrap().contains(line.split(' ').next().unwrap()),
            "{line}: {refusal}"
        );
        assert_eq!((desk.read("a.md"), &desk.list()["quota"]), ("kept".to_owned(), &json!(null)));
    }
    desk.home.write("config.toml", valid);
    assert_eq!(desk.attach()["quota"], json!({"max_bytes": 64 << 20, "max_files": 1000}));
}

#[test]
fn a_misspelt_list_turns_the_employee_off_instead_of_allowing_more() {
    let mut desk = Desk::new();
    desk.home.edit(
        "agents/ann/agent.toml",
        "computer_use = true",
        "computer_use = true\ndenied_tool = [\"bash\"]",
    );
    assert!(desk.refused("list", json!({}), "disabled").contains("capabilities.denied_tool"));
    assert_eq!(desk.ann.tools(), [""; 0]);
}

#[test]
fn tool_lists_refuse_and_hide_and_denied_wins() {
    let mut desk = Desk::new();
    let lists = |desk: &Desk, lists: &str| {
        desk.home.write(
            "agents/ann/agent.toml",
            format!("[capabilities]\ncomputer_use = true\n{lists}\ncomputer_use_config.workspace = true\n"),
        );
    };
    lists(
        &desk,
        "allowed_tools = ['computer_workspace_write', 'computer_workspace_list']\ndenied_tools = ['computer_workspace_list']",
    );
    desk.write("a.md", "x");
    desk.refused("list", json!({}), "tool_denied");
    desk.refused("read", json!({"path": "a.md"}), "tool_denied");
    assert_eq!(desk.ann.tools(), [tool("write")]);

    lists(&desk, "denied_tools = ['computer_workspace_read', 'computer_session_stop']");
    desk.ann.ok(STOP, json!({}));
    assert_eq!(
        desk.ann.refused(START, json!({"workspace": desk.id}), "tool_denied")["policies"],
        json!(["no-mount-without-read"])
    );
}

#[test]
fn yellow_refuses_changes_and_red_also_ends_the_session() {
    let mut desk = Desk::new();
    desk.write("a.md", "kept");
    for level in ["YELLOW", "amber", ""] {
        desk.home.write("threat_level", level);
        desk.refused("write", json!({"path": "a.md", "content": "x"}), "threat_level");
        desk.home.stdio("bob").refused(START, json!({}), "threat_level");
        assert_eq!((desk.read("a.md"), &desk.list()["leased"]), ("kept".to_owned(), &json!(true)));
    }
    desk.home.write("threat_level", "GREEN\n");
    desk.write("a.md", "new");

    desk.home.write("threat_level", "RED\n");
    wait_until("the session to end", || desk.list()["leased"] == false);
    desk.home.write("threat_level", "GREEN\n");
    assert!(desk.refused("write", json!({"path": "a.md", "content": "x"}), "no_session").contains("RED"));
}

#[test]
fn an_employee_has_one_session_and_only_so_many_workspaces() {
    let mut desk = Desk::with("max_per_agent = 2");
    assert_eq!(
        desk.attach()["session_id"],
        desk.home.stdio("ann").ok(START, json!({"workspace": desk.id}))["session_id"]
    );
    desk.ann.refused(START, json!({"workspace": "new"}), "session_active");
    desk.ann.ok(STOP, json!({}));
    desk.ann.refused(STOP, json!({}), "no_session");

    desk.ann.new_workspace();
    desk.refused("write", json!({"path": "a.md", "content": "x"}), "no_session");
    desk.home.edit("config.toml", "runtime", "max_sessions = 1\nruntime");
    desk.home.stdio("bob").ok(START, json!({}));
    desk.ann.ok(STOP, json!({}));
    desk.ann.refused(START, json!({"workspace": "new"}), "workspace_limit");
    assert_eq!(desk.ann.ok(&tool("list"), json!({}))["workspaces"].as_array().unwrap().len(), 2);
}
