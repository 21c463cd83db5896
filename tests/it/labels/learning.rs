//! `policy learn`.

use serde_json::json;

use super::{Desk, Office};
use crate::browser::site::Site;
use crate::servers::{Calls, Servers};
use crate::shell::rig::{Rig, Shell};
use crate::support::TestHome;

fn install(office: &Office, whom: &[&str]) -> String {
    let learned = office.rig.home.cli(&[&["policy", "learn"], whom].concat()).exits(0);
    assert!(
        learned.stderr.contains("would have broken 0") && learned.stderr.contains("allows nothing new"),
        "{}",
        learned.stderr
    );
    office.rig.home.write("policies/learned.cedar", &learned.stdout);
    office.rig.home.cli(&["policy", "check"]).exits(0);
    learned.stdout
}

#[test]
#[ignore = "needs bubblewrap and cvc5"]
fn a_learned_policy_allows_the_days_work_again_and_nothing_beside_it() {
    let (office, other) =
        (Office::on(Rig::new().with_lab(&[]), Site::serve(&[("/", "")]), ""), Site::serve(&[("/", "")]));
    office.employ("ann", "ann", "servers = ['lab']");
    office.rig.home.edit(
        "agents/ann/agent.toml",
        "]\nallowed_domains = [",
        &format!("]\nallowed_domains = ['{}', ", other.endpoint()),
    );
    let (mut ann, mut bob) = (office.desk("ann"), office.desk("bob"));
    let work = |ann: &mut Desk, day: &str| {
        ann.write(&format!("reports/2031/{day}/報告 (a).md"), "x");
        ann.write("reports/2031/all.md", day);
        ann.write("todo.md", day);
        ann.read("notes/plan.md");
        ann.client.does("say", day);
        assert!(office.reaches(&mut ann.client));
    };
    work(&mut ann, "monday");
    ann.client.call("computer_workspace_remove", json!({"workspace_id": bob.id, "path": "notes/plan.md"}));
    let policy = install(&office, &["--agent", "ann"]);
    assert_eq!(office.rig.home.cli(&["policy", "check", "--json"]).json()["warnings"], json!([]));
    assert!(
        policy.contains(r#"context.path like "reports/2031/*""#) && policy.lines().count() < 70,
        "{policy}"
    );

    work(&mut ann, "tuesday");
    let refused = [
        ("computer_workspace_read", json!({"workspace_id": ann.id, "path": "payroll/june.csv"}), "reads"),
        (
            "computer_workspace_write",
            json!({"workspace_id": ann.id, "path": "reports/x.md", "content": ""}),
            "changes",
        ),
        ("computer_workspace_remove", json!({"workspace_id": ann.id, "path": "todo.md"}), "actions"),
        ("computer_workspace_search", json!({"workspace_id": ann.id, "query": "a"}), "actions"),
        ("lab__peek", json!({}), "actions"),
        (
            "bash",
            json!({"command": "true", "sandbox_permissions": "danger-full-access", "justification": "x"}),
            "sandbox",
        ),
    ];
    for (tool, arguments, rule) in refused {
        assert_eq!(
            ann.client.refused(tool, arguments, "policy_denied")["policies"][0],
            format!("learned/ann/{rule}")
        );
    }
    ann.client.fails(&format!("curl -sf {}", other.url("/")));
    bob.read("payroll/june.csv");
    assert_eq!(
        install(&office, &["--agent", "ann"]).lines().skip(1).collect::<Vec<_>>(),
        policy.lines().skip(1).collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "needs bubblewrap and cvc5"]
fn a_team_learns_from_all_its_members_and_a_path_stays_text() {
    let office = Office::new("");
    office.rig.home.write("teams/ops.toml", "");
    ["ann", "bob"].iter().for_each(|name| office.employ(name, name, "teams = ['ops']"));
    let odd = "a\"]) };\n*\\ é\u{301}\u{202e}";
    office.client("ann").ok("write", json!({"file_path": format!("{odd}/x"), "content": ""}));
    office.desk("bob").read("notes/plan.md");
    office.desk("cy").read("payroll/june.csv");
    let policy = install(&office, &["--team", "ops", "--since", "1h"]);
    assert!(policy.contains(r#"principal in Team::"ops""#) && !policy.contains('\u{202e}'), "{policy}");
    let mut ann = office.client("ann");
    ann.ok("write", json!({"file_path": format!("{odd}/y"), "content": ""}));
    ann.refused("write", json!({"file_path": "y", "content": ""}), "policy_denied");
    office.desk("ann").read("notes/plan.md");
}

#[test]
fn there_is_nothing_to_learn_from_no_calls() {
    let home = TestHome::new().with_employee("ann");
    home.cli(&["policy", "learn"]).exits(2);
    let _server = home.serve();
    home.stdio("ann").new_workspace();
    home.cli(&["policy", "learn", "--agent", "bob"]).exits(1).says("nothing to learn from");
}
