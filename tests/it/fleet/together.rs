//! What one gateway stores, another decides by.

use serde_json::json;

use super::{Pair, READ, START, WRITE, file, first_home, get, noise, pending_card, put, read, text};
use crate::support::{wait_for, wait_until};

#[test]
#[ignore = "needs PostgreSQL"]
fn large_files_stream_and_a_purge_or_a_delete_leaves_no_row() {
    let pair = Pair::new();
    let (mut ann, token, admin) = (pair.client(0, "ann"), pair.homes[0].token("ann"), pair.admin(1));
    let (id, [first, second]) = (ann.new_workspace(), pair.servers.each_ref().map(|it| &it.url));
    let lines = format!("{}needle\n", "hay\n".repeat(131_072));
    for content in [noise(3_000_000), noise(1 << 20), lines.into_bytes()] {
        put(first, &token, &id, "big.txt", &content);
        assert!(get(second, &token, &id, "big.txt") == content);
    }
    let found =
        pair.client(1, "ann").ok("computer_workspace_search", json!({"workspace_id": id, "query": "needle"}));
    assert_eq!(found["matches"], json!([{"path": "big.txt", "line": 131_073}]));
    ann.ok(
        "computer_workspace_edit",
        json!({"workspace_id": id, "path": "big.txt", "old_string": "needle", "new_string": "pin"}),
    );
    ann.ok("computer_workspace_restore", json!({"workspace_id": id, "revision": 1}));
    assert!(get(second, &token, &id, "big.txt") == noise(3_000_000));

    let count = |table: &str| pair.database.ask(&format!("SELECT count(*) FROM {table}"));
    assert_eq!(count("blobs"), "4");
    admin.ok("computer_workspaces.purge", file(&id, "big.txt"));
    assert_eq!(count("blobs"), "1");
    admin.ok("computer_workspaces.delete", json!({"workspace_id": id}));
    assert_eq!(["blob_parts", "changes", "versions", "files", "workspaces"].map(count), ["0"; 5]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_card_a_grant_and_a_budget_are_the_fleets() {
    let home = first_home();
    home.write(
        "policies/site.cedar",
        r#"@id("ask") forbid (principal, action == Action::"write", resource) when { context.path == "ask.md" } unless { context.approved };
        @id("budget") forbid (principal == Employee::"bob", action == Action::"enumerate", resource) when { principal.usage.callsThisHour >= 4 };"#,
    );
    let pair = Pair::from(home);
    let (admin, mut ann) = (pair.admin(1), pair.client(0, "ann"));
    let id = ann.new_workspace();
    let call = ann.begin(WRITE, text(&id, "ask.md", "one"));
    admin.ok("approvals.decide", json!({"id": pending_card(&admin)["id"], "approve": true, "scope": "day"}));
    assert!(!ann.answer(call).is_error);
    ann.ok("computer_session_stop", json!({}));

    let mut ann = pair.client(1, "ann");
    ann.ok(START, json!({"workspace": id}));
    ann.ok(WRITE, text(&id, "ask.md", "two"));
    let grant = admin.ok("grants.list", json!({}))["grants"][0]["id"].take();
    admin.at(&pair.servers[0].url).ok("grants.revoke", json!({"id": grant}));
    let call = ann.begin(WRITE, text(&id, "ask.md", "three"));
    admin.ok("approvals.decide", json!({"id": pending_card(&admin)["id"], "approve": false}));
    assert_eq!(ann.answer(call).code(), "approval_rejected");

    // The hour may turn once.
    let mut bobs = [pair.client(0, "bob"), pair.client(1, "bob")];
    let allowed = (0..12)
        .take_while(|turn| !bobs[turn % 2].call("computer_workspace_list", json!({})).is_error)
        .count();
    assert!(allowed == 4 || (allowed <= 8 && jiff::Timestamp::now().as_second() % 900 < 60), "{allowed}");
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn a_label_taken_on_one_machine_is_ahead_of_what_a_command_writes_on_another() {
    let home = first_home();
    let label = r#"@id("pay") @label("pay") permit (principal, action == Action::"read", resource) when { context.path == "pay.md" };"#;
    home.write("policies/pay.cedar", label);
    let (root, pair) = (home.beside("project"), Pair::from(home));
    let (admin, mut here, mut there) = (pair.admin(0), pair.client(0, "ann"), pair.client(1, "ann"));
    let labels = |at: usize| admin.ok("employees.list", json!({}))["employees"][at]["labels"].take();
    let id = here.new_workspace();
    here.ok(WRITE, text(&id, "pay.md", "5100"));
    there.ok("bash", json!({"command": "touch begun; sleep 600", "run_in_background": true}));
    wait_until("the command", || root.join("begun").exists());
    here.ok(READ, file(&id, "pay.md"));

    // The same path on another machine is another folder.
    pair.client(0, "bob").ok("bash", json!({"command": "true"}));
    assert_eq!(labels(1), json!([]));
    pair.client(1, "bob").ok("bash", json!({"command": "true"}));
    assert_eq!(labels(1), json!(["pay"]));

    admin.ok("employees.clear_labels", json!({"name": "ann"}));
    assert_eq!((labels(0), pair.database.ask("SELECT count(*) FROM commands")), (json!([]), "0".into()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sign_in_a_removal_and_the_maintainers_lock_hold_for_all() {
    let mut pair = Pair::new();
    let here = pair.admin(0);
    let (there, id) = (here.at(&pair.servers[1].url), pair.client(1, "ann").new_workspace());
    there.ok("employees.remove", json!({"name": "ann"}));
    here.ok("employees.add", json!({"name": "ann"}));
    here.ok("employees.set_switch", json!({"name": "ann", "switch": "computer_use", "on": true}));
    pair.client(0, "ann").refused(READ, file(&id, "a.md"), "not_found");
    there.ok("logout", json!({}));
    here.refused("employees.list", json!({}), 401, "unauthorized");

    let maintainers = |pair: &Pair| {
        let status = pair.homes[1].cli(&["fleet", "status", "--json"]).exits(0).json();
        let all = status["gateways"].as_array().unwrap().iter();
        Vec::from_iter(
            all.filter(|it| it["maintainer"] == true).map(|it| it["url"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(maintainers(&pair), [pair.servers[0].url.clone()]);
    pair.servers[0].kill();
    wait_until("the other to maintain", || maintainers(&pair) == [pair.servers[1].url.clone()]);
    pair.homes[1].cli(&["fleet", "status"]).exits(0).says("silent");
}

#[test]
#[ignore = "needs PostgreSQL, Docker and the browser's image"]
fn a_container_mounts_a_copy_that_follows_changes_from_anywhere() {
    let home = first_home();
    home.edit("config.toml", "\"none\"", "\"docker\"");
    let pair = Pair::from(home);
    let (mut first, mut ann) = (pair.client(0, "ann"), pair.client(1, "ann"));
    let id = first.ok(START, json!({"workspace": "new", "browser": false}))["workspace_id"]
        .as_str()
        .unwrap()
        .to_owned();
    first.ok(WRITE, text(&id, "a/b.md", "one"));
    first.ok("computer_session_stop", json!({}));

    assert_eq!(ann.ok(START, json!({"workspace": id}))["mount_path"], "/workspace/files");
    let container = crate::browser::only_container(&pair.homes[1]);
    let inside = || {
        crate::browser::inside(&container, "root", "cat /workspace/files/a/* /dev/null").unwrap_or_default()
    };
    assert_eq!(inside(), "one");
    ann.ok(WRITE, text(&id, "a/c.md", "two"));
    assert_eq!(inside(), "onetwo");
    pair.admin(0).ok("computer_workspaces.restore", json!({"workspace_id": id, "revision": 1}));
    wait_for("the restore", || (inside() == "one").then_some(()));
    assert_eq!(read(&mut ann, file(&id, "a/b.md")), "one");
    ann.ok("computer_session_stop", json!({}));
    let copies = crate::doctor::tree(&pair.homes[1].path().join("mounted_workspaces"));
    assert!(copies.keys().all(|path| !path.to_string_lossy().contains("ws-")), "{:?}", copies.keys());
}
