//! `fleet apply` and `fleet pull`.

use serde_json::json;

use super::{Pair, START, WRITE, approve, pending_card, text};

const NO_DRAFTS: &str = "\u{feff}@id(\"no-drafts\")\r\nforbid (principal, action == Action::\"write\", resource) when { context.path like \"drafts/*\" };\r\n";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_file_binds_nobody_until_an_admin_approves_it_and_then_the_next_call_everywhere() {
    let pair = Pair::new();
    let (home, mut ann) = (&pair.homes[0], pair.client(1, "ann"));
    let id = ann.new_workspace();
    home.cli(&["fleet", "apply"]).exits(0).says("No settings file");
    home.write("policies/drafts.cedar", NO_DRAFTS);
    home.write("teams/finance.toml", "[capabilities]\ncomputer_use = true\n");
    home.write("agents/cy/agent.toml", "[capabilities]\nteams = [\"finance\"]\n");
    home.cli(&["doctor"]).says("not in force: agents/cy/agent.toml");
    home.cli(&["fleet", "apply"]).exits(3);
    assert!(pending_card(&pair.admin(1)).to_string().contains("no-drafts"));
    ann.ok(WRITE, text(&id, "drafts/a.md", "before"));

    // The yes is to the texts that were shown.
    approve(&pair.admin(1));
    home.write("policies/drafts.cedar", NO_DRAFTS.replace("drafts/*", "other/*"));
    home.cli(&["fleet", "apply"]).exits(3);
    home.write("policies/drafts.cedar", NO_DRAFTS);
    home.cli(&["fleet", "apply"])
        .exits(0)
        .says("agents/cy/agent.toml, policies/drafts.cedar, teams/finance.toml");
    assert_eq!(
        ann.refused(WRITE, text(&id, "drafts/a.md", "after"), "policy_denied")["policies"][0],
        "no-drafts"
    );
    pair.client(1, "cy").ok(START, json!({}));
    pair.homes[1].cli(&["policy", "check"]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_change_is_never_overwritten_and_a_pull_loses_nothing() {
    let pair = Pair::new();
    let (home, ann) = (&pair.homes[0], "agents/ann/agent.toml");
    pair.admin(1).ok("employees.set_switch", json!({"name": "ann", "switch": "shell", "on": false}));
    home.cli(&["fleet", "apply"]).exits(0).says("No settings file");
    home.edit(ann, "denied_tools = []", "denied_tools = [\"edit\"]");
    home.edit("config.toml", "= 20", "= 19");
    home.cli(&["fleet", "apply"]).exits(1).says("newer change of agents/ann/agent.toml");
    home.cli(&["fleet", "pull"]).exits(0).says(".mine");
    assert!(
        home.read(ann).contains("shell = false") && home.read(&format!("{ann}.mine")).contains("[\"edit\"]")
    );
    pair.approved(&["fleet", "apply"]).exits(0).says("every gateway: config.toml");

    // A machine that has joined has none of the files, and that removes none.
    pair.homes[1].cli(&["fleet", "apply"]).exits(0).says("No settings file");
    pair.homes[1].cli(&["fleet", "pull"]).exits(0);
    assert_eq!(pair.homes[1].read("config.toml"), home.read("config.toml"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_would_switch_anyone_off_by_mistake_is_not_sent() {
    let pair = Pair::new();
    let home = &pair.homes[0];
    for (path, content, complaint) in [
        ("policies/a.cedar", "forbid (", "a.cedar"),
        ("teams/a.toml", "[capabilities]\nshell = 1", "true or false"),
        ("agents/cy/agent.toml", "[capabilities]\nteams = ['none']", "teams/none.toml"),
        ("agents/ANN/agent.toml", "", "ANN"),
    ] {
        home.write(path, content);
        home.cli(&["fleet", "apply"]).exits(1).says(complaint);
        std::fs::remove_file(home.path().join(path)).unwrap();
    }
    home.edit("config.toml", "= 20", "= 21");
    home.cli(&["fleet", "apply"]).exits(1).says("max_per_agent");
    std::fs::remove_file(home.path().join("agents/bob/agent.toml")).unwrap();
    home.cli(&["fleet", "apply"]).exits(1).says("agent remove bob");
    assert_eq!(pair.database.ask("SELECT count(*) FROM cards"), "0");
}
