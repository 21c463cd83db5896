//! Sharing a workspace, and handing one over.

use cedarchest::internals::{Attempt, Gated, Order, ShareAccess, Sharee};
use serde_json::{Value, json};

use super::teams::WORKSPACES;
use super::{Site, add_admin, admin};
use crate::support::{Answer, Client, unfence};

const READ: &str = "computer_workspace_read";

/// `ann`'s workspace has had a secret, and `bob` is in `sales`.
fn site_and_bob() -> (Site, Client) {
    let mut site = Site::new();
    for content in ["a secret", "public"] {
        let arguments = site.writing("plan.md", content);
        site.ann.ok("computer_workspace_write", arguments);
    }
    site.home.write("teams/sales.toml", WORKSPACES);
    let bob = hire(&site, "bob");
    (site, bob)
}

fn hire(site: &Site, name: &str) -> Client {
    site.home
        .write(&format!("agents/{name}/agent.toml"), WORKSPACES.replacen('\n', "\nteams = ['sales']\n", 1));
    site.home.http(&site.server.url, name)
}

fn bob() -> Sharee {
    Sharee::Employee("bob".parse().unwrap())
}

fn sales() -> Sharee {
    Sharee::Team("sales".parse().unwrap())
}

fn call(site: &Site, client: &mut Client, tool: &str, mut arguments: Value) -> Answer {
    arguments["workspace_id"] = json!(site.id);
    client.call(tool, arguments)
}

/// The code of a read, after checking that the list agrees with it.
#[track_caller]
fn reading(site: &Site, client: &mut Client) -> String {
    let code = call(site, client, READ, json!({ "path": "plan.md" })).code().to_owned();
    let listed = client.ok("computer_workspace_list", json!({})).to_string();
    assert_eq!(listed.contains(site.id.as_str()), code.is_empty(), "{code}: {listed}");
    code
}

#[test]
fn a_share_to_read_takes_no_lease_changes_nothing_and_has_no_past() {
    let (mut site, mut bob) = site_and_bob();
    assert_eq!(reading(&site, &mut bob), "not_found");
    site.ops("share", &["--employee", "bob", "--access", "read"]).exits(3);
    site.answer(true);
    site.ops("share", &["--employee", "bob", "--access", "write"]).exits(3);
    site.ops("share", &["--employee", "bob", "--access", "read"]).exits(0);
    assert_eq!(reading(&site, &mut bob), "");
    assert_eq!(site.write("later.md"), "", "the owner's session goes on");

    let listed = bob.ok("computer_workspace_list", json!({}))["workspaces"][0].clone();
    assert_eq!([&listed["owner"], &listed["access"]], ["ann", "read"]);
    assert_eq!(
        unfence(&call(&site, &mut bob, READ, json!({ "path": "plan.md", "revision": 3 })).value["content"]),
        "public"
    );
    assert_eq!(
        call(&site, &mut bob, READ, json!({ "path": "plan.md", "revision": 2 })).code(),
        "history_gone"
    );
    for filter in [json!({}), json!({ "path": "plan.md" }), json!({ "limit": 1 })] {
        let history = call(&site, &mut bob, "computer_workspace_history", filter).value;
        assert!(
            history["changes"].as_array().unwrap().iter().all(|change| change["revision"] == 4),
            "{history}"
        );
        assert!(history["next_cursor"].is_null(), "{history}");
    }

    site.ann.ok("computer_session_stop", json!({}));
    bob.refused("computer_session_start", json!({ "workspace": site.id }), "forbidden");
    assert!(bob.call("computer_workspace_write", site.writing("plan.md", "mine")).is_error);
    assert_eq!(site.row()["leased"], false);
}

