//! `ops computer-workspaces`, as a person runs it.

use cedarchest::internals::Order;
use serde_json::json;

use super::{GO_TO_THE_INBOX, Site};
use crate::support::{TestHome, finish};

#[test]
fn a_revoke_is_requested_then_applied_once_and_stops_the_live_session() {
    let mut site = Site::new();
    site.ops("revoke", &[]).exits(3).says(GO_TO_THE_INBOX).says("within 30 minutes").says("user add");
    assert_eq!(site.write("before.md"), "");
    site.answer(true);
    assert_eq!(site.row()["state"], "ready", "approving does not act");

    site.ops("revoke", &[]).exits(0).says("Revoked");
    assert_eq!(site.write("after.md"), "revoked");
    assert!(site.server.gateway.sessions.list(&super::admin()).unwrap().is_empty());

    site.in_the_dashboard(Order::Regrant);
    site.ops("revoke", &[]).exits(3);
    assert_eq!(site.row()["state"], "ready", "a used approval is not replayed");
    assert_eq!(site.card_states(), ["pending", "used"]);
    site.answer(false);
    site.ops("revoke", &[]).exits(1).says("root said no");

    assert_eq!(site.phases(), ["requested", "applied", "requested", "refused"]);
    for row in site.events("computer_workspace_cli_action") {
        assert_eq!(row["agent_id"], "本機指令列（身分未驗證）");
        assert_eq!(
            (&row["details"]["action"], &row["details"]["workspace_id"]),
            (&json!("revoke"), &json!(site.id))
        );
    }
    assert_eq!(site.events("computer_workspace_cli_action")[1]["details"]["approved_by"], "root");
    site.ops("revoke", &[]).exits(3);
}

