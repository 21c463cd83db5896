//! Teams: what their files give, joining one, and what policies say of them.

use cedarchest::internals::Switch;
use serde_json::{Value, json};

use super::{GO_TO_THE_INBOX, Site, add_admin, admin};
use crate::support::TestHome;

pub const WORKSPACES: &str =
    "[capabilities]\ncomputer_use = true\n\n[capabilities.computer_use_config]\nworkspace = true\n";

fn row(home: &TestHome, name: &str) -> Value {
    let listed = home.cli(&["agent", "list", "--json"]).exits(0).json();
    listed["employees"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone()
}

#[test]
fn grants_add_up_and_tool_lists_intersect_from_the_next_call() {
    let home = TestHome::new();
    home.write(
        "teams/finance.toml",
        format!("\u{feff}{WORKSPACES}allowed_domains = ['a.test']\n").replace('\n', "\r\n"),
    );
    home.write("teams/interns.toml", "capabilities.computer_use_config.allowed_domains = ['b.test']");
    home.cli(&["agent", "add", "ann", "bob", "--team", "finance", "--team", "interns"]).exits(0);
    assert_eq!(row(&home, "bob")["allowed_domains"], json!(["a.test", "b.test"]));
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();

    let only = |tools: &str| format!("[capabilities]\nallowed_tools = [{tools}]\n");
    home.edit(
        "teams/finance.toml",
        "[capabilities]\r\n",
        &only("'computer_workspace_list', 'computer_workspace_write'"),
    );
    home.write("teams/interns.toml", only("'computer_workspace_list', 'computer_workspace_read'"));
    ann.ok("computer_workspace_list", json!({}));
    let note = json!({ "workspace_id": id, "path": "a.md", "content": "" });
    assert!(ann.call("computer_workspace_write", note).is_error);
    assert!(ann.tools().iter().all(|tool| !tool.ends_with("_write") && !tool.ends_with("_read")));

    // An empty list would allow every tool.
    home.write("teams/interns.toml", only("'computer_workspace_read'"));
    assert!(ann.call("computer_workspace_list", json!({})).is_error);
    home.edit("teams/interns.toml", "_read", "_raed");
    home.cli(&["policy", "check"]).exits(0).says("no tool in common").says("teams/interns.toml");
}

#[test]
fn a_missing_or_invalid_team_switches_its_members_off_and_says_which() {
    let home = TestHome::new().with_employee("bob");
    home.write("agents/ann/agent.toml", WORKSPACES.replacen('\n', "\nteams = ['finance']\n", 1));
    let _server = home.serve();
    let (mut ann, mut bob) = (home.stdio("ann"), home.stdio("bob"));
    for text in [None, Some("[capabilities]\ndenied_tool = ['bash']"), Some("capabilities.teams = ['sales']")]
    {
        text.into_iter().for_each(|text| home.write("teams/finance.toml", text));
        assert!(ann.call("computer_workspace_list", json!({})).is_error, "{text:?}");
        let ann = row(&home, "ann");
        assert!(
            ann["computer_use"] == false && ann["problem"].as_str().unwrap().contains("teams/finance.toml")
        );
        bob.ok("computer_workspace_list", json!({}));
    }
    home.write("teams/finance.toml", "# Nothing yet.\n");
    ann.ok("computer_workspace_list", json!({}));
}

#[test]
fn joining_goes_through_the_gate_and_a_yes_covers_only_what_was_asked() {
    let site = Site::new();
    add_admin(&site.home);
    let add = |arguments: &[&str]| site.home.cli(&[&["agent", "add"], arguments].concat());
    add(&["bob", "--team", "finance"]).exits(1).says("finance");
    site.home.write("teams/finance.toml", WORKSPACES);
    site.home.write("teams/sales.toml", WORKSPACES);
    add(&["bob", "ANN", "--team", "finance"]).exits(1).says("already an employee");
    assert!(site.cards().is_empty());

    add(&["bob", "cy", "--team", "finance"]).exits(3).says(GO_TO_THE_INBOX);
    site.answer(true);
    add(&["bob", "cy", "--team", "sales"]).exits(3);
    add(&["bob", "dee", "--team", "finance"]).exits(3);
    assert!(!site.home.path().join("agents/bob").exists());
    add(&["bob", "cy", "--team", "finance"]).exits(0);
    assert_eq!(row(&site.home, "cy")["teams"], json!(["finance"]));
}

#[test]
fn switching_off_wins_over_a_team_that_switches_on() {
    let home = TestHome::new();
    home.write("teams/finance.toml", WORKSPACES);
    home.cli(&["agent", "add", "ann", "--team", "finance"]).exits(0);
    let server = home.embed();
    for on in [false, true] {
        server.gateway.people.set_switch(&admin(), &"ann".parse().unwrap(), Switch::Workspace, on).unwrap();
        assert_eq!(row(&home, "ann")["workspace"], on);
    }
}

const NO_DRAFTS: &str = r#"@id("no-drafts") forbid (principal in Team::"finance", action == Action::"write", resource)
when { context.path like "drafts/*" };"#;

fn two_teams() -> TestHome {
    let home = TestHome::new();
    for (name, team) in [("ann", "finance"), ("bob", "sales")] {
        home.write(&format!("teams/{team}.toml"), WORKSPACES);
        home.cli(&["agent", "add", name, "--team", team]).exits(0);
    }
    home
}

#[test]
fn a_teams_forbid_binds_whoever_is_in_it_now_and_the_reviewers_tools_know() {
    let home = two_teams();
    let _server = home.serve();
    let mut writers = ["ann", "bob"].map(|name| home.stdio(name)).map(|mut it| (it.new_workspace(), it));
    let mut codes = || {
        writers.each_mut().map(|(id, client)| {
            let draft = json!({ "workspace_id": id, "path": "drafts/a.md", "content": "" });
            client.call("computer_workspace_write", draft).code().to_owned()
        })
    };
    assert_eq!(codes(), ["", ""]);
    let proposed = home.beside("proposed").join("drafts.cedar");
    std::fs::write(&proposed, NO_DRAFTS).unwrap();
    let replayed = home
        .cli(&["policy", "replay", proposed.to_str().unwrap()])
        .exits(1)
        .says("ann, no-drafts: 1 allowed");
    assert!(!replayed.stdout.contains("bob"));

    home.write("policies/drafts.cedar", NO_DRAFTS);
    assert_eq!(codes(), ["policy_denied", ""]);
    home.cli(&["policy", "explain", "--agent", "ann"]).exits(0).says("no-drafts").says(r#"team "finance""#);
    home.edit("agents/ann/agent.toml", "finance", "sales");
    home.edit("agents/bob/agent.toml", "sales", "finance");
    assert_eq!(codes(), ["", "policy_denied"]);

    home.edit("policies/drafts.cedar", "finance", "finanse");
    home.cli(&["policy", "check"]).exits(0).says("finanse");
}

#[test]
#[ignore = "needs cvc5"]
fn a_rule_about_a_team_is_proved_and_its_examples_name_the_team() {
    let home = two_teams();
    home.write("policies/drafts.cedar", NO_DRAFTS);
    let claim = |team: &str| {
        let claim =
            NO_DRAFTS.replace("finance", team).replace(r#""no-drafts")"#, r#""ours") @says("No drafts.")"#);
        home.write("policies/properties/ours.cedar", claim);
        home.cli(&["policy", "prove"])
    };
    claim("finance").exits(0);
    claim("sales").exits(1).says(r#"team "sales""#);

    let [old, new] = ["old", "new"].map(|name| home.beside(name));
    std::fs::write(old.join("a.cedar"), NO_DRAFTS).unwrap();
    std::fs::write(new.join("a.cedar"), NO_DRAFTS.replace("finance", "sales")).unwrap();
    let diff =
        home.cli(&["policy", "diff", "--json", old.to_str().unwrap(), new.to_str().unwrap()]).exits(1).json();
    let write = diff["actions"].as_array().unwrap().iter().find(|one| one["action"] == "write").unwrap();
    let is_in = |side: &str| {
        let teams = write[side]["request"]["principal"]["parents"].as_array().unwrap();
        ["finance", "sales"].map(|name| teams.iter().any(|team| team["id"] == name))
    };
    assert_eq!([is_in("more"), is_in("less")], [[true, false], [false, true]]);
}
