//! Fails the Nth I/O step of every change, for every N, once as an error and once as a crash. A crash fails
//! every later step too, so that nothing is cleaned up, and then the gateway is replaced.

use std::sync::{Arc, mpsc};
use std::{fs, io};

use cedarchest::domain::administer::Order;
use cedarchest::domain::secret::sha256_hex;
use cedarchest::domain::{Code, Faults, Refusal, State, WorkspaceId};
use parking_lot::Mutex;
use serde_json::json;

use super::files_below;
use super::rig::{Rig, ann, arguments};

#[derive(Default)]
struct Plan {
    /// How many more steps succeed; `None` while nothing is to fail.
    remaining: Option<usize>,
    crash: bool,
    struck: bool,
}

#[derive(Clone, Default)]
struct Saboteur(Arc<Mutex<Plan>>);

impl Saboteur {
    fn faults(&self) -> Faults {
        let plan = self.0.clone();
        Faults::new(move |step| {
            let mut plan = plan.lock();
            if plan.remaining != Some(0) {
                plan.remaining = plan.remaining.map(|steps| steps - 1);
                return Ok(());
            }
            (plan.struck, plan.remaining) = (true, plan.crash.then_some(0));
            Err(io::Error::other(format!("injected at: {step}")))
        })
    }

    /// Runs `act` with its `n`th step failing, then lets the gateway recover. `None` once `act` has fewer steps.
    fn strike<T>(
        &self,
        rig: &mut Option<Rig>,
        n: usize,
        crash: bool,
        act: impl FnOnce(&Rig) -> T,
    ) -> Option<T> {
        *self.0.lock() = Plan { remaining: Some(n), crash, struck: false };
        let outcome = act(rig.as_ref().unwrap());
        let struck = std::mem::take(&mut *self.0.lock()).struck;
        if crash {
            *rig = rig.take().map(|rig| rig.restart(self.faults()));
        }
        struck.then_some(outcome)
    }
}

/// Calls `round(saboteur, rig, n, crash)` until it reports that there is no `n`th step, and checks the count.
fn for_every_step(steps: usize, mut round: impl FnMut(&Saboteur, &mut Option<Rig>, usize, bool) -> bool) {
    let saboteur = Saboteur::default();
    let mut rig = Some(Rig::new().restart(saboteur.faults()));
    for crash in [false, true] {
        assert_eq!(
            (0..).find(|n| !round(&saboteur, &mut rig, *n, crash)),
            Some(steps),
            "the number of steps"
        );
    }
}

/// Ledger, usage and disk agree, and nothing is left beside the files.
#[track_caller]
fn assert_sound(rig: &Rig, id: &WorkspaceId) {
    let (listed, contents, registered) = (rig.list(id), rig.contents(id), rig.workspace(id));
    let hashes: Vec<_> = contents.iter().map(|(_, text)| Some(sha256_hex(text))).collect();
    assert_eq!(listed.files.iter().map(|file| file.sha256.clone()).collect::<Vec<_>>(), hashes);
    assert_eq!(
        (registered.usage, registered.unsettled, registered.unknown_writes),
        (listed.status.usage, false, 0)
    );
    assert_eq!(
        files_below(&rig.home.path().join("computer_workspaces").join(id.as_str())).len(),
        contents.len()
    );
}

const OLD: [(&str, &str); 2] = [("a.md", "one"), ("x/y/b.md", "bee")];

/// Revision 3 has `c.md` and another `a.md`; revision 6 is [`OLD`].
fn prepared(rig: &Rig) -> WorkspaceId {
    let id = rig.start_new();
    for (path, text) in [("a.md", "nil"), ("a.md", "was"), ("n/c.md", "sea"), OLD[0], OLD[1]] {
        rig.write(&id, path, text).unwrap();
    }
    rig.gateway.remove_file(&ann(), arguments(&id, json!({"path": "n/c.md"}))).unwrap();
    id
}

fn all_or_nothing(steps: usize, new: &[(&str, &str)], change: fn(&Rig, &WorkspaceId) -> Result<(), Refusal>) {
    for_every_step(steps, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        let outcome = saboteur.strike(slot, n, crash, |rig| change(rig, &id));
        let rig = slot.as_ref().unwrap();
        // Both ways of recovering get their turn: the maintenance pass, and the next call.
        if n % 2 == 0 {
            rig.gateway.reconcile().unwrap();
            assert!(!rig.workspace(&id).unsettled);
        }
        let contents = rig.contents(&id);
        let found: Vec<(&str, &str)> =
            contents.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        let found = (found.as_slice(), rig.workspace(&id).data_revision);
        match &outcome {
            Some(Err(_)) if crash => {
                assert!(found == (&OLD[..], 6) || found == (new, 7), "step {n}: {found:?}")
            }
            Some(Err(_)) => assert_eq!(found, (&OLD[..], 6), "step {n}"),
            _ => assert_eq!(found, (new, 7), "step {n}, crash {crash}"),
        }
        assert_sound(rig, &id);
        rig.start(id.as_str()).unwrap();
        rig.write(&id, "after.md", "it goes on").unwrap();
        rig.order(&id, Order::Delete).unwrap();
        outcome.is_some()
    });
}

