//! What an approval covers, who can give one, and how many can wait.

use cedarchest::internals::{
    Attempt, Code, Gated, Language, Operator, Order, Refusal, Role, Surface, Threat, card_views,
};
use serde_json::json;

use super::{Site, admin, terminal, viewer};

const DONE: Result<Gated<()>, Refusal> = Ok(Gated::Done(()));

/// The policies behind the latest decision that refused an approved request.
fn refused_the_approval(site: &Site) -> serde_json::Value {
    let rows = site.home.rows("decisions.jsonl");
    let presented = |row: &&serde_json::Value| {
        row["requests"][0]["context"]["approved"] == true && row["verdict"] == "deny"
    };
    rows.iter().rfind(presented).unwrap()["policies"].clone()
}

#[test]
fn an_approval_lasts_for_the_configured_minutes_and_no_longer() {
    let site = Site::new();
    site.ask(Order::Renew, "");
    site.answer(true);
    site.server.clock.advance_seconds(30 * 60 - 1);
    assert_eq!(site.order(Order::Renew, ""), DONE);

    let stale = site.ask(Order::Revoke, "");
    site.answer(true);
    site.server.clock.advance_seconds(30 * 60);
    assert_ne!(site.ask(Order::Revoke, ""), stale);
    assert_eq!(refused_the_approval(&site), json!(["approval-is-fresh"]));
    assert_eq!(site.card_states(), ["expired", "pending", "used"]);
    assert_eq!(site.row()["state"], "ready");
}

#[test]
fn a_shortened_window_and_a_clock_set_back_each_void_an_approval() {
    let site = Site::new();
    site.ask(Order::Revoke, "");
    site.answer(true);
    site.server.clock.advance_seconds(-3600);
    site.ask(Order::Revoke, "");
    site.answer(true);
    site.home.edit("config.toml", "enabled = true", "enabled = true\nadmin_approval_minutes = 1");
    site.server.clock.advance_seconds(60);
    site.ask(Order::Revoke, "");
    assert_eq!(site.card_states(), ["expired", "expired", "pending"]);
}

#[test]
fn an_attach_voids_an_approval_and_a_write_does_not() {
    let mut site = Site::new();
    site.ask(Order::Renew, "");
    site.answer(true);
    assert_eq!(site.write("more.md"), "");
    assert_eq!(site.order(Order::Renew, ""), DONE);

    site.ask(Order::Delete, "");
    site.answer(true);
    site.ann.ok("computer_session_stop", json!({}));
    site.attach();
    site.ask(Order::Delete, "");
    assert_eq!(refused_the_approval(&site), json!(["approval-covers-the-state"]));
    assert_eq!(site.card_states(), ["pending", "used", "withdrawn"]);
}

#[test]
fn one_card_waits_for_each_action_and_reason_and_a_change_withdraws_it() {
    let site = Site::new();
    let first = site.ask(Order::Fence, "one");
    assert_eq!(site.ask(Order::Fence, "one"), first);
    site.server.gateway.gate.decide(&admin(), &first, true).unwrap();
    let other_reason = site.ask(Order::Fence, "two");
    let other_action = site.ask(Order::Revoke, "");
    assert_eq!(site.card_states(), ["approved", "pending", "pending"]);

    assert_eq!(site.order(Order::Fence, "one"), DONE);
    assert_ne!(site.ask(Order::Fence, "two"), other_reason);
    let refusal = site.server.gateway.gate.decide(&admin(), &other_action, true).unwrap_err();
    assert_eq!(refusal.policies, ["cards-are-decided-once"]);
    let notes: Vec<_> = site.cards().into_iter().filter_map(|card| card.note).collect();
    assert_eq!(notes, ["state_changed", "state_changed"]);
    assert_eq!(site.events("approval_withdrawn").len(), 2);
}

