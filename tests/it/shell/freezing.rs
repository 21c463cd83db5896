//! In a pause and under YELLOW, nothing that runs sends anything.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::json;

use super::escalation::escalated;
use super::rig::{Rig, Shell, admin, holds};
use crate::support::{wait_for, wait_until};

/// Pauses every shell session, or sets YELLOW; or undoes that.
fn brake(rig: &Rig, by_pause: bool, on: bool) {
    if !by_pause {
        return rig.home.write("threat_level", if on { "YELLOW" } else { "GREEN" });
    }
    let dashboard = rig.dashboard();
    for session in json!(dashboard.sessions.list(&admin()).unwrap()).as_array().unwrap() {
        dashboard.sessions.pause(&admin(), session["session_id"].as_str().unwrap(), on).unwrap();
    }
}

fn lines(rig: &Rig, name: &str) -> usize {
    std::fs::read_to_string(rig.root.join(name)).unwrap_or_default().lines().count()
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_job_a_foreground_command_and_run_lose_their_connections_and_get_no_new_ones() {
    for by_pause in [true, false] {
        let (rig, listener) = (Rig::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let port = listener.local_addr().unwrap().port();
        rig.configure(&format!("allowed_domains = [\"localhost:{port}\"]"));
        let (_server, mut ann) = rig.start();
        let names = ["job", "foreground", "run"];
        let sender = |name| {
            format!(
                "until [ -e done ]; do (exec 3<>/dev/tcp/localhost/{port} && while echo x >&3; do sleep 0.05; done) \
                 2>/dev/null; echo >> {name}; sleep 0.05; done"
            )
        };
        ann.job(&sender("job"));
        ann.begin("bash", json!({"command": sender("foreground"), "timeout_ms": 600_000}));
        let mut run = rig.command(&["run", "--agent", "ann", "--", "bash", "-c", &sender("run")]);
        let mut run = run.stdin(Stdio::null()).spawn().unwrap();
        listener.set_nonblocking(true).unwrap();
        let all_connect = || names.map(|_| wait_for("a connection", || listener.accept().ok()).0);
        let open: [TcpStream; 3] = all_connect();

        brake(&rig, by_pause, true);
        for mut stream in open {
            wait_until("the cut", || stream.read(&mut [0; 4096]).unwrap_or(0) == 0);
        }
        wait_until("more tries", || names.iter().all(|name| lines(&rig, name) > 3));
        assert!(listener.accept().is_err());

        brake(&rig, by_pause, false);
        let open = all_connect();
        rig.file("root/done", "");
        drop((open, listener));
        run.wait().unwrap();
    }
}

#[test]
fn a_command_without_a_sandbox_is_frozen_with_all_that_it_started_and_thawed_afterwards() {
    for by_pause in [true, false] {
        let rig = Rig::new();
        rig.add_admin();
        // Once by the preset, and once by an Admin's yes.
        let server = if by_pause {
            rig.serve_with("CEDARCHEST_PERMISSION_MODE", "danger-full-access")
        } else {
            rig.serve()
        };
        let mut ann = rig.connect(&[]);
        rig.file(
            "root/tick",
            "echo $$ > $1.pid; exec 9> $1.lock; flock 9; while echo >> $1; do sleep 0.02; done",
        );
        let command = "(setsid bash tick detached &); bash tick own";
        let mut arguments = if by_pause { json!({"command": command}) } else { escalated(command) };
        arguments["run_in_background"] = true.into();
        let call = ann.begin("bash", arguments);
        if !by_pause {
            rig.answer_card(true);
        }
        let (job, names) = (json!({"job_id": ann.answer(call).value["job_id"]}), ["own", "detached"]);
        wait_until("the job", || names.iter().all(|name| lines(&rig, name) > 0));
        let stands_still = |name: &&str| {
            let pid = std::fs::read_to_string(rig.root.join(format!("{name}.pid"))).unwrap();
            std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap().contains(") T ")
        };

        brake(&rig, by_pause, true);
        wait_until("the freeze", || names.iter().all(stands_still));
        let report = ann.ok("job_output", job.clone());
        assert!(report["status"] == "running" && holds(&report["hint"], "frozen"), "{report}");
        let before = names.map(|name| lines(&rig, name));
        brake(&rig, by_pause, false);
        wait_until("the thaw", || names.iter().zip(before).all(|(name, before)| lines(&rig, name) > before));
        let rows = rig.home.rows("decisions.jsonl");
        assert_eq!(
            rows.iter().filter(|row| row.to_string().contains("freezes-unconfined-commands")).count(),
            1
        );

        brake(&rig, by_pause, true);
        wait_until("the freeze", || names.iter().all(stands_still));
        assert_eq!(ann.ok("job_kill", job)["status"], "killed");
        assert!(!rig.is_locked("own.lock") && !rig.is_locked("detached.lock"));
        drop(server);
    }
}
