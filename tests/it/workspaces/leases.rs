//! Leases, retention and a second gateway, on an injected clock.

use cedarchest::internals::{Code, Order, State};
use serde_json::json;

use super::rig::{Rig, admin};
use super::{Desk, START, STOP};

const DAY: i64 = 86_400;

#[test]
pub(super) fn a_lease_lasts_ninety_seconds_and_a_frozen_holder_cannot_write_after_losing_it() {
    let first = Rig::new();
    let second = first.beside();
    let id = first.start_new();
    first.clock.advance_seconds(80);
    first.tend();
    first.clock.advance_seconds(89);
    assert_eq!(second.start(id.as_str()).unwrap_err().code, Code::LeaseHeld);

    first.clock.advance_seconds(1);
    second.start(id.as_str()).unwrap();
    assert_eq!(first.write(&id, "a.md", "stale").unwrap_err().code, Code::LeaseLost);
    assert_eq!(first.write(&id, "a.md", "stale").unwrap_err().code, Code::NoSession);
    assert_eq!(second.write(&id, "a.md", "fresh").unwrap().data_revision, 1);
}

#[test]
#[ignore = "waits for the 15 s timer"]
fn a_running_gateway_renews_its_leases_by_itself() {
    let desk = Desk::new();
    let watcher = desk.home.embed();
    let lease_end = || watcher.gateway.workspaces.registered().unwrap()[0].lease_until_ms;
    let first = lease_end();
    crate::support::wait_until("a renewal", || lease_end() > first);
}

#[test]
pub(super) fn a_clock_that_jumps_never_gives_a_workspace_two_writers() {
    let first = Rig::new();
    let second = first.beside();
    let id = first.start_new();
    first.clock.advance_seconds(-DAY);
    first.write(&id, "a.md", "one").unwrap();
    first.tend();
    assert_eq!(second.start(id.as_str()).unwrap_err().code, Code::LeaseHeld);

    first.clock.advance_seconds(DAY);
    second.start(id.as_str()).unwrap();
    first.clock.advance_seconds(-DAY);
    assert_eq!(first.write(&id, "a.md", "two").unwrap_err().code, Code::LeaseLost);
    second.write(&id, "a.md", "three").unwrap();
}

#[test]
pub(super) fn a_second_gateway_waits_for_a_live_holder_and_not_for_a_dead_one() {
    let mut desk = Desk::new();
    desk.write("a.md", "one");
    let second = desk.home.serve();
    let mut there = desk.home.http(&second.url, "ann");
    there.refused(START, json!({"workspace": desk.id}), "lease_held");
    desk.ann.ok(STOP, json!({}));
    there.ok(START, json!({"workspace": desk.id}));
    there.ok(STOP, json!({}));

    desk.attach();
    desk.server.kill();
    assert_eq!(there.ok(START, json!({"workspace": desk.id}))["data_revision"], 1);
}

#[test]
pub(super) fn an_unattached_workspace_expires_stays_readable_and_can_be_renewed() {
    let rig = Rig::with("max_per_agent = 1\nretention_days = 2");
    let id = rig.start_new();
    rig.write(&id, "a.md", "kept").unwrap();
    rig.stop();
    rig.clock.advance_seconds(2 * DAY - 1);
    assert_eq!(
        (rig.workspace(&id).state, rig.start("new").unwrap_err().code),
        (State::Ready, Code::WorkspaceLimit)
    );

    rig.clock.advance_seconds(1);
    assert_eq!(rig.start(id.as_str()).unwrap_err().code, Code::Expired);
    assert_eq!(rig.write(&id, "a.md", "x").unwrap_err().code, Code::Expired);
    assert_eq!(rig.contents(&id), [("a.md".to_owned(), "kept".to_owned())]);
    rig.start_new();
    rig.stop();

    rig.gateway.upkeep.reconcile().unwrap();
    rig.home.edit("config.toml", "retention_days = 2", "retention_days = 0");
    assert_eq!(rig.workspace(&id).state, State::Expired);
    rig.order(&id, Order::Renew).unwrap();
    rig.clock.advance_seconds(4000 * DAY);
    rig.start(id.as_str()).unwrap();
}

#[test]
pub(super) fn only_the_gateway_with_the_instance_lock_reconciles_until_it_goes() {
    let first = Rig::with("retention_days = 1");
    let second = first.beside();
    let id = first.start_new();
    first.clock.advance_seconds(DAY);

    second.gateway.upkeep.reconcile().unwrap();
    assert_eq!(
        (second.workspace(&id).stored_state, second.workspace(&id).lease_holder.is_some()),
        (State::Ready, true)
    );
    drop(first);
    // A database lets go of a lock a moment after its connection has ended.
    crate::support::wait_until("the second to take over", || {
        second.gateway.upkeep.reconcile().unwrap();
        (second.workspace(&id).stored_state, second.workspace(&id).lease_holder) == (State::Expired, None)
    });
}

#[test]
pub(super) fn a_session_ends_when_idle_or_at_its_deadline_but_not_while_paused() {
    let rig = Rig::new();
    let id = rig.start_new();
    let pass = |minutes: i64| {
        for _ in 0..minutes {
            rig.clock.advance_seconds(60);
            rig.tend();
        }
    };
    pass(14);
    rig.write(&id, "a.md", "x").unwrap();
    pass(15);
    assert!(rig.write(&id, "a.md", "x").unwrap_err().message.contains("idle_minutes"));

    let session = rig.start(id.as_str()).unwrap().session_id;
    rig.gateway.sessions.pause(&admin(), session.as_str(), true).unwrap();
    pass(59);
    assert_eq!(
        (rig.write(&id, "a.md", "y").unwrap_err().code, rig.contents(&id).len()),
        (Code::SessionPaused, 1)
    );
    rig.gateway.sessions.pause(&admin(), session.as_str(), false).unwrap();
    rig.write(&id, "a.md", "y").unwrap();
    pass(1);
    assert!(rig.write(&id, "a.md", "z").unwrap_err().message.contains("max_session_minutes"));
}

#[test]
pub(super) fn a_revoked_workspace_shows_its_status_only() {
    let rig = Rig::new();
    let id = rig.start_new();
    rig.write(&id, "a.md", "kept").unwrap();
    rig.order(&id, Order::Revoke).unwrap();

    let listed = rig.list(&id);
    assert_eq!((listed.status.state, listed.files.len()), (State::Revoked, 0));
    let refusals = [
        rig.read(&id, "a.md").unwrap_err(),
        rig.write(&id, "a.md", "x").unwrap_err(),
        rig.start(id.as_str()).unwrap_err(),
    ];
    assert_eq!(refusals.map(|refusal| refusal.code), [Code::Revoked; 3]);
    rig.order(&id, Order::Regrant).unwrap();
    assert_eq!(rig.read(&id, "a.md").unwrap(), "kept");
}