#[test]
fn each_order_has_its_effect_after_its_approval() {
    let mut site = Site::new();
    let approved = |site: &Site, action: &str, more: &[&str]| {
        let more = [more, &["--json"]].concat();
        assert_eq!(site.ops(action, &more).exits(3).json()["approval_id"], site.pending().id.as_str());
        site.answer(true);
        assert_eq!(site.ops(action, &more).exits(0).json()["phase"], "applied");
    };

    approved(&site, "fence", &["--reason", "runaway"]);
    assert_eq!(site.write("a.md"), "lease_lost");
    site.attach();
    assert_eq!(site.write("a.md"), "");

    site.in_the_dashboard(Order::Revoke);
    approved(&site, "regrant", &[]);
    assert_eq!(site.row()["state"], "ready");

    let expiry = site.row()["expires_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    approved(&site, "renew", &[]);
    assert!(site.row()["expires_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() > expiry);

    site.ops("delete", &[]).exits(2).says("--confirm");
    approved(&site, "delete", &["--confirm"]);
    assert!(site.row().is_null());
    assert!(!site.home.path().join("computer_workspaces").join(site.id.as_str()).exists());
    site.ops("delete", &["--confirm"]).exits(1).says("There is no workspace");
}

#[test]
fn an_ownerless_workspace_is_reassigned_to_the_approved_owner_only() {
    let mut site = Site::new();
    for name in ["bob", "eve"] {
        site.home.write(&format!("agents/{name}/agent.toml"), site.home.read("agents/ann/agent.toml"));
    }
    site.ops("reassign", &["--owner", "ann"]).exits(1).says("owns this workspace already");
    site.ann.ok("computer_session_stop", json!({}));
    site.home.cli(&["agent", "remove", "ann"]).exits(0);
    site.ops("reassign", &["--owner", "nobody"]).exits(1).says("no employee nobody");
    assert!(site.cards().is_empty());

    site.ops("reassign", &["--owner", "bob"]).exits(3);
    site.answer(true);
    site.ops("reassign", &["--owner", "eve"]).exits(3);
    site.ops("reassign", &["--owner", "bob"]).exits(0);
    let mut bob = site.home.http(&site.server.url, "bob");
    let read = bob.ok("computer_workspace_read", json!({ "workspace_id": site.id, "path": "note.md" }));
    assert_eq!(read["bytes"], 5);
    assert_eq!(site.card_states(), ["used", "withdrawn"]);
}

#[test]
fn the_list_needs_no_approval_and_speaks_the_locale() {
    let site = Site::new();
    let list = |more: &[&str]| site.home.command(&[&["ops", "computer-workspaces", "list"], more].concat());
    let listed = finish(&mut list(&["--json"]), "").exits(0).json();
    let row = &listed["workspaces"][0];
    assert_eq!(
        (&row["workspace_id"], &row["owner"], &row["state"]),
        (&json!(site.id), &json!("ann"), &json!("ready"))
    );
    assert_eq!((&row["bytes_used"], &row["files_used"]), (&json!(5), &json!(1)));
    assert!(row["lease_until"].is_string());

    finish(&mut list(&["--owner", "ann"]), "")
        .exits(0)
        .says(site.id.as_str())
        .says("5 B")
        .says("1 workspace");
    finish(&mut list(&["--owner", "bob"]), "").exits(0).says("bob has no workspaces");
    finish(list(&[]).env("LC_ALL", "zh_TW.UTF-8"), "").exits(0).says("擁有者").says("1 個工作區");
    finish(site.ops_command("regrant", &[]).env("LANG", "zh_TW.UTF-8"), "").exits(1).says("不適用這個動作");
    assert!(!site.home.path().join("approvals.db").exists());
}

#[test]
fn listing_creates_neither_a_home_nor_a_registry() {
    let missing = TestHome::empty();
    missing.cli(&["ops", "computer-workspaces", "list"]).exits(1).says("There is no home");
    assert!(!missing.path().exists());
    let home = TestHome::new();
    home.cli(&["ops", "computer-workspaces", "list"]).exits(0).says("No workspaces");
    assert!(!home.path().join("computer_workspaces.db").exists());
}

#[test]
fn an_agents_identity_refuses_even_an_approved_command() {
    let site = Site::new();
    site.ops("revoke", &[]).exits(3);
    site.answer(true);
    for product in ["CEDARCHEST", "DUDUCLAW"] {
        for name in ["AGENT_ID", "AGENT_TOKEN", "SESSION_ID", "TURN_ID"] {
            let variable = format!("{product}_{name}");
            finish(site.ops_command("revoke", &[]).env(&variable, ""), "").exits(1).says(&variable);
        }
    }
    let mut list = site.home.command(&["ops", "computer-workspaces", "list"]);
    assert_eq!(finish(list.env("DUDUCLAW_AGENT_ID", "ann"), "").exits(1).stdout, "");
    assert_eq!(site.phases()[1..], ["refused"; 9]);
    assert_eq!(
        (site.row()["state"].as_str(), site.card_states()),
        (Some("ready"), vec!["approved".to_owned()])
    );
}

#[test]
fn waiting_acts_on_a_yes_and_gives_up_on_a_no_or_a_change() {
    let site = Site::new();
    let waited = |meanwhile: &dyn Fn()| {
        let mut command = site.ops_command("renew", &["--wait"]);
        let terminal = std::thread::spawn(move || finish(&mut command, ""));
        site.pending();
        meanwhile();
        terminal.join().unwrap()
    };
    let before = site.version();
    waited(&|| site.answer(false)).exits(1).says("said no");
    assert_eq!(site.version(), before);
    waited(&|| site.answer(true)).exits(0).says(GO_TO_THE_INBOX).says("Renewed");
    assert_eq!(site.version(), before + 1);
    waited(&|| site.in_the_dashboard(Order::Fence)).exits(1).says("withdrawn");
    assert_eq!(site.card_states(), ["denied", "used", "withdrawn"]);
}

#[test]
fn a_reason_stays_text_and_is_bounded() {
    let site = Site::new();
    let reason = "'); DROP TABLE cards;--\n\u{1b}[2J<b>界</b>";
    site.ops("fence", &["--reason", reason]).exits(3);
    assert_eq!(site.pending().fields.last().unwrap().value, reason);
    assert_eq!(site.events("computer_workspace_cli_action")[0]["details"]["reason"], reason);
    site.ops("fence", &["--reason", &"界".repeat(501)]).exits(1).says("500 characters");
    site.home.cli(&["ops", "computer-workspaces", "fence", "../x"]).exits(2).says("is not a workspace id");
    assert_eq!(site.cards().len(), 1);
}
