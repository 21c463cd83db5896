//! Gateways, terminals and an Admin on one workspace at once, and holders that freeze and wake.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use cedarchest::internals::{Attempt, Code, Faults, Order, WorkspaceId, sha256_hex};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde_json::json;

use super::rig::{Rig, admin, ann, arguments};
use super::{Desk, START, STOP, files_holding, rounds, tool, with_id};
use crate::support::{Answer, Client, unfence};

#[test]
pub(super) fn two_gateways_a_terminal_and_an_admins_fences_never_lose_or_share_a_revision() {
    let mut desk = Desk::new();
    desk.ann.ok(STOP, json!({}));
    let (second, operators) = (desk.home.serve(), desk.home.embed());
    let (home, id, writes) = (&desk.home, &desk.id, rounds(20, 1000));
    let (acknowledged, finished) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    // Each write comes in a session of its own, so the lease keeps changing hands.
    let race = |name: &str, writes: usize, call: &mut dyn FnMut(&str, serde_json::Value) -> Answer| {
        let mut done = 0;
        while done < writes {
            let started = call(START, json!({"workspace": id}));
            assert!(
                ["", "lease_held", "lease_lost", "session_active", "no_session"].contains(&started.code()),
                "{started:?}"
            );
            let content = format!("{name} {done}");
            let written = call(&tool("write"), with_id(id, json!({"path": "a.md", "content": content})));
            match written.code() {
                "" => acknowledged.lock().push((written.value["data_revision"].as_u64().unwrap(), content)),
                code => assert!(["no_session", "lease_lost"].contains(&code), "{written:?}"),
            }
            done += usize::from(!written.is_error);
            call(STOP, json!({}));
        }
    };
    std::thread::scope(|scope| {
        let client =
            |name, mut client: Client| race(name, writes, &mut |tool, given| client.call(tool, given));
        let racers = [("first", &desk.server.url), ("second", &second.url)]
            .map(|(name, url)| scope.spawn(move || client(name, home.http(url, "ann"))));
        let terminal = scope.spawn(|| {
            while !finished.load(SeqCst) {
                home.cli(&["ops", "computer-workspaces", "list"]).exits(0);
                let write = with_id(id, json!({"path": "a.md", "content": "terminal"})).to_string();
                let answer = home.cli(&["call", "--agent", "ann", &tool("write"), &write]).json();
                match answer["data_revision"].as_u64() {
                    Some(revision) => acknowledged.lock().push((revision, "terminal".to_owned())),
                    None => {
                        assert!(answer["code"] == "no_session" || answer["code"] == "lease_lost", "{answer}")
                    }
                }
            }
        });
        let mut fenced_after = 0;
        while !racers.iter().all(|racer| racer.is_finished()) && !terminal.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(3));
            // Paced by the writes, so that they go on however slow the machine is.
            if acknowledged.lock().len() > fenced_after {
                let fence = operators.gateway.workspaces.order(
                    &Attempt::new(admin()),
                    &id.parse().unwrap(),
                    Order::Fence,
                    "",
                );
                assert!(
                    fence.as_ref().err().is_none_or(|refusal| refusal.code == Code::Conflict),
                    "{fence:?}"
                );
                fenced_after = acknowledged.lock().len();
            }
        }
        finished.store(true, SeqCst);
    });

    let mut acknowledged = acknowledged.into_inner();
    acknowledged.sort();
    assert_eq!(desk.list()["data_revision"], acknowledged.len());
    for ((revision, content), expected) in acknowledged.iter().zip(1..) {
        let read = desk.ok("read", json!({"path": "a.md", "revision": revision}));
        assert_eq!((*revision, unfence(&read["content"])), (expected, content.as_str()));
    }
    desk.home.cli(&["audit", "verify"]).exits(0);
    crate::support::count(format_args!("{} writes that raced", acknowledged.len()));
}

