//! How commands and jobs start, speak and end.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::rig::{Rig, Shell, holds};
use crate::support::{Server, wait_for, wait_until};

under_every_runner!(nothing_outlives_its_call_its_session_or_the_gateway);

/// Leaves a detached process that ignores SIGTERM and holds the lock on `name`.
fn detach(name: &str) -> String {
    format!("trap '' TERM; exec 9> {name}; flock 9; setsid sleep 600 &")
}

fn nothing_outlives_its_call_its_session_or_the_gateway(rig: Rig) {
    let (mut server, mut ann) = rig.start();
    assert_eq!(ann.succeeds(&format!("{} echo hi", detach("returned"))), "hi\n");
    assert!(!rig.is_locked("returned"));

    let slow =
        ann.ok("bash", json!({"command": format!("{} sleep 600", detach("slow")), "timeout_ms": 1500}));
    assert_eq!((&slow["timed_out"], &slow["exit_code"]), (&json!(true), &json!(null)));
    assert!(!rig.is_locked("slow"));

    let call = ann.begin("bash", json!({"command": format!("{} sleep 600", detach("cancelled"))}));
    wait_until("the command to start", || rig.is_locked("cancelled"));
    ann.cancel(call);
    wait_until("the cancelled command to end", || !rig.is_locked("cancelled"));

    ann.job(&format!("{} sleep 600", detach("job")));
    wait_until("the job to start", || rig.is_locked("job"));
    let id = ann.ok("permission", json!({}))["session_id"].take();
    drop(ann);
    let left = rig.home.path().join("shell_sessions/left").join(id.as_str().unwrap());
    wait_until("the session to be left", || left.exists());
    // Again at each look, since the gateway dates the file only after it has made it.
    wait_until("the job to end with its session", || {
        let _ = File::open(&left).map(|file| file.set_modified(SystemTime::now() - Duration::from_mins(10)));
        !rig.is_locked("job")
    });

    let mut ann = rig.connect(&[]);
    ann.job(&format!("{} sleep 600", detach("orphan")));
    wait_until("the job to start", || rig.is_locked("orphan"));
    server.kill();
    wait_until("the job to end with the gateway", || !rig.is_locked("orphan"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_s_output_and_end_are_reported_as_they_were() {
    let rig = Rig::new();
    let server = rig.serve_with("CEDARCHEST_LOG", "trace");
    let mut ann = rig.connect(&[]);
    let expected = json!({
        "exit_code": 137, "signal": null, "timed_out": false, "stdout": "hi\n", "stderr": "a\u{fffd}b", "truncated": false,
        "sandbox": {"mode": "workspace-write", "runner": "bubblewrap", "denied": false},
    });
    ann.ok("job_list", json!({}));
    assert_eq!(ann.bash("cat; echo hi; printf 'a\\xffb' >&2; exit 137"), expected);
    for signal in [9, 40] {
        let killed = ann.bash(&format!("kill -{signal} $$"));
        assert_eq!((&killed["exit_code"], &killed["signal"]), (&json!(null), &json!(signal)));
    }
    assert_eq!(ann.succeeds("yes | head -1"), "y\n");
    assert_eq!(ann.bash("--version")["exit_code"], 127);

    let long = ann.bash("echo first; yes 界界界 | head -n 2000000; echo last");
    let text = long["stdout"].as_str().unwrap();
    assert!(long["truncated"] == true && text.len() < 33_000 && !text.contains('\u{fffd}'));
    assert!(text.starts_with("first\n") && text.ends_with("last\n"));

    let count = "grep -l '^Name' /proc/[0-9]*/status | wc -l";
    let least = ann.succeeds(count);
    ann.bash("kill -STOP $PPID; setsid sleep 600 & kill -9 $PPID");
    wait_until("every supervisor to be reaped", || {
        ann.succeeds(count).trim().parse::<u8>().unwrap() <= least.trim().parse().unwrap()
    });
    drop(ann);
    let children = || {
        crate::support::finish(
            std::process::Command::new("pgrep").args(["-P", &server.pid().to_string()]),
            "",
        )
    };
    wait_until("the sandbox to be reaped", || children().stdout.is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_gets_the_signals_that_the_gateway_ignores() {
    let rig = Rig::new();
    let _server = Server::start(rig.wrapped(&["env", "--ignore-signal=HUP,QUIT"], &["gateway"]));
    let script = "trap 'echo caught' HUP QUIT; kill -HUP $$; kill -QUIT $$";
    assert_eq!(rig.connect(&[]).succeeds(script), "caught\ncaught\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn bad_arguments_are_named_and_run_nothing() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for (arguments, code, named) in [
        (json!({"command": " "}), "invalid_arguments", "`command`"),
        (json!({"command": "touch ran\u{0}"}), "invalid_arguments", "U+0000"),
        (json!({"command": "#".repeat(200_000)}), "too_large", "100 KiB"),
        (json!({"command": "touch ran", "timeout_ms": 600_001}), "invalid_arguments", "600000"),
        (json!({"command": "touch ran", "timeout_ms": 0}), "invalid_arguments", "`timeout_ms`"),
        (json!({"command": "touch ran", "workdir": "absent"}), "invalid_arguments", "root/absent"),
    ] {
        let refusal = ann.refused("bash", arguments, code);
        assert!(holds(&refusal["message"], named), "{refusal}");
    }
    assert_eq!(ann.succeeds("ls"), "");
}

#[test]
#[ignore = "needs bubblewrap"]
fn jobs_give_their_output_once_and_at_most_ten_run() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let mut job = ann.job("echo one; until [ -e go ]; do sleep 0.05; done; echo two; exit 3");
    let first =
        wait_for("output", || Some(ann.ok("job_output", job.clone())).filter(|seen| seen["stdout"] != ""));
    assert_eq!((&first["status"], &first["stdout"]), (&json!("running"), &json!("one\n")));
    rig.connect(&[]).refused("job_output", job.clone(), "not_found");
    ann.succeeds("touch go");
    job["wait"] = true.into();
    let last = ann.ok("job_output", job);
    assert_eq!(
        (&last["status"], &last["stdout"], &last["exit_code"]),
        (&json!("exited"), &json!("two\n"), &json!(3))
    );

    let sleeper = json!({"command": "sleep 600", "run_in_background": true});
    let calls: Vec<u64> = (0..12).map(|_| ann.begin("bash", sleeper.clone())).collect();
    let (busy, started): (Vec<_>, Vec<_>) =
        calls.into_iter().map(|id| ann.answer(id)).partition(|one| one.code() == "busy");
    assert_eq!((busy.len(), started.len()), (2, 10));
    rig.connect(&[]).refused("bash", sleeper.clone(), "busy");
    assert_eq!(ann.ok("job_kill", started[0].value.clone())["status"], "killed");
    ann.ok("bash", sleeper);
    let listed = ann.ok("job_list", json!({}));
    assert_eq!(
        listed["jobs"].as_array().unwrap().iter().filter(|job| job["status"] == "running").count(),
        10
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_rule_about_a_command_s_text_is_no_boundary() {
    let rig = Rig::new();
    let rule = r#"@id("no-clean") forbid (principal, action == Action::"exec", resource) when { context.command like "git clean*" };"#;
    rig.home.write("policies/site.cedar", rule);
    let (_server, mut ann) = rig.start();
    assert_eq!(
        ann.refused("bash", json!({"command": "git clean -n"}), "policy_denied")["policies"],
        json!(["no-clean"])
    );
    ann.succeeds("git init -q && git clean -n");
}
