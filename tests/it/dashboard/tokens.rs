//! Replacing an employee's token, through the API, from a terminal and on the Employees page.

use serde_json::json;

use super::in_chromium::signed_in;
use super::{Visitor, home};
use crate::support::wait_until;

#[test]
fn an_admin_replaces_a_token_and_its_computer_session_ends_on_another_gateway() {
    let home = home();
    let (server, other) = (home.serve(), home.serve());
    let (ada, old) = (Visitor::login(&server.url, "ada"), home.token("ann"));
    let mut thief = home.http(&other.url, "ann");
    let id = thief.new_workspace();
    ada.viewer().refused("employees.rotate_token", json!({"name": "ann"}), 403, "forbidden");
    ada.refused("employees.rotate_token", json!({"name": "bob"}), 404, "not_found");
    assert_eq!(home.token("ann"), old);

    let new = ada.ok("employees.rotate_token", json!({"name": "ann"}))["token"].take();
    assert!(new != old && new == home.token("ann"));
    wait_until("the lease to end", || {
        ada.ok("computer_workspaces.list", json!({}))["workspaces"][0]["leased"] == false
    });
    assert!(home.read("decisions.jsonl").contains("replaced-tokens-keep-nothing"));
    home.http(&server.url, "ann").ok("computer_session_start", json!({"workspace": id}));
}

#[test]
fn a_terminal_replaces_a_token_only_with_an_admin_s_yes() {
    let home = home();
    let server = home.serve();
    let (ada, old) = (Visitor::login(&server.url, "ada"), home.token("ann"));
    let rotate = || home.cli(&["agent", "token", "ann", "--rotate"]);
    rotate().exits(3);
    assert_eq!(home.token("ann"), old);
    let card = ada.ok("approvals.list", json!({}))["approvals"][0].take();
    assert_eq!(card["title"], "Replace the token of ann");
    ada.ok("approvals.decide", json!({"id": card["id"], "approve": true}));
    let new = rotate().exits(0).stdout;
    assert!(new.trim() != old && new == home.token("ann") + "\n");
    rotate().exits(3);
    let logs = home.read("security_audit.jsonl") + &home.read("decisions.jsonl");
    assert!(logs.contains("rotate_token") && !logs.contains(&new.trim()[4..]));
}

#[test]
#[ignore = "needs chromium-headless-shell"]
fn the_employees_page_replaces_a_token_and_shows_the_new_one() {
    let home = home();
    let (server, old) = (home.serve(), home.token("ann"));
    let mut admin = signed_in(&server.url, "ada", "/employees");
    admin.click("[data-open]", "New token");
    admin.follow("dialog[open] button", "Replace");
    admin.sees("ann has a new token");
    assert_ne!(home.token("ann"), old);
    admin.sees(&home.token("ann"));
}