#[test]
fn only_an_admin_in_the_dashboard_answers_and_only_once() {
    let site = Site::new();
    let (gateway, card) = (&site.server.gateway, site.ask(Order::Revoke, ""));
    let admin_at_a_terminal = Operator { surface: Surface::Terminal, ..admin() };
    for (operator, also) in [
        (viewer(), None),
        (terminal().operator, None),
        (admin_at_a_terminal, None),
        (Operator::dashboard("x", Role::Unverified), Some("dashboard-needs-a-sign-in")),
    ] {
        let policies: Vec<_> = also.into_iter().chain(["only-dashboard-admins-decide"]).collect();
        assert_eq!(gateway.gate.decide(&operator, &card, true).unwrap_err().policies, policies);
        assert_eq!(gateway.oversight.set_threat(&operator, Threat::Red).unwrap_err().code, Code::Forbidden);
    }
    assert_eq!(card_views(gateway, &viewer(), Language::English).unwrap().len(), 1);
    assert_eq!(
        card_views(gateway, &terminal().operator, Language::English).unwrap_err().code,
        Code::Forbidden
    );
    assert_eq!(gateway.gate.decide(&admin(), "ap-none", true).unwrap_err().code, Code::NotFound);
    assert_eq!(site.ask(Order::Revoke, ""), card);

    gateway.gate.decide(&admin(), &card, false).unwrap();
    assert_eq!(gateway.gate.decide(&admin(), &card, true).unwrap_err().code, Code::Conflict);
    assert_eq!(site.order(Order::Revoke, "").unwrap_err().code, Code::ApprovalRejected);
}

#[test]
fn a_viewer_changes_nothing_even_with_an_approved_card_at_hand() {
    let site = Site::new();
    site.ask(Order::Revoke, "");
    site.answer(true);
    let before = site.row();
    for order in [Order::Fence, Order::Revoke, Order::Renew, Order::Delete] {
        let refusal =
            site.server.gateway.workspaces.order(&Attempt::new(viewer()), &site.id, order, "").unwrap_err();
        assert_eq!(refusal.policies, ["viewers-change-nothing"]);
    }
    assert_eq!((site.row(), site.card_states()), (before, vec!["approved".to_owned()]));
}

#[test]
fn an_admin_stops_a_session_at_once_whatever_else_is_broken() {
    let site = Site::new();
    site.home.write("policies/broken.cedar", "forbid (");
    site.home.write("approvals.db", "not a database");
    site.home.write("config.toml", "[");
    site.in_the_dashboard(Order::Revoke);
    assert_eq!(site.row()["state"], "revoked");
    assert!(site.server.gateway.sessions.list(&admin()).unwrap().is_empty());
    assert_eq!(site.events("computer_workspace_dashboard_action")[0]["agent_id"], "root");
}

#[test]
fn the_threat_level_holds_from_the_next_call() {
    let mut site = Site::new();
    site.server.gateway.oversight.set_threat(&admin(), Threat::Yellow).unwrap();
    assert_eq!(
        (site.write("a.md").as_str(), site.home.read("threat_level").as_str()),
        ("threat_level", "YELLOW\n")
    );
    site.server.gateway.oversight.set_threat(&admin(), Threat::Green).unwrap();
    assert_eq!(site.write("a.md"), "");
}

#[test]
fn renewing_revives_an_expired_workspace() {
    let mut site = Site::new();
    site.ann.ok("computer_session_stop", json!({}));
    site.server.clock.advance_seconds(31 * 86_400);
    assert_eq!(site.row()["state"], "expired");
    site.ask(Order::Renew, "");
    site.answer(true);
    assert_eq!(site.order(Order::Renew, ""), DONE);
    site.attach();
    assert_eq!(site.write("again.md"), "");
}

#[test]
fn the_inbox_is_bounded_and_unanswered_cards_expire() {
    let site = Site::new();
    let quiet = site.server.gateway.gate.pulse().unwrap();
    let cards: Vec<_> = (0..100).map(|reason| site.ask(Order::Fence, &reason.to_string())).collect();
    assert_eq!(site.order(Order::Fence, "one more").unwrap_err().policies, ["inbox-is-bounded"]);
    assert_eq!(site.ask(Order::Fence, "0"), cards[0]);
    let full = site.server.gateway.gate.pulse().unwrap();
    assert!(quiet.pending == 0 && full.pending == 100 && full.revision > quiet.revision);

    site.server.clock.advance_seconds(24 * 3600);
    assert_eq!(site.server.gateway.gate.decide(&admin(), &cards[0], true).unwrap_err().code, Code::Conflict);
    site.ask(Order::Fence, "one more");
    assert_eq!(site.server.gateway.gate.pulse().unwrap().pending, 1);
}