#[test]
pub(super) fn a_stopped_process_loses_its_lease_on_time_and_cannot_write_when_it_goes_on() {
    let mut desk = Desk::new();
    desk.write("a.md", "one");
    let other = desk.home.embed();
    let mut there = desk.home.http(&other.url, "ann");
    desk.server.signal(Signal::SIGSTOP);
    there.refused(START, json!({"workspace": desk.id}), "lease_held");
    let late = desk.ann.begin(&tool("write"), with_id(&desk.id, json!({"path": "a.md", "content": "stale"})));

    other.clock.advance_seconds(150);
    there.ok(START, json!({"workspace": desk.id}));
    there.ok(&tool("write"), with_id(&desk.id, json!({"path": "a.md", "content": "two"})));
    desk.server.signal(Signal::SIGCONT);

    // Its own renewal may notice first, and end the session.
    assert!(["lease_lost", "no_session"].contains(&desk.ann.answer(late).code()));
    assert_eq!(desk.read("a.md"), "two");
}

#[test]
pub(super) fn a_holder_that_hangs_while_starting_keeps_the_workspace_for_the_start_budget_and_no_longer() {
    let hangs = Arc::new(AtomicBool::new(false));
    let is_hanging = Arc::clone(&hangs);
    let first = Rig::new().restart(Faults::new(move |step| match step {
        "renew the lease" | "release the lease" if is_hanging.load(SeqCst) => {
            Err(io::Error::other("it hangs"))
        }
        _ => Ok(()),
    }));
    let (id, second) = (first.start_new(), first.beside());
    first.stop();
    hangs.store(true, SeqCst);
    first.start(id.as_str()).unwrap_err();

    first.clock.advance_seconds(90 + 414);
    assert_eq!(second.start(id.as_str()).unwrap_err().code, Code::LeaseHeld);
    first.clock.advance_seconds(1);
    second.start(id.as_str()).unwrap();
}

/// Freezes a write of "new" over "old" just before `step`, has another gateway's Admin give `order`, and lets
/// it go on.
fn frozen_at(step: &'static str, order: Order) -> (Result<(), Code>, Rig, WorkspaceId) {
    let ((reached, frozen), (wake, woken)) = (mpsc::channel(), mpsc::channel());
    let woken = Mutex::new(woken);
    let rig = Rig::new().restart(Faults::new(move |at| {
        if at == step {
            reached.send(()).unwrap();
            woken.lock().recv().unwrap()
        }
        Ok(())
    }));
    let id = rig.start_new();
    rig.home.write(&format!("computer_workspaces/{id}/data/a.md"), "old");
    let (gateway, write) = (rig.gateway.clone(), arguments(&id, json!({"path": "a.md", "content": "new"})));
    let writer = std::thread::spawn(move || {
        gateway.workspaces.write_file(&ann(), write).map(drop).map_err(|refusal| refusal.code)
    });
    frozen.recv().unwrap();
    rig.beside().order(&id, order).unwrap();
    wake.send(()).unwrap();
    (writer.join().unwrap(), rig, id)
}

fn fenced_at(step: &'static str) -> (Result<(), Code>, String, i64) {
    let (answer, rig, id) = frozen_at(step, Order::Fence);
    (answer, rig.read(&id, "a.md").unwrap(), rig.workspace(&id).late_writes)
}

#[test]
fn a_frozen_write_that_has_not_passed_its_last_check_is_refused_after_a_fence() {
    assert_eq!(fenced_at("sync the temporary file"), (Err(Code::LeaseLost), "old".to_owned(), 0));
}

#[test]
fn a_frozen_write_that_has_passed_its_last_check_finishes_and_is_reported_as_late() {
    assert_eq!(fenced_at("rename"), (Ok(()), "new".to_owned(), 1));
}

#[test]
fn a_frozen_write_brings_back_nothing_of_a_workspace_that_was_deleted() {
    let (_, rig, _) = frozen_at("record the revision", Order::Delete);
    assert_eq!(files_holding(&rig.home, &sha256_hex("new")), [""; 0]);
}
