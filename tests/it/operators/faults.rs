//! Fails each step on the disk from filing a request to applying it, and damages the inbox.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

use cedarchest::config::Home;
use cedarchest::domain::administer::Order;
use cedarchest::domain::{Code, Faults};
use cedarchest::gateway::gate::Gated;
use cedarchest::gateway::{Gateway, Options};

use super::{Site, admin, terminal};

/// Runs request, approval and renewal in a second gateway whose `nth` step fails, and after a crash every
/// later step too. Returns whether that step was reached.
fn survives(site: &Site, nth: i64, crash: bool) -> bool {
    let steps = Arc::new(AtomicI64::new(0));
    let counter = Arc::clone(&steps);
    let faults = Faults::new(move |name| match counter.fetch_add(1, SeqCst) + 1 {
        step if step == nth || (crash && step > nth) => {
            Err(std::io::Error::other(format!("fault in {name}")))
        }
        _ => Ok(()),
    });
    let options = Options { faults, clock: site.server.clock.clone(), ..Options::default() };
    let failing = Gateway::open(Home::locate(Some(site.home.path().into())).unwrap(), options).unwrap();
    let (before, cards_before) = (site.version(), site.cards().len());
    let renew = || failing.order(&terminal(), &site.id, Order::Renew, "");
    let state = |card: &str| site.cards().iter().find(|found| found.id == card).unwrap().state.to_string();

    let Ok(Gated::Waiting { card, .. }) = renew() else {
        assert_eq!((site.version(), site.cards().len()), (before, cards_before), "step {nth}");
        return true;
    };
    if failing.decide(&admin(), &card, true).is_err() {
        assert_eq!(state(&card), "pending", "step {nth}");
        site.answer(true);
    }
    assert_eq!((state(&card).as_str(), site.version()), ("approved", before), "step {nth}");
    match (renew(), state(&card).as_str()) {
        (Ok(Gated::Done(())), "used") => assert_eq!(site.version(), before + 1, "step {nth}"),
        (Err(refusal), "used") => {
            assert!(refusal.message.contains("The approval was used"), "step {nth}: {refusal}");
            assert!(site.version() <= before + 1, "step {nth}");
        }
        (Err(refusal), "approved") => {
            assert!(!refusal.message.contains("The approval was used"), "step {nth}");
            assert_eq!(site.version(), before, "step {nth}");
            assert_eq!(site.order(Order::Renew, ""), Ok(Gated::Done(())), "step {nth}");
        }
        other => panic!("step {nth}: {other:?}"),
    }
    steps.load(SeqCst) >= nth
}

#[test]
fn whichever_step_fails_an_approval_is_either_kept_or_reported_used() {
    let site = Site::new();
    for crash in [false, true] {
        let steps = (1..).take_while(|nth| survives(&site, *nth, crash)).count();
        println!("approve: {steps} steps, crash = {crash}");
        assert!(steps >= 12, "{steps}");
    }
    site.home.cli(&["audit", "verify"]).exits(0);
}

#[test]
fn a_corrupt_or_newer_inbox_is_reported_and_left_alone() {
    let site = Site::new();
    site.ask(Order::Revoke, "");
    site.answer(true);
    let path = site.home.path().join("approvals.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    for (bytes, cause) in
        [(std::fs::read(&path).unwrap(), "newer cedarchest"), (vec![b'x'; 4096], "not a database")]
    {
        site.home.write("approvals.db", &bytes);
        site.ops("revoke", &[]).exits(1).says("approvals.db").says(cause);
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
    }
    assert_eq!(site.row()["state"], "ready");
}

#[test]
fn an_answer_that_cannot_be_logged_is_not_kept() {
    let site = Site::new();
    let card = site.ask(Order::Revoke, "");
    let log = site.home.path().join("security_audit.jsonl");
    std::fs::remove_file(&log).unwrap();
    std::fs::create_dir(&log).unwrap();
    assert_eq!(site.server.gateway.decide(&admin(), &card, true).unwrap_err().code, Code::LogUnavailable);
    assert_eq!(site.card_states(), ["pending"]);
    site.in_the_dashboard(Order::Revoke);
}
