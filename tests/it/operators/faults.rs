//! Fails each step on the disk from filing a request to applying it, and damages the inbox.

use std::sync::{Arc, Mutex};

use cedarchest::internals::{Code, Faults, Gated, Gateway, Home, Options, Order};

use super::{Site, admin, terminal};

/// Which steps fail, and how many have been taken. After a crash, no later step reaches the disk either.
#[derive(Default)]
struct Plan {
    nth: usize,
    crash: bool,
    taken: usize,
}

/// A second gateway on the site's home, whose steps fail by `plan`.
fn failing_gateway(site: &Site, plan: Arc<Mutex<Plan>>) -> Arc<Gateway> {
    let faults = Faults::new(move |name| {
        let mut plan = plan.lock().unwrap();
        plan.taken += 1;
        let fails = plan.taken == plan.nth || (plan.crash && plan.taken > plan.nth);
        if fails { Err(std::io::Error::other(format!("fault in {name}"))) } else { Ok(()) }
    });
    let options = Options { faults, clock: site.server.clock.clone(), ..Options::default() };
    Gateway::open(Home::locate(Some(site.home.path().into())).unwrap(), options).unwrap()
}

/// Requests, approves and applies a renewal through `failing`, and checks each stage from the healthy gateway.
fn renew_and_check(site: &Site, failing: &Gateway, nth: usize) {
    let (before, cards_before) = (site.version(), site.cards().len());
    let renew = || failing.workspaces.order(&terminal(), &site.id, Order::Renew, "");
    let state = |card: &str| site.cards().iter().find(|found| found.id == card).unwrap().state.to_string();

    let Ok(Gated::Waiting { card, .. }) = renew() else {
        assert_eq!((site.version(), site.cards().len()), (before, cards_before), "step {nth}");
        return;
    };
    if failing.gate.decide(&admin(), &card, true).is_err() {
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
}

#[test]
fn whichever_step_fails_an_approval_is_either_kept_or_reported_used() {
    let site = Site::new();
    let plan = Arc::<Mutex<Plan>>::default();
    let failing = failing_gateway(&site, Arc::clone(&plan));
    for crash in [false, true] {
        let reached = |&nth: &usize| {
            *plan.lock().unwrap() = Plan { nth, crash, taken: 0 };
            renew_and_check(&site, &failing, nth);
            plan.lock().unwrap().taken >= nth
        };
        let steps = (1..).take_while(reached).count();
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
    assert_eq!(
        site.server.gateway.gate.decide(&admin(), &card, true).unwrap_err().code,
        Code::LogUnavailable
    );
    assert_eq!(site.card_states(), ["pending"]);
    site.in_the_dashboard(Order::Revoke);
}
