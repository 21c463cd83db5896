//! What a running gateway counts and logs.

use cedarchest::internals::{Operator, ReadMetrics, Role};
use serde_json::json;

use crate::support::TestHome;

const POLICIES: &str = r#"
    @id("no \"drafts\"") forbid (principal, action == Action::"write", resource) when { context.path like "drafts/*" };
    @id("trial") @shadow forbid (principal, action == Action::"write", resource) when { context.path == "a.md" };
"#;

#[test]
fn metrics_count_decisions_calls_sessions_and_usage() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/site.cedar", POLICIES);
    let embedded = home.embed();
    let mut ann = home.http(&embedded.url, "ann");
    let id = ann.new_workspace();
    let write = |path| json!({ "workspace_id": id, "path": path, "content": "12345" });
    ann.ok("computer_workspace_write", write("a.md"));
    ann.ok("computer_workspace_write", write("b.md"));
    ann.refused("computer_workspace_write", write("drafts/c.md"), "policy_denied");

    let text = embedded.gateway.oversight.metrics(ReadMetrics::Scraper).unwrap();
    let by_gateway = |row: &&serde_json::Value| row["requests"][0]["principal"]["type"] != "Operator";
    // The scrape is decided too, and has no row.
    let decisions = home.rows("decisions.jsonl").iter().filter(by_gateway).count() + 1;
    let decisions = format!("decision_seconds_count {decisions}");
    for series in [
        r#"decisions_total{action="write",verdict="allow"} 2"#,
        r#"decisions_total{action="write",verdict="deny"} 1"#,
        r#"policy_decisions_total{policy="no \"drafts\"",verdict="deny"} 1"#,
        r#"decisions_total{action="read_metrics",verdict="allow"} 1"#,
        r#"shadow_matches_total{policy="trial"} 1"#,
        r#"tool_calls_total{tool="computer_workspace_write",outcome="policy_denied"} 1"#,
        r#"tool_call_seconds_count{tool="computer_workspace_write"} 3"#,
        r#"sessions{kind="computer"} 1"#,
        r#"sessions{kind="shell"} 0"#,
        r#"workspaces{state="ready"} 1"#,
        r#"workspace_bytes{owner="ann"} 10"#,
        r#"workspace_files{owner="ann"} 2"#,
        r#"threat_level{level="GREEN"} 1"#,
        &decisions,
    ] {
        assert!(text.contains(&format!("\ncedarchest_{series}\n")), "no {series} in\n{text}");
    }
    assert!(!text.contains(&id) && !text.contains("a.md"));

    let visitor = ReadMetrics::Operator(Operator::dashboard("eve", Role::Unverified));
    assert_eq!(
        embedded.gateway.oversight.metrics(visitor).unwrap_err().policies,
        ["dashboard-needs-a-sign-in"]
    );
}

#[test]
fn a_gateway_and_terminals_appending_at_once_make_one_chain_without_secrets() {
    let home = TestHome::new().with_employee("ann");
    let server = home.serve();
    let mut ann = home.http(&server.url, "ann");
    let id = ann.new_workspace();
    std::thread::scope(|scope| {
        let terminals = [(); 3].map(|()| scope.spawn(|| (0..3).for_each(|_| drop(home.token("ann")))));
        loop {
            ann.ok(
                "computer_workspace_write",
                json!({ "workspace_id": id, "path": "a.md", "content": "s3cr3t" }),
            );
            if terminals.iter().all(|terminal| terminal.is_finished()) {
                break;
            }
        }
    });
    let report = home.cli(&["audit", "verify", "--json"]).exits(0).json();
    assert_eq!(report["logs"][0]["rows"], home.rows("decisions.jsonl").len());

    let held: serde_json::Value =
        serde_json::from_str(&home.read("agents/ann/state/computer_workspaces.json")).unwrap();
    let logs = home.read("decisions.jsonl") + &home.read("security_audit.jsonl");
    for secret in ["s3cr3t", &home.token("ann"), held["workspaces"][&id].as_str().unwrap()] {
        assert!(!logs.contains(secret));
    }
}