#[test]
fn an_overwrite_is_all_or_nothing() {
    all_or_nothing(7, &[("a.md", "two"), OLD[1]], |rig, id| rig.write(id, "a.md", "two").map(drop));
}

#[test]
fn a_write_into_new_folders_is_all_or_nothing() {
    all_or_nothing(11, &[OLD[0], ("p/q/new.md", "new"), OLD[1]], |rig, id| {
        rig.write(id, "p/q/new.md", "new").map(drop)
    });
}

#[test]
fn an_edit_is_all_or_nothing() {
    all_or_nothing(7, &[("a.md", "ore"), OLD[1]], |rig, id| {
        rig.gateway
            .edit_file(&ann(), arguments(id, json!({"path": "a.md", "old_string": "n", "new_string": "r"})))
            .map(drop)
    });
}

#[test]
fn a_move_is_all_or_nothing() {
    all_or_nothing(13, &[OLD[0], ("x", "bee")], |rig, id| {
        rig.gateway.move_file(&ann(), arguments(id, json!({"from": "x/y/b.md", "to": "x"}))).map(drop)
    });
}

#[test]
fn a_remove_is_all_or_nothing() {
    all_or_nothing(8, &[OLD[0]], |rig, id| {
        rig.gateway.remove_file(&ann(), arguments(id, json!({"path": "x/y/b.md"}))).map(drop)
    });
}

#[test]
fn a_restore_of_the_whole_workspace_is_all_or_nothing() {
    all_or_nothing(20, &[("a.md", "was"), ("n/c.md", "sea")], |rig, id| {
        rig.gateway.restore_files(&ann(), arguments(id, json!({"revision": 3}))).map(drop)
    });
}

/// The workspaces that are left after a maintenance pass. No folder may be left without one.
fn survivors(rig: &Rig) -> Vec<WorkspaceId> {
    rig.gateway.reconcile().unwrap();
    let workspaces = rig.gateway.registered().unwrap();
    let folders = fs::read_dir(rig.home.path().join("computer_workspaces")).map_or(0, Iterator::count);
    assert!(
        workspaces.len() == folders && workspaces.iter().all(|workspace| workspace.state == State::Ready),
        "{workspaces:?}"
    );
    workspaces.into_iter().map(|workspace| workspace.id).collect()
}

#[test]
fn a_create_that_fails_leaves_no_workspace() {
    for_every_step(5, |saboteur, slot, n, crash| {
        let outcome = saboteur.strike(slot, n, crash, |rig| rig.start("new"));
        let rig = slot.as_ref().unwrap();
        let left = survivors(rig);
        assert_eq!(left.len(), usize::from(!matches!(outcome, Some(Err(_)))), "step {n}, crash {crash}");
        left.iter().for_each(|id| rig.order(id, Order::Delete).unwrap());
        outcome.is_some()
    });
}

#[test]
fn a_delete_that_is_cut_off_is_finished_or_never_began() {
    for_every_step(6, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        let outcome = saboteur.strike(slot, n, crash, |rig| rig.order(&id, Order::Delete));
        let rig = slot.as_ref().unwrap();
        assert_eq!(survivors(rig).len(), usize::from(n == 0), "step {n}, crash {crash}");
        if n == 0 {
            assert_eq!(rig.contents(&id).len(), OLD.len());
            rig.order(&id, Order::Delete).unwrap();
        }
        outcome.is_some()
    });
}

#[test]
fn a_cut_off_write_whose_file_was_changed_on_the_host_is_reported_as_unknown() {
    let saboteur = Saboteur::default();
    let mut slot = Some(Rig::new().restart(saboteur.faults()));
    let id = prepared(slot.as_ref().unwrap());
    saboteur.strike(&mut slot, 4, true, |rig| rig.write(&id, "a.md", "two")).unwrap().unwrap_err();
    let rig = slot.unwrap();
    rig.home.write(&format!("computer_workspaces/{id}/data/a.md"), "neither");
    assert_eq!((rig.read(&id, "a.md").unwrap().as_str(), rig.workspace(&id).unknown_writes), ("neither", 1));
}

/// Freezes a write just before `step`, has another gateway's Admin fence the workspace, and lets it go on.
fn fenced_at(step: &'static str) -> (Result<(), Code>, String, i64) {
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
        gateway.write_file(&ann(), write).map(drop).map_err(|refusal| refusal.code)
    });
    frozen.recv().unwrap();
    rig.beside().order(&id, Order::Fence).unwrap();
    wake.send(()).unwrap();
    (writer.join().unwrap(), rig.read(&id, "a.md").unwrap(), rig.workspace(&id).late_writes)
}

#[test]
fn a_frozen_write_that_has_not_passed_its_last_check_is_refused_after_a_fence() {
    assert_eq!(fenced_at("sync the temporary file"), (Err(Code::LeaseLost), "old".to_owned(), 0));
}

#[test]
fn a_frozen_write_that_has_passed_its_last_check_finishes_and_is_reported_as_late() {
    assert_eq!(fenced_at("rename"), (Ok(()), "new".to_owned(), 1));
}
