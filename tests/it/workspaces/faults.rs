//! Fails the Nth I/O step of every change, for every N, once as an error and once as a crash.

use std::fs;

use cedarchest::internals::{Arrival, Faults, Order, Refusal, State, WorkspaceId, sha256_hex};
use serde_json::json;

use super::files_holding;
use super::rig::{Rig, admin, ann, arguments};
use super::saboteur::Saboteur;
use crate::support::TestHome;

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

fn put(rig: &Rig, id: &WorkspaceId, path: &str, content: &str) -> Result<(), Refusal> {
    let (workspaces, path) = (&rig.gateway.workspaces, path.parse().unwrap());
    let content = workspaces.receive(
        &ann(),
        &Arrival { id, path: &path, size: None, replaces: true },
        content.as_bytes(),
    )?;
    workspaces.put_file(&ann(), id, path, content, None).map(drop)
}

/// `change` makes revision 3 of a workspace whose `a.md` has held two large texts.
fn large_all_or_nothing(
    steps: usize,
    path: &str,
    letter: &str,
    change: fn(&Rig, &WorkspaceId) -> Result<(), Refusal>,
) {
    let file = |path: &str, letter: &str| vec![(path.to_owned(), Some(sha256_hex(letter.repeat(60_000))))];
    for_every_step(steps, |saboteur, slot, n, crash| {
        let id = slot.as_ref().unwrap().start_new();
        ["x", "y"]
            .iter()
            .for_each(|it| put(slot.as_ref().unwrap(), &id, "a.md", &it.repeat(60_000)).unwrap());
        let outcome = saboteur.strike(slot, n, crash, |rig| change(rig, &id));
        let rig = slot.as_ref().unwrap();
        rig.gateway.upkeep.reconcile().unwrap();
        let listed = rig.list(&id);
        let found: Vec<_> = listed.files.into_iter().map(|it| (it.path.to_string(), it.sha256)).collect();
        let is_new = listed.status.data_revision == 3;
        assert_eq!(found, if is_new { file(path, letter) } else { file("a.md", "y") }, "step {n}");
        assert!(is_new == !matches!(outcome, Some(Err(_))) || (crash && is_new), "step {n}");
        // No draft and no blob of a change that did not happen is left.
        let folder = rig.home.path().join("computer_workspaces").join(id.as_str());
        let kept = super::files_below(&folder).len();
        assert_eq!(
            kept,
            ["revision", "the file", "x", "y"].len() + usize::from(is_new && letter == "z"),
            "step {n}"
        );
        rig.order(&id, Order::Delete).unwrap();
        outcome.is_some()
    });
}

#[test]
fn a_large_file_arrives_whole_or_not_at_all() {
    large_all_or_nothing(14, "a.md", "z", |rig, id| put(rig, id, "a.md", &"z".repeat(60_000)));
}

#[test]
fn a_large_file_is_restored_or_moved_whole_or_not_at_all() {
    large_all_or_nothing(7, "a.md", "x", |rig, id| {
        rig.gateway.workspaces.restore_files(&ann(), arguments(id, json!({"revision": 1}))).map(drop)
    });
    large_all_or_nothing(9, "b.md", "y", |rig, id| {
        rig.gateway
            .workspaces
            .move_file(&ann(), arguments(id, json!({"from": "a.md", "to": "b.md"})))
            .map(drop)
    });
}

const OLD: [(&str, &str); 2] = [("a.md", "one"), ("x/y/b.md", "bee")];

/// Revision 3 has `c.md` and another `a.md`; revision 6 is [`OLD`].
fn prepared(rig: &Rig) -> WorkspaceId {
    let id = rig.start_new();
    for (path, text) in [("a.md", "nil"), ("a.md", "was"), ("n/c.md", "sea"), OLD[0], OLD[1]] {
        rig.write(&id, path, text).unwrap();
    }
    rig.gateway.workspaces.remove_file(&ann(), arguments(&id, json!({"path": "n/c.md"}))).unwrap();
    id
}

fn restore_all(rig: &Rig, id: &WorkspaceId) -> Result<(), Refusal> {
    rig.gateway.workspaces.restore_files(&ann(), arguments(id, json!({"revision": 3}))).map(drop)
}

fn all_or_nothing(steps: usize, new: &[(&str, &str)], change: fn(&Rig, &WorkspaceId) -> Result<(), Refusal>) {
    for_every_step(steps, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        let outcome = saboteur.strike(slot, n, crash, |rig| change(rig, &id));
        let rig = slot.as_ref().unwrap();
        // Both ways of recovering get their turn: the maintenance pass, and the next call.
        if n % 2 == 0 {
            rig.gateway.upkeep.reconcile().unwrap();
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
        rig.assert_sound(&id);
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
            .workspaces
            .edit_file(&ann(), arguments(id, json!({"path": "a.md", "old_string": "n", "new_string": "r"})))
            .map(drop)
    });
}

#[test]
fn a_move_is_all_or_nothing() {
    all_or_nothing(13, &[OLD[0], ("x", "bee")], |rig, id| {
        rig.gateway
            .workspaces
            .move_file(&ann(), arguments(id, json!({"from": "x/y/b.md", "to": "x"})))
            .map(drop)
    });
}

