//! Nothing is erased or expired by a limit that was not decided on, or that nobody set.

use std::fs;
use std::sync::Arc;

use cedarchest::internals::{Faults, State, WorkspaceId};
use parking_lot::Mutex;
use serde_json::json;

use super::rig::{Rig, admin, arguments};

/// Leaves 1.4 MB of history.
fn filled(rig: &Rig) -> WorkspaceId {
    let id = rig.start_new();
    (0..31).for_each(|n| drop(rig.write(&id, "a.md", &format!("{n:048000}")).unwrap()));
    id
}

#[test]
fn a_commit_keeps_history_by_the_limit_that_it_was_decided_on() {
    let pending = Arc::new(Mutex::new(None::<(std::path::PathBuf, String)>));
    let armed = pending.clone();
    let rig = Rig::with("max_bytes = 2097152").restart(Faults::new(move |step| {
        armed.lock().take_if(|_| step == "rename").map_or(Ok(()), |(file, text)| fs::write(file, text))
    }));
    let id = filled(&rig);
    let lower = rig.home.read("config.toml").replace("2097152", "1048576");
    *pending.lock() = Some((rig.home.path().join("config.toml"), lower));
    rig.write(&id, "a.md", "last").unwrap();
    assert_eq!(rig.workspace(&id).history_bytes, 31 * 48_000);
}

#[test]
fn settings_that_are_missing_invalid_or_off_expire_nothing_and_cost_no_history() {
    let rig = Rig::with("max_bytes = 2097152\nretention_days = 365");
    let (id, config) = (filled(&rig), rig.home.read("config.toml"));
    rig.stop();
    rig.clock.advance_seconds(40 * 86_400);
    let off = "[computer_use.workspaces]\nmax_bytes = 1048576";
    for (revision, stand_in) in (1..).zip([None, Some("# all gone"), Some("[computer_use"), Some(off)]) {
        match stand_in {
            Some(text) => rig.home.write("config.toml", text),
            None => fs::remove_file(rig.home.path().join("config.toml")).unwrap(),
        }
        rig.gateway.upkeep.reconcile().unwrap();
        rig.gateway.workspaces.roll_back(&admin(), arguments(&id, json!({"revision": revision}))).unwrap();
        rig.home.write("config.toml", &config);
        let workspace = rig.workspace(&id);
        assert_eq!((workspace.state, workspace.history_bytes), (State::Ready, (30 + revision) * 48_000));
    }
}
