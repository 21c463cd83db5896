//! Several terminals, and an Admin, on one home at once.

use std::fs::File;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::thread;

use cedarchest::internals::{Attempt, Code, Faults, Gated, Order};
use serde_json::json;

use super::{Site, admin, terminal};
use crate::support::{Finished, finish, wait_until};

fn terminals(site: &Site, count: usize, action: &str, more: &[&str]) -> Vec<thread::JoinHandle<Finished>> {
    let start = |mut command: std::process::Command| thread::spawn(move || finish(&mut command, ""));
    (0..count).map(|_| start(site.ops_command(action, more))).collect()
}

fn statuses(terminals: Vec<thread::JoinHandle<Finished>>) -> Vec<i32> {
    let mut statuses: Vec<_> =
        terminals.into_iter().map(|terminal| terminal.join().unwrap().status).collect();
    statuses.sort_unstable();
    statuses
}

#[test]
fn terminals_that_ask_at_once_share_one_card() {
    let site = Site::new();
    assert_eq!(statuses(terminals(&site, 6, "renew", &[])), [3; 6]);
    assert_eq!(site.card_states(), ["pending"]);
}

#[test]
fn terminals_that_rerun_at_once_apply_it_once_and_file_nothing() {
    let site = Site::new();
    site.ask(Order::Renew, "");
    site.answer(true);
    let before = site.version();
    let asks = || site.home.rows("decisions.jsonl").iter().filter(|row| row["verdict"] == "ask").count();
    let asks_before = asks();

    // Holding the workspace's lock keeps the winner from finishing before the others have started.
    let folder = File::open(site.home.path().join("computer_workspaces").join(site.id.as_str())).unwrap();
    folder.lock().unwrap();
    let racing = terminals(&site, 4, "renew", &[]);
    wait_until("all four to reach the gate", || asks() == asks_before + 4);
    folder.unlock().unwrap();

    assert_eq!(statuses(racing), [0, 1, 1, 1]);
    assert_eq!((site.version(), site.card_states()), (before + 1, vec!["used".to_owned()]));
    site.home.cli(&["audit", "verify"]).exits(0);
}

#[test]
fn a_run_that_began_before_the_winner_ended_files_nothing() {
    let site = Site::new();
    site.ask(Order::Fence, "");
    site.answer(true);
    let run = |began| {
        site.server.gateway.workspaces.order(
            &Attempt { began: Some(began), ..terminal() },
            &site.id,
            Order::Fence,
            "",
        )
    };
    let together = site.server.gateway.guard.now();
    site.server.clock.advance_seconds(1);
    assert_eq!(run(together), Ok(Gated::Done(())));
    site.server.clock.advance_seconds(1);
    assert_eq!(run(together).unwrap_err().code, Code::Conflict);
    assert!(matches!(run(site.server.gateway.guard.now()), Ok(Gated::Waiting { .. })));
}

#[test]
fn terminals_that_wait_for_one_card_apply_it_once() {
    let site = Site::new();
    let waiting = terminals(&site, 3, "fence", &["--wait"]);
    wait_until("all three to wait", || site.phases().len() == 3);
    site.answer(true);
    assert_eq!(statuses(waiting), [0, 1, 1]);
    assert_eq!(site.card_states(), ["used"]);
}

type Interruption = Arc<Mutex<Option<Box<dyn FnOnce() + Send>>>>;

/// A site whose next step on the disk, once an interruption is set, first runs it.
fn interruptible() -> (Site, Interruption) {
    let interruption = Interruption::default();
    let next = Arc::clone(&interruption);
    let site = Site::with(|options| {
        options.faults = Faults::new(move |_| {
            let interrupt = next.lock().unwrap().take();
            interrupt.into_iter().for_each(|interrupt| interrupt());
            Ok(())
        });
    });
    (site, interruption)
}

#[test]
fn an_admins_revoke_lets_the_write_in_flight_finish() {
    let (mut site, interruption) = interruptible();
    let ((reached, is_reached), (release, is_released)) = (channel(), channel());
    *interruption.lock().unwrap() = Some(Box::new(move || {
        reached.send(()).unwrap();
        is_released.recv().unwrap()
    }));
    let arguments = site.writing("in-flight.md", "whole");
    let write = site.ann.begin("computer_workspace_write", arguments);
    is_reached.recv().unwrap();

    let (gateway, id) = (site.server.gateway.clone(), site.id.clone());
    let revoke =
        thread::spawn(move || gateway.workspaces.order(&Attempt::new(admin()), &id, Order::Revoke, ""));
    wait_until("the revoke to be decided", || {
        site.home.read("decisions.jsonl").contains(r#""action":"revoke""#)
    });
    release.send(()).unwrap();

    assert_eq!(site.ann.answer(write).value["data_revision"], 2);
    assert_eq!(revoke.join().unwrap(), Ok(Gated::Done(())));
    assert_eq!((&site.row()["state"], &site.row()["files_used"]), (&json!("revoked"), &json!(2)));
}

#[test]
fn a_change_between_the_decision_and_the_act_voids_the_approval() {
    let (site, interruption) = interruptible();
    site.ask(Order::Delete, "");
    site.answer(true);
    let (gateway, id) = (site.server.gateway.clone(), site.id.clone());
    *interruption.lock().unwrap() = Some(Box::new(move || {
        gateway.workspaces.order(&Attempt::new(admin()), &id, Order::Renew, "").unwrap();
    }));
    let message = site.order(Order::Delete, "").unwrap_err().message;
    assert!(message.contains("has changed") && message.contains("核准已使用，需要重新申請"), "{message}");
    assert_eq!(site.row()["state"], "ready");
}