#[test]
fn a_remove_is_all_or_nothing() {
    all_or_nothing(8, &[OLD[0]], |rig, id| {
        rig.gateway.workspaces.remove_file(&ann(), arguments(id, json!({"path": "x/y/b.md"}))).map(drop)
    });
}

#[test]
fn a_restore_of_the_whole_workspace_is_all_or_nothing() {
    all_or_nothing(20, &[("a.md", "was"), ("n/c.md", "sea")], restore_all);
}

#[test]
fn a_restore_of_one_file_is_all_or_nothing() {
    all_or_nothing(7, &[("a.md", "nil"), OLD[1]], |rig, id| {
        rig.gateway
            .workspaces
            .restore_files(&ann(), arguments(id, json!({"revision": 1, "path": "a.md"})))
            .map(drop)
    });
}

/// Crashes a restore of the whole workspace at `cut_at`, then fails each step of the recovery.
fn recovers(cut_at: usize, steps: usize, revision: i64, files: &[(&str, &str)]) {
    for_every_step(steps, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        assert!(saboteur.strike(slot, cut_at, true, |rig| restore_all(rig, &id)).is_some());
        let outcome = saboteur.strike(slot, n, crash, |rig| rig.read(&id, "a.md"));
        let rig = slot.as_ref().unwrap();
        assert!(!matches!(outcome, Some(Ok(_))), "step {n}: half a change was read");
        let expected: Vec<_> = files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect();
        assert_eq!((rig.contents(&id), rig.workspace(&id).data_revision), (expected, revision), "step {n}");
        rig.assert_sound(&id);
        rig.order(&id, Order::Delete).unwrap();
        outcome.is_some()
    });
}

#[test]
fn undoing_a_change_can_itself_be_cut_off() {
    recovers(17, 19, 6, &OLD);
}

#[test]
fn completing_a_change_can_itself_be_cut_off() {
    recovers(19, 6, 7, &[("a.md", "was"), ("n/c.md", "sea")]);
}

#[test]
fn a_backup_of_a_change_that_was_cut_off_restores_to_whole_files() {
    let saboteur = Saboteur::default();
    let mut slot = Some(Rig::new().restart(saboteur.faults()));
    let id = prepared(slot.as_ref().unwrap());
    saboteur.strike(&mut slot, 17, true, |rig| restore_all(rig, &id)).unwrap().unwrap_err();
    let (home, copy) = (&slot.as_ref().unwrap().home, TestHome::empty());
    let archive = home.beside("backups").join("home.tar.gz");
    home.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    copy.cli(&["restore", archive.to_str().unwrap()]).exits(0);

    let restored = Rig::on(copy.into(), slot.as_ref().unwrap().clock.clone(), Faults::default());
    assert_eq!(restored.contents(&id), OLD.map(|(path, text)| (path.to_owned(), text.to_owned())));
    restored.assert_sound(&id);
}

#[test]
fn an_attach_that_fails_keeps_no_lease() {
    for_every_step(2, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        slot.as_ref().unwrap().stop();
        let outcome = saboteur.strike(slot, n, crash, |rig| rig.start(id.as_str()));
        let rig = slot.as_ref().unwrap();
        assert!(outcome.as_ref().is_none_or(|started| started.is_err() && !rig.workspace(&id).leased));
        rig.start(id.as_str()).unwrap();
        rig.assert_sound(&id);
        rig.order(&id, Order::Delete).unwrap();
        outcome.is_some()
    });
}

#[test]
fn a_purge_that_is_cut_off_says_so_and_can_be_repeated() {
    for_every_step(3, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        for text in ["plum-4471", "gone"] {
            slot.as_ref().unwrap().write(&id, "key.md", text).unwrap();
        }
        let purge = |rig: &Rig| rig.gateway.workspaces.purge_history(&admin(), &id, "key.md");
        let outcome = saboteur.strike(slot, n, crash, purge);
        let rig = slot.as_ref().unwrap();
        if let Some(outcome) = &outcome {
            assert!(outcome.is_err() && purge(rig).is_ok(), "step {n}");
        }
        assert_eq!(files_holding(&rig.home, "plum-4471"), [""; 0]);
        rig.assert_sound(&id);
        rig.order(&id, Order::Delete).unwrap();
        outcome.is_some()
    });
}

/// The workspaces that are left after a maintenance pass. No folder may be left without one.
fn survivors(rig: &Rig) -> Vec<WorkspaceId> {
    rig.gateway.upkeep.reconcile().unwrap();
    let workspaces = rig.gateway.workspaces.registered().unwrap();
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
    for_every_step(7, |saboteur, slot, n, crash| {
        let id = prepared(slot.as_ref().unwrap());
        let outcome = saboteur.strike(slot, n, crash, |rig| rig.order(&id, Order::Delete));
        let rig = slot.as_ref().unwrap();
        assert_eq!(survivors(rig).len(), usize::from(n == 0), "step {n}, crash {crash}");
        if n == 0 {
            assert_eq!(rig.contents(&id).len(), OLD.len());
            rig.order(&id, Order::Delete).unwrap();
        }
        assert_eq!(files_holding(&rig.home, &sha256_hex("nil")), [""; 0], "step {n}, crash {crash}");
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
