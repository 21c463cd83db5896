//! `policy replay`.

use serde_json::{Value, json};

use super::{NO_DRAFTS, file, folder, note};
use crate::support::TestHome;

fn turns(report: &Value) -> Vec<String> {
    let turn =
        |one: &Value| ["employee", "policy", "was", "would_be", "calls"].map(|key| one[key].to_string());
    report["differences"].as_array().unwrap().iter().map(|one| turn(one).join(" ").replace('"', "")).collect()
}

/// Two days ago, as it were, Ann wrote one draft; today she and Bob wrote more.
fn a_history() -> TestHome {
    let home = TestHome::new().with_employee("ann").with_employee("bob");
    let embedded = home.embed();
    let work = |name: &str, paths: &[&str]| {
        let mut employee = home.stdio(name);
        let id = employee.new_workspace();
        for path in paths {
            employee.ok("computer_workspace_write", note(&id, path));
        }
        employee.ok("computer_workspace_search", json!({ "workspace_id": id, "query": "text" }));
        employee.ok("computer_session_stop", json!({}));
    };
    embedded.clock.advance_seconds(-2 * 86_400);
    work("ann", &["drafts/old.md"]);
    embedded.clock.advance_seconds(2 * 86_400);
    work("ann", &["drafts/a.md", "notes/a.md", "drafts/b.md"]);
    work("bob", &["drafts/c.md", "notes/c.md"]);
    home
}

#[test]
fn one_command_says_what_a_new_rule_would_have_broken() {
    let home = a_history();
    let log = home.read("decisions.jsonl");
    let rule = file(&home, "drafts.cedar", NO_DRAFTS);
    (home.cli(&["policy", "replay", &rule, "--since", "24h"]).exits(1))
        .says("ann, no-drafts: 2 allowed, would be refused")
        .says("first: write drafts/a.md at ");
    let earlier = home.cli(&["policy", "replay", &rule, "--until", "24h", "--json"]).exits(1).json();
    assert_eq!(turns(&earlier), ["ann no-drafts allow deny 1"]);

    home.cli(&["policy", "replay", &rule, "--since", "24h", "--until", "48h"]).exits(2).says("earlier than");
    let misspelt = file(&home, "drafts.cedar", &NO_DRAFTS.replace("\"ann\"", "\"anne\""));
    home.cli(&["policy", "replay", &misspelt]).exits(0).says("no employee named \"anne\"");

    let rules = r#"
        @id("ask-first") forbid (principal, action == Action::"write", resource)
        when { context.path like "drafts/*" && !context.approved };
        @id("hide-notes") forbid (principal == Employee::"bob", action == Action::"read", resource)
        when { context.path like "notes/*" };
        @id("watch-writes") @shadow forbid (principal, action == Action::"write", resource);"#;
    let candidate = folder(&home, "candidate", &[("a.cedar", rules)]);
    let report = home.cli(&["policy", "replay", &candidate, "--json"]).exits(1).json();
    assert_eq!(
        turns(&report),
        ["ann ask-first allow ask 3", "bob ask-first allow ask 1", "bob hide-notes allow withhold 1"]
    );
    assert_eq!(report["shadow"], json!({ "watch-writes": 6 }));

    let unchanged = home.cli(&["policy", "replay", &folder(&home, "none", &[]), "--json"]).exits(0).json();
    assert_eq!((&unchanged["changed"], &unchanged["replayed"]), (&json!(0), &json!(log.lines().count())));
    assert_eq!(home.read("decisions.jsonl"), log);
}

#[test]
fn lifting_a_rule_shows_what_it_had_refused_and_a_damaged_row_is_counted() {
    let home = TestHome::new().with_employee("ann");
    let nothing = folder(&home, "none", &[]);
    home.cli(&["policy", "replay", &nothing]).exits(1).says("no logged decisions");
    home.write("policies/drafts.cedar", NO_DRAFTS);
    {
        let _embedded = home.embed();
        let mut ann = home.stdio("ann");
        let id = ann.new_workspace();
        ann.refused("computer_workspace_write", note(&id, "drafts/a.md"), "policy_denied");
    }
    home.write("decisions.jsonl", home.read("decisions.jsonl").replacen("\"requests\"", "\"damaged\"", 1));
    let report = home.cli(&["policy", "replay", &nothing, "--json"]).exits(1).json();
    assert_eq!(turns(&report), ["ann no-drafts deny allow 1"]);
    assert_eq!(report["unreadable"], 1);
}

#[test]
fn a_change_is_put_down_to_the_policy_that_makes_it() {
    let home = TestHome::new().with_employee("ann");
    let ask =
        r#"@id("ask") forbid (principal, action == Action::"write", resource) unless { context.approved };"#;
    {
        let _embedded = home.embed();
        let mut ann = home.stdio("ann");
        let id = ann.new_workspace();
        home.write("policies/ask.cedar", "forbid (");
        ann.refused("computer_workspace_list", json!({}), "policy_invalid");
        home.write("policies/ask.cedar", ask);
        ann.refused("computer_workspace_write", note(&id, "drafts/a.md"), "approval_unavailable");
    }
    let report =
        home.cli(&["policy", "replay", &file(&home, "drafts.cedar", NO_DRAFTS), "--json"]).exits(1).json();
    assert_eq!(turns(&report), ["ann no-drafts ask deny 1", "ann policy_invalid deny allow 1"]);
}

#[test]
fn a_shadow_policy_is_logged_and_not_enforced() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/drafts.cedar", format!("@shadow {NO_DRAFTS}"));
    let _embedded = home.embed();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    ann.ok("computer_workspace_write", note(&id, "drafts/a.md"));
    ann.ok("computer_workspace_write", note(&id, "notes/a.md"));
    let shadowed =
        home.rows("decisions.jsonl").into_iter().filter(|row| row["shadow"] == json!(["no-drafts"]));
    assert_eq!(shadowed.map(|row| row["verdict"].clone()).collect::<Vec<_>>(), ["allow"]);
}
