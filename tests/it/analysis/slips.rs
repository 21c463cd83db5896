//! `policy check` warns of a misspelt tool, a path that can never match and a permit that changes nothing.

use serde_json::{Value, json};

use super::{forbid, warnings_of};
use crate::support::TestHome;

/// Each policy has the id `it`, and gets a warning with the text beside it, or none if that is empty.
#[track_caller]
fn assert_warnings(cases: &[(String, &str)]) {
    let home =
        TestHome::new().with_agent_toml("ann", "[capabilities]\nshell = true\ndenied_tools = ['bash']");
    let named =
        cases.iter().enumerate().map(|(at, (text, _))| text.replace("@id(\"it", &format!("@id(\"{at}")));
    home.write("policies/all.cedar", named.collect::<String>());
    let report = home.cli(&["policy", "check", "--json"]).exits(0).json();
    for (at, (text, expected)) in cases.iter().enumerate() {
        let all = report["warnings"].as_array().unwrap().iter();
        let own: Vec<&Value> = all.filter(|one| one["policy"] == json!(at.to_string())).collect();
        assert_eq!(own.len(), usize::from(!expected.is_empty()), "{text}: {own:?}");
        assert!(own.iter().all(|one| one["message"].as_str().unwrap().contains(expected)), "{text}: {own:?}");
    }
}

fn when(actions: &[&str], condition: &str) -> String {
    forbid("it", actions, &format!("when {{ {condition} }}"))
}

#[test]
fn a_path_that_can_never_match_is_named() {
    let (workspace, shell, star) =
        ("matches no workspace path", "matches no path of the shell", "stands for itself");
    assert_warnings(&[
        (when(&["write"], r#"context.path == "/a.md""#), workspace),
        (when(&["write"], r#"context.path like "./notes/*""#), workspace),
        (when(&["write"], r#"context.path like "notes\\a*""#), workspace),
        (when(&["write"], r#"context.path like "notes/""#), workspace),
        (when(&["read"], r#"["a.md", "b/.env"].contains(context.path)"#), "\"b/.env\" matches no"),
        (when(&["write"], r#"context.path == "notes/*""#), star),
        (when(&["read_file"], r#"context.path == "/src/*""#), star),
        (when(&["read_file"], r#"context.path == ".env""#), shell),
        (when(&["read_file"], r#"context.path like "~/.ssh/*""#), shell),
        (when(&["read_file"], r#"context.path like "/src/../*""#), shell),
        (when(&["read_file"], r#"context.pathAndAbove.contains("/src/")"#), shell),
        (when(&["write", "write_file"], r#"context.path like "signed/*""#), shell),
        (when(&["write", "write_file"], r#"context.path like "signed/*" || context.path like "/signed/*""#), ""),
        (when(&["write", "write_file"], r#"context.path like "*.SH""#), ""),
        (when(&["read_file"], r#"context.path like "*/.env" || context.path like "*.env""#), ""),
        (r#"@id("it") forbid (principal, action, resource) when { context has path && context.path like "a/*" };"#.into(), ""),
    ]);
}

#[test]
fn a_misspelt_tool_is_named_with_the_nearest() {
    assert_warnings(&[
        (
            when(&["write"], r#"context.tool == "computer_workspace_wirte""#),
            r#"mean "computer_workspace_write"?"#,
        ),
        (when(&["exec"], r#"["Bash", "edit"].contains(context.tool)"#), r#"mean "bash"?"#),
        (when(&["write"], r#"context.tool like "files_*""#), r#"no tool is called "files_*""#),
        (when(&["write"], r#"context.tool like "computer_*" && context.tool != "computer_scroll""#), ""),
    ]);
    let lists = "[capabilities]\ndenied_tools = ['wirte', 'WebFetch', 'TodoWrite']\nallowed_tools = ['workspace_read', 'edit']";
    let home = TestHome::new().with_agent_toml("ann", lists);
    assert_eq!(warnings_of(&home, "denied_tools"), [r#"no tool is called "wirte". Did you mean "write"?"#]);
    (home.cli(&["policy", "check"]).exits(0))
        .says("agents/ann/agent.toml: warning: allowed_tools: ")
        .says(r#"mean "computer_workspace_read"?"#);
}

#[test]
fn every_tool_that_is_served_is_known_to_check() {
    let names: Vec<&str> =
        cedarchest::internals::all_tools().iter().map(|tool| tool.description.name).collect();
    let tools = format!("{names:?}.contains(context.tool)");
    assert_warnings(&[(when(&["write"], &tools), "")]);
}

#[test]
fn a_permit_that_changes_nothing_is_named() {
    let permit =
        |action: &str, resource: &str| format!("@id(\"it\") permit (principal, {action}, {resource});");
    let (connect, blocked) = (r#"action == Action::"connect""#, r#"resource == Host::"a.example""#);
    assert_warnings(&[
        (permit(r#"action == Action::"write""#, "resource"), "can grant only `connect`"),
        (permit("action", "resource is Workspace"), "can grant only `connect`"),
        (permit(connect, blocked), "since blocked forbids all"),
        (format!("@id(\"blocked\") forbid (principal, {connect}, {blocked});"), ""),
        (permit(connect, r#"resource == Host::"b.example""#), ""),
        (format!("@shadow {}", permit(r#"action == Action::"write""#, "resource")), ""),
    ]);
}

#[test]
fn a_rule_on_a_path_that_names_one_tool_is_told_of_the_others() {
    assert_warnings(&[
        (
            when(&["read"], r#"context.tool == "computer_workspace_read" && context.path like "pay/*""#),
            "another tool",
        ),
        (when(&["write"], r#"context.tool == "computer_workspace_move""#), ""),
    ]);
}