#[test]
fn writers_take_turns_history_says_who_and_an_ended_share_binds_the_next_call() {
    let (mut site, mut bob) = site_and_bob();
    site.in_the_dashboard(Order::Share(sales(), ShareAccess::Write));
    let attach = json!({ "workspace": site.id });
    assert!(bob.call("computer_session_start", attach.clone()).is_error);
    site.ann.ok("computer_session_stop", json!({}));
    bob.ok("computer_session_start", attach.clone());
    assert!(site.ann.call("computer_session_start", attach).is_error);
    bob.ok("computer_workspace_write", site.writing("plan.md", "Bob's"));
    assert_eq!(
        call(&site, &mut bob, "computer_workspace_restore", json!({ "revision": 2 })).code(),
        "history_gone"
    );

    let history =
        site.ann.ok("computer_workspace_history", json!({ "workspace_id": site.id, "path": "plan.md" }));
    let writers: Vec<&Value> =
        history["changes"].as_array().unwrap().iter().map(|change| &change["by"]).collect();
    assert_eq!(writers, ["bob", "ann", "ann"]);

    site.in_the_dashboard(Order::Share(sales(), ShareAccess::Read));
    assert!(bob.call("computer_workspace_write", site.writing("plan.md", "again")).is_error);
    assert_eq!(reading(&site, &mut bob), "");
    site.in_the_dashboard(Order::Share(sales(), ShareAccess::None));
    assert_eq!(reading(&site, &mut bob), "not_found");
    site.attach();
}

#[test]
fn whoever_leaves_the_team_loses_its_share_and_the_lease() {
    let (mut site, mut bob) = site_and_bob();
    site.in_the_dashboard(Order::Share(sales(), ShareAccess::Write));
    site.ann.ok("computer_session_stop", json!({}));
    bob.ok("computer_session_start", json!({ "workspace": site.id }));
    site.home.write("agents/bob/agent.toml", WORKSPACES);
    assert!(bob.call("computer_workspace_write", site.writing("plan.md", "late")).is_error);
    assert_eq!(reading(&site, &mut bob), "not_found");
    site.server.block_on(site.server.gateway.computers.tend_sessions());
    site.attach();
}

#[test]
fn a_new_employee_of_an_old_name_inherits_no_share() {
    for by_hand in [false, true] {
        let (site, mut first) = site_and_bob();
        site.in_the_dashboard(Order::Share(bob(), ShareAccess::Write));
        assert_eq!(reading(&site, &mut first), "");
        if by_hand {
            std::fs::remove_dir_all(site.home.path().join("agents/bob")).unwrap();
        } else {
            site.server
                .gateway
                .people
                .remove_employee(&Attempt::new(admin()), &"bob".parse().unwrap())
                .unwrap();
        }
        let mut second = hire(&site, "bob");
        second.ok("computer_workspace_list", json!({}));
        assert_eq!(site.events("request_refused"), [""; 0]);
        assert_eq!(reading(&site, &mut second), "not_found");
        site.server.clock.advance_seconds(2);
        site.in_the_dashboard(Order::Share(bob(), ShareAccess::Read));
        assert_eq!(reading(&site, &mut second), "");
    }
}

#[test]
fn a_share_gives_nothing_of_a_revoked_workspace_and_needs_someone_to_go_to() {
    let (site, mut bob) = site_and_bob();
    for whom in [["--employee", "nobody"], ["--team", "nothing"], ["--employee", "ann"]] {
        site.ops("share", &[&whom[..], &["--access", "read"]].concat()).exits(1).says(whom[1]);
    }
    assert!(site.cards().is_empty());
    site.in_the_dashboard(Order::Share(sales(), ShareAccess::Write));
    site.in_the_dashboard(Order::Revoke);
    assert_eq!(call(&site, &mut bob, READ, json!({ "path": "plan.md" })).code(), "revoked");
}

#[test]
fn a_handover_moves_the_workspace_and_leaves_its_owner_employed() {
    let (mut site, mut bob) = site_and_bob();
    add_admin(&site.home);
    let to_bob = Order::Reassign("bob".parse().unwrap());
    assert!(matches!(site.order(to_bob.clone(), ""), Ok(Gated::Waiting { .. })));
    site.in_the_dashboard(to_bob);
    assert_ne!(site.write("late.md"), "");
    site.ann.refused(READ, json!({ "workspace_id": site.id, "path": "plan.md" }), "not_found");
    bob.ok("computer_session_start", json!({ "workspace": site.id }));
    bob.ok("computer_workspace_write", site.writing("plan.md", "Bob's"));
    site.ann.new_workspace();

    // Its first owner's removal is now nothing to it.
    site.server.gateway.people.remove_employee(&Attempt::new(admin()), &"ann".parse().unwrap()).unwrap();
    assert_eq!(reading(&site, &mut bob), "");
}
