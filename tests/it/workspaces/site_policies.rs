//! A site's own policies, as an employee meets them.

use serde_json::json;

use super::{Desk, START, STOP, column, tool, with_id};

const NO_DRAFTS: &str = r#"@id("no-drafts") @reason("Write under notes/ instead.")
forbid (principal == Employee::"ann", action == Action::"write", resource)
when { context.path like "drafts/*" };"#;

#[test]
fn a_policy_applies_from_the_next_request_on_and_explains_itself() {
    let mut desk = Desk::new();
    let draft = with_id(&desk.id, json!({"path": "drafts/a.md", "content": "x"}));
    for _ in 0..5 {
        desk.home.write("policies/site.cedar", NO_DRAFTS);
        let refusal = desk.ann.refused(&tool("write"), draft.clone(), "policy_denied");
        assert_eq!(
            (&refusal["message"], &refusal["policies"]),
            (&json!("Write under notes/ instead."), &json!(["no-drafts"]))
        );
        // In place and of the same length, within one tick of the file system's clock.
        std::fs::write(desk.home.path().join("policies/site.cedar"), NO_DRAFTS.replace("ann", "bob"))
            .unwrap();
        desk.ann.ok(&tool("write"), draft.clone());
    }
}

#[test]
fn policies_that_do_not_load_refuse_everything_but_stop_and_name_file_and_line() {
    let mut desk = Desk::new();
    for (text, line) in [
        (format!("{NO_DRAFTS}\nforbid (principal, action, resource;"), 4),
        (NO_DRAFTS.replace("context.path", "context.pth"), 3),
        (format!("{NO_DRAFTS}\n\nforbid (principal, action, resource);"), 5),
        (format!("{NO_DRAFTS}\n{NO_DRAFTS}"), 4),
        (NO_DRAFTS.replace("no-drafts", "owner-only"), 1),
        (NO_DRAFTS.replace("Employee::\"ann\"", "?principal"), 2),
        (
            format!(
                "@id(\"deep\") forbid (principal, action, resource) when {{ {0}true{1} }};",
                "(".repeat(20_000),
                ")".repeat(20_000)
            ),
            1,
        ),
    ] {
        desk.home.write("policies/site.cedar", text);
        let message = desk.refused("list", json!({}), "policy_invalid");
        assert!(message.contains(&format!("policies/site.cedar:{line}:")), "{line}: {message}");
    }
    desk.refused("write", json!({"path": "a.md", "content": "x"}), "policy_invalid");
    desk.ann.ok(STOP, json!({}));
    desk.ann.refused(START, json!({}), "policy_invalid");
    desk.home.write("policies/site.cedar", NO_DRAFTS);
    desk.attach();
}

#[test]
fn a_forbid_that_fails_to_evaluate_refuses_and_is_audited() {
    let mut desk = Desk::new();
    desk.home.write(
        "policies/site.cedar",
        r#"@id("overflow") forbid (principal, action == Action::"write", resource)
           when { context.maxBytes * 9223372036854775807 < 0 };"#,
    );
    let refusal = desk.ann.refused(
        &tool("write"),
        with_id(&desk.id, json!({"path": "a.md", "content": "x"})),
        "policy_denied",
    );
    assert_eq!((&refusal["policies"], desk.paths().len()), (&json!(["overflow"]), 0));
    let rows = desk.home.rows("security_audit.jsonl");
    assert!(
        rows.iter()
            .any(|row| row["event_type"] == "policy_error"
                && row["details"]["policies"] == json!(["overflow"]))
    );
}

#[test]
fn a_site_can_neither_lift_a_guardrail_nor_block_a_stop() {
    let mut desk = Desk::new();
    desk.home.write("policies/site.cedar", r#"@id("all") permit (principal, action, resource);"#);
    desk.home.stdio("bob").refused(&tool("list"), with_id(&desk.id, json!({})), "not_found");
    desk.home.write("policies/site.cedar", r#"@id("none") forbid (principal, action, resource);"#);
    desk.refused("list", json!({}), "policy_denied");
    desk.ann.ok(STOP, json!({}));
}

#[test]
fn a_tool_stays_listed_under_a_condition_and_goes_under_an_outright_forbid() {
    let mut desk = Desk::new();
    let forbid = r#"@id("rule") forbid (principal == Employee::"ann", action == Action::"write", resource)"#;
    for (condition, listed) in [
        (r#"unless { context.path like "notes/*" }"#, true),
        ("unless { context.approved }", true),
        ("", false),
    ] {
        desk.home.write("policies/site.cedar", format!("{forbid} {condition};"));
        assert_eq!(desk.ann.tools().contains(&tool("write")), listed, "{condition}");
    }
}

#[test]
fn a_path_that_may_not_be_read_shows_through_no_tool() {
    let mut desk = Desk::with("max_files = 2");
    desk.write("secret/ü.md", "plum one");
    desk.write("secret/ü.md", "plum two");
    desk.write("open.md", "plum pie");
    desk.home.write(
        "policies/site.cedar",
        r#"@id("sealed") forbid (principal, action == Action::"read", resource) when { context.path == "secret/ü.md" };"#,
    );
    let path = "secret/u\u{308}.md";
    let edit = |old: &str| json!({"path": path, "old_string": old, "new_string": "x"});
    desk.refused("read", json!({"path": path}), "policy_denied");
    desk.refused("read", json!({"path": path, "revision": 1}), "policy_denied");
    desk.refused("history", json!({"path": path}), "policy_denied");
    desk.refused("move", json!({"from": path, "to": "out.md"}), "policy_denied");
    assert_eq!(
        desk.refused("edit", edit("plum"), "policy_denied"),
        desk.refused("edit", edit("PLUM"), "policy_denied")
    );
    assert_eq!(column(&desk.ok("search", json!({"query": "plum"}))["matches"], "path"), ["open.md"]);
    assert_eq!(column(&desk.ok("history", json!({}))["changes"], "path"), ["open.md"]);
}

#[test]
fn a_path_that_may_not_be_written_changes_through_no_tool() {
    let mut desk = Desk::new();
    desk.write("kept/a.md", "one");
    desk.write("kept/a.md", "two");
    desk.write("b.md", "b");
    desk.write("kept/new.md", "new");
    desk.home.write(
        "policies/site.cedar",
        r#"@id("frozen") forbid (principal, action in [Action::"write", Action::"remove"], resource)
           when { context.path like "kept/*" };"#,
    );
    let rows = desk.home.rows("decisions.jsonl").len();
    for (verb, arguments) in [
        ("edit", json!({"path": "kept/a.md", "old_string": "two", "new_string": "x"})),
        ("move", json!({"from": "b.md", "to": "kept/b.md"})),
        ("move", json!({"from": "kept/a.md", "to": "a.md"})),
        ("remove", json!({"path": "kept/a.md"})),
        ("restore", json!({"revision": 1, "path": "kept/a.md"})),
        ("restore", json!({"revision": 1})),
        ("restore", json!({"revision": 3})),
    ] {
        desk.refused(verb, arguments, "policy_denied");
    }
    assert_eq!(
        desk.home.rows("decisions.jsonl")[rows..].iter().filter(|row| row["verdict"] == "deny").count(),
        7
    );
    assert_eq!((desk.paths().len(), &desk.list()["data_revision"]), (3, &json!(4)));
}
