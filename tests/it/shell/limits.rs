//! What one employee's commands may use, tried with small limits. Root has cgroups here, and an ordinary user has none.

use serde_json::json;

use super::rig::{Rig, Shell, holds};

under_every_runner!(
    memory_and_processes_are_bounded,
    the_employee_s_own_folders_are_bounded_and_can_be_cleared
);

fn memory_and_processes_are_bounded(rig: Rig) {
    rig.configure("max_memory_mib = 128\nmax_processes = 40");
    let (_server, mut ann) = rig.start();
    for (greedy, key) in [
        ("python3 -c 'import time; kept = b\"x\" * (200 << 20); time.sleep(30)'", "max_memory_mib"),
        (
            "python3 -c 'import subprocess; [p.wait() for p in [subprocess.Popen([\"sleep\", \"30\"]) for _ in range(80)]]'",
            "max_processes",
        ),
    ] {
        let answer = ann.call("bash", json!({"command": greedy})).value;
        let is_named = holds(&answer["hint"], key) || holds(&answer["message"], key);
        assert!(answer["exit_code"] != 0 && is_named, "{answer}");
        ann.succeeds("python3 -c 'kept = b\"x\" * (20 << 20)'; sleep 0.6");
    }
    // Jobs that have ended count for nothing.
    for _ in 0..45 {
        let mut job = ann.job("true");
        job["wait"] = true.into();
        assert_eq!(ann.ok("job_output", job)["exit_code"], 0);
    }
    ann.succeeds("sleep 0.6");
}

fn the_employee_s_own_folders_are_bounded_and_can_be_cleared(rig: Rig) {
    rig.configure("max_scratch_mib = 4");
    let (_server, mut ann) = rig.start();
    let fill = "head -c 3M /dev/urandom | tee $TMPDIR/a > $XDG_CACHE_HOME/b; sleep 30";
    assert!(holds(
        &ann.refused("bash", json!({"command": fill}), "quota_exceeded")["message"],
        "max_scratch_mib"
    ));
    assert!(holds(&ann.fails("echo x >> $TMPDIR/a")["hint"], "max_scratch_mib"));
    ann.refused("write", json!({"file_path": "/tmp/c", "content": "x"}), "quota_exceeded");
    ann.succeeds("echo x > in-the-root; sleep 0.6; rm $TMPDIR/a");
    ann.succeeds("echo x > $TMPDIR/c");
}
