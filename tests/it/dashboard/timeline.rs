//! What one employee did between two times, and what it sent where.

use std::io::{Read, Write};
use std::net::TcpListener;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{PASSWORD, Visitor, home, write};
use crate::shell::rig::{Rig, Shell};
use crate::support::{finish, wait_for};

/// The named fields of each entry, the oldest first.
fn told(timeline: &Value, fields: &[&str]) -> Value {
    let entries = timeline["entries"].as_array().unwrap().iter().rev();
    entries.map(|entry| fields.iter().map(|field| entry[field].clone()).collect::<Value>()).collect()
}

#[test]
fn a_range_holds_its_own_entries_and_exports_as_text() {
    let home = home();
    home.write("policies/a.cedar", r#"@id("no-drafts") forbid (principal, action == Action::"write", resource) when { context.path == "draft" };"#);
    let server = home.embed();
    // Terminals keep to the real time.
    server.clock.advance_seconds(3600);
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    let tick = || {
        server.clock.advance_seconds(1);
        // The log has no nanoseconds.
        Timestamp::from_second(server.gateway.guard.now().as_second()).unwrap()
    };
    write(&mut ann, &id, "early.md", "");
    let since = tick();
    write(&mut ann, &id, "-1-報告(1).md", "");
    ann.refused(
        "computer_workspace_write",
        json!({"workspace_id": id, "path": "draft", "content": ""}),
        "policy_denied",
    );
    let until = tick();
    write(&mut ann, &id, "late.md", "");

    let ada = Visitor::login(&server.url, "ada");
    let timeline = ada.ok("employees.timeline", json!({"name": "ann", "since": since, "until": until}));
    assert_eq!(
        told(&timeline, &["kind", "paths", "target", "outcome"]),
        json!([["files", ["-1-報告(1).md"], null, null], ["refusal", [], "draft", "policy_denied"]])
    );
    let export = |format: &str| {
        ada.post(&format!("/employees/ann/timeline.{format}?since={since}&until={until}"), &[]).is(200)
    };
    assert_eq!(export("json").json()["entries"], timeline["entries"]);
    let csv = export("csv").text();
    assert!(
        csv.starts_with("\u{feff}time,kind,") && csv.contains(",'-1-報告(1).md,") && csv.lines().count() == 3,
        "{csv}"
    );

    for range in
        [json!({"name": "ann", "since": "ten"}), json!({"name": "ann", "since": until, "until": since})]
    {
        ada.refused("employees.timeline", range, 400, "invalid_arguments");
    }
    ada.get("/employees/nobody").is(404);
}

#[test]
#[ignore = "needs bubblewrap"]
fn commands_show_while_they_run_and_then_with_their_end_their_files_and_their_bytes() {
    let (rig, listener) = (Rig::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    rig.configure(&format!("allowed_domains = [\"localhost:{port}\"]"));
    finish(&mut rig.home.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
    let (server, mut ann) = rig.start();
    let (ada, since) = (Visitor::login(&server.url, "ada"), Timestamp::now());
    let timeline =
        |kind: &str| ada.ok("employees.timeline", json!({"name": "ann", "kind": kind, "since": since}));

    let sending = format!("exec 3<>/dev/tcp/127.0.0.1/{port}; echo -n 12345 >&3; cat <&3 > answer; exit 3");
    let mut job = ann.job(&sending);
    let (mut stream, mut heard) = (listener.accept().unwrap().0, [0; 5]);
    stream.read_exact(&mut heard).unwrap();
    assert_eq!(ada.ok("sessions.list", json!({}))["sessions"][0]["commands"][0]["command"], sending);
    assert!(ada.page("/sessions").contains("echo -n 12345"));
    // A connection that stays open tells what it has carried so far.
    wait_for("its bytes", || (timeline("connection")["totals"]["bytes_sent"] == 5).then_some(()));
    stream.write_all(b"abc").unwrap();
    drop(stream);
    job["wait"] = true.into();
    ann.ok("job_output", job);
    let totals = wait_for("its end", || {
        Some(timeline("connection")["totals"].take()).filter(|it| it["bytes_received"] == 3)
    });
    assert_eq!(
        (&totals["hosts"][0]["endpoint"], &totals["bytes_sent"]),
        (&json!(format!("localhost:{port}")), &json!(5))
    );

    let session = ann.ok("permission", json!({}))["session_id"].take();
    ada.ok(
        "permission.set",
        json!({"session_id": session, "preset": "danger-full-access", "acknowledge": true}),
    );
    ann.succeeds("true");
    assert_eq!(
        told(&timeline("command"), &["what", "mode", "exit_code", "paths", "unconfined"]),
        json!([
            [sending, "workspace-write", 3, [rig.root.join("answer")], false],
            ["true", "danger-full-access", 0, [], true]
        ])
    );
    assert_eq!(told(&timeline("operator"), &["target", "by"]), json!([["danger-full-access", "ada"]]));
    let widened =
        rig.home.rows("security_audit.jsonl").into_iter().rfind(|row| row["event_type"] == "sandbox/mode");
    assert_eq!(widened.unwrap()["actor"], "ada");
    for path in ["/employees", "/employees/ann", "/activity", "/activity?log=security"] {
        assert!(ada.page(path).contains("Unconfined"), "{path}");
    }
    rig.home.cli(&["audit", "tail"]).exits(0).says("UNCONFINED");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_is_in_every_range_that_it_ran_through_and_stays_with_the_team_that_it_ran_in() {
    let rig = Rig::new();
    finish(&mut rig.home.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
    let (server, mut ann) = rig.start();
    let ada = Visitor::login(&server.url, "ada");
    for team in ["finance", "sales"] {
        ada.ok("teams.add", json!({"name": team}));
    }
    ada.ok("employees.edit", json!({"name": "ann", "teams": ["finance"]}));
    let mut job = ann.job("touch figures; until [ -e go ]; do sleep 0.2; done; exit 3");
    let time_of = |event: &str| -> Timestamp {
        let row = wait_for(event, || {
            rig.home.rows("security_audit.jsonl").into_iter().find(|row| row["event_type"] == event)
        });
        row["timestamp"].as_str().unwrap().parse().unwrap()
    };
    let micro = jiff::SignedDuration::from_micros(1);
    let at = |since: Timestamp| {
        let range = json!({"name": "ann", "kind": "command", "since": since, "until": since + micro});
        told(&ada.ok("employees.timeline", range), &["outcome", "exit_code"])
    };
    let (started, running) = (time_of("command_started"), time_of("command_running"));
    assert_eq!(at(running), json!([["no_end", null]]));
    std::fs::write(rig.root.join("go"), "").unwrap();
    job["wait"] = true.into();
    ann.ok("job_output", job);
    let ended = time_of("command_ended");
    for moment in [started, started + micro, running, running + micro, ended] {
        assert_eq!(at(moment), json!([[null, 3]]), "{moment}");
    }
    assert_eq!([at(started - micro), at(ended + micro)], [json!([]), json!([])]);

    ada.ok("employees.edit", json!({"name": "ann", "teams": ["finance", "sales"]}));
    for (team, is_shown) in [("finance", true), ("sales", false)] {
        ada.ok("users.add", json!({"name": team, "password": PASSWORD, "role": "viewer", "teams": [team]}));
        let listed = Visitor::login(&server.url, team).ok("checkpoints.list", json!({"employee": "ann"}));
        assert_eq!(listed.to_string().contains("touch figures"), is_shown, "{listed}");
    }
}
