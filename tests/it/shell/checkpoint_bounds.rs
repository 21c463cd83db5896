//! What checkpoints may take, and what becomes of them when the disk fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cedarchest::internals::{Faults, Gateway, Home, Options};
use serde_json::{Value, json};

use super::checkpoints::{list, newest, state, which};
use super::rig::{Rig, Shell, admin, holds};
use crate::support::ManualClock;

fn stored_kib(rig: &Rig) -> u64 {
    rig.user_runs("du -sk --exclude '*-wal' ../home/checkpoints | cut -f1").trim().parse().unwrap()
}

fn all(rig: &Rig) -> Vec<Value> {
    json!(rig.dashboard().shells.checkpoints(&admin(), None).unwrap().checkpoints).as_array().unwrap().clone()
}

fn opened(rig: &Rig, options: Options) -> Arc<Gateway> {
    Gateway::open(Home::locate(Some(rig.home.path().to_owned())).unwrap(), options).unwrap()
}

#[test]
#[ignore = "needs bubblewrap"]
fn churn_pushes_out_neither_the_sessions_start_nor_a_large_loss() {
    let rig = Rig::new();
    rig.configure("max_checkpoint_mib = 16");
    rig.user_runs("echo first > note");
    let (start, (_server, mut ann)) = (state(&rig), rig.start());
    ann.succeeds("mkdir work; for n in $(seq 30); do echo $n > work/$n; done; echo second > note");
    let (first, worked) = (newest(&mut ann), state(&rig));
    ann.succeeds("rm -r work");
    let loss = newest(&mut ann);
    for round in 0..30 {
        let result = ann.bash(&format!("head -c {} /dev/urandom > churn", 900_000 + round * 20_000));
        assert_eq!(result.get("checkpoint_warning"), None);
    }
    assert!(stored_kib(&rig) < 17 << 10 && all(&rig).len() < 20, "{}", stored_kib(&rig));
    for round in 0..270 {
        ann.ok("write", json!({"file_path": "small", "content": format!("{round:03}")}));
    }
    assert!((200..=255).contains(&all(&rig).len()));
    ann.ok("checkpoint_restore", loss);
    assert_eq!(state(&rig), worked);

    // Each of these is a large loss too, but of what the last one brought.
    let churn = |ann: &mut crate::support::Client| {
        for _ in 0..12 {
            let rewrite = "for n in $(seq 20); do head -c 100000 /dev/urandom > churn$n; done";
            assert_eq!(ann.bash(rewrite).get("checkpoint_warning"), None);
        }
    };
    churn(&mut ann);
    let full = state(&rig);
    ann.succeeds("rm -r ./*");
    let wipe = newest(&mut ann);
    churn(&mut ann);
    assert!(stored_kib(&rig) < 17 << 10);
    ann.ok("checkpoint_restore", wipe);
    assert_eq!(state(&rig), full);
    ann.ok("checkpoint_restore", first);
    assert_eq!(state(&rig), start);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_root_that_is_too_large_is_covered_in_part_and_everyone_is_told() {
    let rig = Rig::new();
    rig.configure("max_checkpoint_mib = 8");
    rig.user_runs("echo 1 > small; head -c 1500000 /dev/urandom > fits; truncate -s 50G huge");
    let (_server, mut ann) = rig.start();
    assert!(holds(&ann.bash("rm small fits huge")["checkpoint_warning"], "leave out 1 of"));
    let rows = rig.home.rows("security_audit.jsonl");
    assert_eq!(rows.iter().filter(|row| row["event_type"] == "checkpoint_incomplete").count(), 1);
    let checkpoint = newest(&mut ann);
    assert_eq!(ann.ok("checkpoint_restore", checkpoint)["not_restored"][0]["path"], "huge");
    assert_eq!(rig.user_runs("ls; truncate -s 3M huge"), "fits\nsmall\n");
    ann.succeeds("true");
    let listed = json!(rig.dashboard().shells.checkpoints(&admin(), None).unwrap());
    assert_eq!(listed["uncovered"], json!([{"root": rig.root, "kind": "some_files", "files": 1}]));

    rig.configure("max_checkpoint_mib = 0");
    let before = list(&mut ann);
    assert_eq!((ann.bash("rm small").get("checkpoint_warning"), list(&mut ann)), (None, before));
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_runs_past_a_store_that_cannot_be_used_and_old_stores_go() {
    let rig = Rig::new();
    let (server, mut ann) = rig.start();
    ann.succeeds("echo 1 > a");
    drop((ann, server));
    let store = rig.user_runs("echo ../home/checkpoints/ann/*");
    let database = rusqlite::Connection::open(rig.root.join(store.trim()).join("checkpoints.db")).unwrap();
    database.pragma_update(None, "user_version", 99).unwrap();
    let (server, mut ann) = rig.start();
    assert!(holds(
        &ann.refused("bash", json!({"command": "rm a"}), "storage_failed")["message"],
        "format 99"
    ));
    assert!(rig.root.join("a").exists());
    drop((ann, server, database));

    let clock = Arc::new(ManualClock::starting_at(jiff::Timestamp::now()));
    let later = opened(&rig, Options { clock: clock.clone(), ..Options::default() });
    for (days, stores) in [(29, "1\n"), (2, "0\n")] {
        clock.advance_seconds(days * 86_400);
        later.shells.forget_checkpoints();
        assert_eq!(rig.user_runs("ls ../home/checkpoints/ann | wc -l"), stores);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_restore_that_fails_at_any_step_loses_nothing_and_can_be_repeated() {
    let rig = Rig::new();
    rig.user_runs("mkdir d; echo 1 > d/a; echo 1 > b; head -c 1100000 /dev/urandom > large");
    let (before, (_server, mut ann)) = (state(&rig), rig.start());
    ann.succeeds("rm -r d; echo 2 > b; echo 2 > c");
    let (checkpoint, sound) = (newest(&mut ann), rig.dashboard());
    for nth in 0.. {
        rig.user_runs("rm -rf d; echo $$ > b; head -c 1100000 /dev/urandom > large");
        let (mine, steps) = (state(&rig), Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&steps);
        let fail = move |_| {
            if counted.fetch_add(1, SeqCst) >= nth { Err(std::io::Error::other("injected")) } else { Ok(()) }
        };
        let failing = opened(&rig, Options { faults: Faults::new(fail), ..Options::default() });
        let done = failing.shells.restore_checkpoint(&admin(), &which(&checkpoint), true);
        assert!(done.is_err() || state(&rig) == before, "step {nth}");
        if state(&rig) != mine {
            let undo = all(&rig).into_iter().find(|it| it["cause"] == "admin_restore").unwrap();
            sound.shells.restore_checkpoint(&admin(), &which(&undo), true).unwrap();
            assert_eq!(state(&rig), mine, "step {nth}");
        }
        sound.shells.restore_checkpoint(&admin(), &which(&checkpoint), true).unwrap();
        assert_eq!(state(&rig), before, "step {nth}");
        if steps.load(SeqCst) <= nth {
            assert!(nth > 15);
            break;
        }
    }
}
