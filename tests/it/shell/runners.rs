//! Which runner is chosen, and what happens when none will do.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use nix::libc;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use super::confinement::assert_sockets_are_closed;
use super::rig::{Rig, Runner, Shell, User, holds};
use crate::support::Server;

/// A gateway to which the kernel answers as one built without Landlock does.
fn serve_without_landlock(rig: &Rig) -> Server {
    let calls = BTreeMap::from([(libc::SYS_landlock_create_ruleset, vec![])]);
    let (absent, arch) =
        (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram =
        SeccompFilter::new(calls, SeccompAction::Allow, absent, arch).unwrap().try_into().unwrap();
    let serve = || seccompiler::apply_filter(&filter).map(|()| rig.serve()).unwrap();
    std::thread::scope(|scope| scope.spawn(serve).join().unwrap())
}

#[test]
fn with_no_runner_nothing_runs_and_both_reasons_are_given() {
    let rig = Rig::with(Runner::Landlock, User::Current);
    let _server = serve_without_landlock(&rig);
    let mut ann = rig.connect(&[]);
    let refusal = ann.refused("bash", json!({"command": "touch ran"}), "sandbox_unavailable");
    assert!(
        holds(&refusal["message"], "bubblewrap:") && holds(&refusal["message"], "landlock:"),
        "{refusal}"
    );
    ann.refused("bash", json!({"command": "touch ran", "run_in_background": true}), "sandbox_unavailable");
    ann.refused("write", json!({"file_path": "ran", "content": ""}), "sandbox_unavailable");
    assert!(!rig.root.join("ran").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn without_landlock_a_session_has_its_own_sockets_and_no_others() {
    let rig = Rig::new();
    let _server = serve_without_landlock(&rig);
    let mut ann = rig.connect(&[]);
    assert_sockets_are_closed(&rig, &mut ann);
    ann.succeeds(
        "python3 -c 'import multiprocessing as m; m.get_context(\"forkserver\").Pool(2).map(abs, [1])'",
    );
    ann.fails("echo > .envrc");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_runner_that_breaks_later_is_told_from_a_command_that_sounds_like_one() {
    let rig = Rig::new();
    let script = "#!/bin/sh\n[ -e \"$0.broken\" ] && { echo 'no namespaces today' >&2; exit 1; }\nexec /usr/bin/bwrap \"$@\"\n";
    let wrapper = rig.file("outside/bwrap", script);
    std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755)).unwrap();
    let _server = rig.serve_with("CEDARCHEST_BWRAP", &wrapper);
    let mut ann = rig.connect(&[]);
    for words in ["Permission denied", "bwrap: Creating new namespace failed: Operation not permitted"] {
        let result = ann.fails(&format!("echo '{words}' >&2; exit 1"));
        assert_eq!(result["stderr"], format!("{words}\n"));
        assert_eq!(
            result["sandbox"],
            json!({"mode": "workspace-write", "runner": "bubblewrap", "denied": false})
        );
    }

    rig.file("outside/bwrap.broken", "");
    let mut ann = rig.connect(&[]);
    for background in [false, true] {
        let call = json!({"command": "touch ran", "run_in_background": background});
        assert!(holds(&ann.refused("bash", call, "sandbox_unavailable")["message"], "no namespaces today"));
    }
    assert!(!rig.root.join("ran").exists());
}
