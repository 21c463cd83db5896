//! Long runs of changes against the model, with errors and crashes at steps that the seed picks.

use cedarchest::internals::{Refusal, WorkspaceId};
use serde_json::{Value, json};

use super::model::{Change, Files, Model};
use super::rig::{Rig, ann, arguments};
use super::saboteur::Saboteur;
use crate::support::postgres::is_on_postgres;
use crate::support::{count, rounds, unfence};

fn change(rig: &Rig, id: &WorkspaceId, verb: &str, given: Value) -> Result<(), Refusal> {
    match verb {
        "write" => rig.gateway.workspaces.write_file(&ann(), arguments(id, given)).map(drop),
        "edit" => rig.gateway.workspaces.edit_file(&ann(), arguments(id, given)).map(drop),
        "move" => rig.gateway.workspaces.move_file(&ann(), arguments(id, given)).map(drop),
        "remove" => rig.gateway.workspaces.remove_file(&ann(), arguments(id, given)).map(drop),
        _ => rig.gateway.workspaces.restore_files(&ann(), arguments(id, given)).map(drop),
    }
}

#[test]
pub(super) fn files_refusals_and_history_follow_the_model_through_errors_and_crashes() {
    let (seeds, mut faults) = (rounds(1, if is_on_postgres() { 10 } else { 20 }), 0);
    for seed in 0..seeds {
        let (saboteur, mut model) = (Saboteur::default(), Model::seeded(seed));
        let mut slot = Some(Rig::new().restart(saboteur.faults()));
        let id = slot.as_ref().unwrap().start_new();
        for round in 0..150 {
            let Change { verb, arguments: given, outcome } = model.next_change();
            let (step, crash) = (model.roll(30), model.roll(8) == 0);
            let at = format!("seed {seed}, round {round}: {verb} {given}, step {step}, crash {crash}");
            let mut answer = Ok(());
            let struck =
                saboteur.strike(&mut slot, step, crash, |rig| answer = change(rig, &id, verb, given));
            faults += usize::from(struck.is_some());
            let rig = slot.as_ref().unwrap();
            let code = answer.as_ref().err().map(|refusal| refusal.code.to_string());
            let expected = if struck.is_some() && answer.is_err() {
                Some("storage_failed")
            } else {
                outcome.clone().err()
            };
            assert_eq!(code.as_deref(), expected, "{at}: {answer:?}");

            let revision = rig.list(&id).status.data_revision as usize;
            if answer.is_ok() || (crash && revision == model.revisions.len()) {
                model.revisions.push(outcome.unwrap());
            }
            let found: Files = rig.contents(&id).into_iter().collect();
            assert_eq!((revision, &found), (model.revisions.len() - 1, model.files()), "{at}");
            rig.assert_sound(&id);
            rig.start(id.as_str()).unwrap();
        }
        let gateway = &slot.as_ref().unwrap().gateway;
        for (revision, files) in model.revisions.iter().enumerate() {
            for (path, text) in files {
                let read = gateway
                    .workspaces
                    .read_file(&ann(), arguments(&id, json!({"path": path, "revision": revision})));
                assert_eq!(unfence(&read.unwrap().content.into()), text, "seed {seed}: {path} at {revision}");
            }
        }
    }
    count(format_args!("{} changes, {faults} of them struck by an error or a crash", seeds * 150));
}
