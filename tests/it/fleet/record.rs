//! The fleet's logs.

use serde_json::json;

use super::{Pair, WRITE, text};
use crate::support::wait_until;

#[test]
#[ignore = "needs PostgreSQL"]
fn every_acknowledged_write_is_on_record_after_its_machine_is_gone() {
    let mut pair = Pair::new();
    let mut ann = pair.client(1, "ann");
    let id = ann.new_workspace();
    for number in 0..150 {
        ann.ok(WRITE, text(&id, &format!("drafts/{number}.md"), "x"));
    }
    pair.servers[1].kill();
    std::fs::remove_dir_all(pair.homes[1].path()).unwrap();

    let (home, admin) = (&pair.homes[0], pair.admin(0));
    let tail = home
        .cli(&["audit", "tail", "--log", "decisions", "--action", "write", "--since", "1h", "--json"])
        .exits(0);
    assert_eq!(tail.stdout.lines().count(), 150);
    assert!(admin.page("/activity?action=write").contains("149.md"));
    assert!(admin.page("/employees/ann").contains("148.md"));
    let last: serde_json::Value = serde_json::from_str(tail.stdout.lines().last().unwrap()).unwrap();
    home.cli(&["policy", "explain", last["id"].as_str().unwrap()]).says("drafts/149.md");
    let rule = home.beside("candidate").join("drafts.cedar");
    std::fs::write(&rule, r#"@id("no") forbid (principal, action == Action::"write", resource);"#).unwrap();
    assert_eq!(
        home.cli(&["policy", "replay", rule.to_str().unwrap(), "--json"]).exits(1).json()["changed"],
        150
    );

    let verified = home.cli(&["audit", "verify", "--json"]).exits(0).json();
    assert_eq!(verified["logs"].as_array().unwrap().len(), 4, "{verified}");
    pair.database.ask("UPDATE log_parts SET bytes = convert_to(replace(convert_from(bytes, 'UTF8'), 'drafts/77.md', 'drafts/78.md'), 'UTF8')");
    home.cli(&["audit", "verify"]).exits(1).says("changed");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_machine_that_begins_its_log_anew_shows_as_a_break_and_loses_no_row() {
    let mut pair = Pair::new();
    pair.client(1, "ann").new_workspace();
    pair.servers[1].terminate();
    std::fs::remove_file(pair.homes[1].path().join("decisions.jsonl")).unwrap();
    pair.servers[1].restart();
    pair.client(1, "bob").new_workspace();
    let created = pair.homes[0].cli(&["audit", "tail", "--log", "decisions", "--action", "create"]).exits(0);
    created.says("ann").says("bob");
    pair.homes[0].cli(&["audit", "verify"]).exits(1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_past_their_age_go_and_the_rest_still_verifies() {
    let database = crate::support::postgres::Database::new();
    let home = super::founded(super::first_home(), &database.url());
    let (gateway, parts) =
        (home.embed(), || database.ask("SELECT count(*) FROM log_parts WHERE generation = 1"));
    assert_ne!(parts(), "0");
    gateway.clock.advance_seconds(91 * 86_400);
    wait_until("the old rows to go", || {
        gateway.gateway.guard.tend_logs().unwrap();
        parts() == "0"
    });
    home.stdio("ann").ok("computer_workspace_list", json!({}));
    home.cli(&["audit", "verify"]).exits(0);
}
