//! Servers that others wrote.

use serde_json::json;

use super::{Calls, Servers, of_servers};
use crate::shell::rig::{Rig, holds};

const BIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/python/bin");
const PAYROLL: &str = r#"forbid (principal, action == Action::"git__git_commit", resource)
when { context.input.repo_path like "*/payroll*" };"#;

#[test]
#[ignore = "needs bubblewrap, cvc5 and tests/setup/python"]
fn an_agent_commits_through_the_real_git_server_and_a_rule_on_an_argument_is_enforced_explained_and_proved() {
    let rig = Rig::new().with_git();
    rig.user_runs("for it in app payroll; do git init -q $it && cd $it && git commit -qm first --allow-empty && echo 1 > f && git add f && cd ..; done");
    let (root, program) = (rig.root.to_str().unwrap(), format!("{BIN}/mcp-server-git"));
    rig.cli(&["server", "add", "git", "--writable", root, "--", &program]).exits(0).says("git__git_commit");
    let (_gateway, mut ann) = rig.start();
    let [app, payroll] =
        ["app", "payroll"].map(|it| json!({"repo_path": format!("{root}/{it}"), "message": "second"}));
    assert_eq!(of_servers(&mut ann), [""; 0]);
    ann.refused("git__git_status", json!({"repo_path": root}), "disabled");

    rig.give("ann", &["git"], "");
    assert!(ann.text("git__git_log", json!({"repo_path": app["repo_path"]})).contains("first"));
    let manuals = include_str!("../../../docs/servers.md").split("```cedar\n").nth(1).unwrap();
    rig.policy(manuals.split("```").next().unwrap());
    assert!(!rig.cli(&["policy", "check"]).exits(0).stdout.contains("arning"));
    rig.policy("");
    let claim = format!("@id(\"payroll-gets-no-commit\") @says(\"No commit names payroll.\")\n{PAYROLL}");
    rig.home.write("policies/properties/site.cedar", claim);
    rig.cli(&["policy", "prove"]).exits(1).says("payroll-gets-no-commit").says("context.input.repo_path");

    rig.policy(&format!("@id(\"no-commits-to-payroll\")\n{}", PAYROLL.replace("repo_path", "repo_pth")));
    rig.cli(&["policy", "check"]).exits(1).says("repo_pth");
    rig.policy(&format!("@id(\"no-commits-to-payroll\") @reason(\"Finance commits there.\")\n{PAYROLL}"));
    rig.cli(&["policy", "prove"]).exits(0).says("No commit names payroll.");
    assert!(of_servers(&mut ann).contains(&"git__git_commit".to_owned()));
    let refusal = ann.refused("git__git_commit", payroll, "policy_denied");
    assert!(
        holds(&refusal["message"], "Finance commits there.")
            && refusal["policies"] == json!(["no-commits-to-payroll"])
    );
    rig.cli(&["policy", "explain"]).says("context.input.repo_path").says("*/payroll*");

    rig.add_admin();
    let call = ann.begin("git__git_commit", app);
    assert_eq!(rig.answer_card(true)["action"], "git__git_commit");
    assert!(holds(&ann.response(call)["result"]["content"][0]["text"], "committed"));
    assert_eq!(
        rig.user_runs("for it in app payroll; do git -C $it log -1 --format=%s/%an; done"),
        "second/Ann\nfirst/Ann\n"
    );
}

#[test]
#[ignore = "needs bubblewrap and tests/setup/python"]
fn the_real_time_server_is_given_by_a_team_and_works_over_http_and_from_a_terminal() {
    let rig = Rig::new();
    rig.cli(&["server", "add", "time", "--", &format!("{BIN}/mcp-server-time")]).exits(0);
    rig.home.write("teams/all.toml", "[capabilities]\nservers = ['Time']\n");
    rig.home.write("agents/ann/agent.toml", "[capabilities]\nteams = ['all']\n");
    let gateway = rig.serve();
    let mut ann = rig.home.http(&gateway.url, "ann");
    assert_eq!(ann.tools(), ["time__convert_time", "time__get_current_time"]);
    assert!(ann.text("time__get_current_time", json!({"timezone": "Asia/Taipei"})).contains("+08:00"));
    rig.cli(&["call", "--agent", "ann", "time__get_current_time", r#"{"timezone": "UTC"}"#])
        .exits(0)
        .says("+00:00");
    rig.cli(&["call", "--agent", "ann", "time__get_current_time", r#"{"timezone": "Nowhere"}"#])
        .exits(1)
        .says("Nowhere");
    rig.cli(&["doctor"]).says("time: 2 tools pinned");
}
