//! A session's root and preset: where they come from, how long they last, and who can change them.

use std::fs::File;
use std::time::{Duration, SystemTime};

use cedarchest::internals::{Code, Operator, Preset, Role};
use serde_json::{Value, json};

use super::rig::{Rig, Shell, admin, holds, stop};
use crate::support::{Client, finish, wait_until};

fn permission(client: &mut Client) -> Value {
    client.ok("permission", json!({}))
}

fn id_of(client: &mut Client) -> String {
    permission(client)["session_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_fresh_session_pins_and_logs_workspace_write_over_stdio_and_http() {
    let rig = Rig::new();
    let (server, stdio) = rig.start();
    for mut client in [stdio, rig.home.http(&server.url, "ann")] {
        let tools = [
            "bash",
            "job_output",
            "job_list",
            "job_kill",
            "read",
            "write",
            "edit",
            "permission",
            "checkpoint_list",
            "checkpoint_restore",
        ];
        assert_eq!(client.tools(), tools);
        let shown = permission(&mut client);
        let pinned = (&shown["preset"], &shown["sandbox_mode"], &shown["approval_policy"], &shown["root"]);
        assert_eq!(json!(pinned), json!(["workspace-write", "workspace-write", "ask", rig.root]));
        let rows = rig.home.rows("security_audit.jsonl");
        let rows = rows.iter().filter(|row| row["details"]["session_id"] == shown["session_id"]);
        let logged: Vec<_> = rows.map(|row| (&row["event_type"], &row["details"]["value"])).collect();
        let triplet = [
            ["permission/preset", "workspace-write"],
            ["sandbox/mode", "workspace-write"],
            ["approval/policy", "ask"],
        ];
        assert_eq!(json!(logged), json!(triplet));
    }
}

#[test]
fn the_gateway_s_environment_outranks_the_stored_default_and_max_preset_caps_both() {
    let rig = Rig::new();
    rig.home.write("config.toml", "[permission]\ndefault_preset = \"read-only\"\n");
    let server = rig.serve();
    let mut bridge = rig.command(&["mcp", "--agent", "ann"]);
    let mut ann = Client::stdio(bridge.env("CEDARCHEST_PERMISSION_MODE", "danger-full-access")).initialized();
    assert_eq!(permission(&mut ann)["preset"], "read-only");
    rig.home.edit("config.toml", "read-only", "everything");
    assert!(holds(
        &rig.connect(&[]).refused("permission", json!({}), "disabled")["message"],
        "default_preset"
    ));
    drop(server);

    let _server = rig.serve_with("CEDARCHEST_PERMISSION_MODE", "danger-full-access");
    let mut ann = rig.connect(&[]);
    assert_eq!(permission(&mut ann)["approval_policy"], "never");
    assert_eq!(
        ann.bash("touch ../outside/new")["sandbox"],
        json!({"mode": "danger-full-access", "runner": null, "denied": false})
    );
    assert!(rig.outside.join("new").exists());
    rig.configure("max_preset = \"workspace-write\"");
    assert_eq!(permission(&mut ann)["preset"], "workspace-write");
    assert_eq!(permission(&mut rig.connect(&[]))["preset"], "workspace-write");

    let mut unknown = rig.command(&["gateway", "--listen", "127.0.0.1:0"]);
    finish(unknown.env("CEDARCHEST_PERMISSION_MODE", "yolo"), "")
        .exits(1)
        .says("\"yolo\", which is no preset");
}

#[test]
fn a_session_keeps_its_preset_across_a_new_default_and_a_restart() {
    let rig = Rig::new();
    let (mut server, mut ann) = rig.start();
    let id = id_of(&mut ann);
    assert_eq!(ann.ok("permission", json!({"preset": "read-only"}))["preset"], "read-only");
    let before = rig.home.read("config.toml");
    rig.dashboard().shells.set_default_preset(&admin(), Preset::DangerFullAccess, true).unwrap();
    assert_eq!(
        rig.home.read("config.toml").replace("\n[permission]\ndefault_preset = \"danger-full-access\"\n", ""),
        before
    );

    server.restart();
    wait_until("the bridge to reconnect", || !ann.call("permission", json!({})).is_error);
    for client in [&mut ann, &mut rig.connect(&["--session", &id])] {
        assert_eq!((id_of(client), permission(client)["preset"].take()), (id.clone(), json!("read-only")));
    }
    assert_eq!(permission(&mut rig.connect(&[]))["preset"], "danger-full-access");
}

#[test]
fn only_its_employee_resumes_a_session_and_a_newer_record_is_left_alone() {
    let rig = Rig::new();
    rig.home.write("agents/bob/agent.toml", rig.home.read("agents/ann/agent.toml"));
    let (_server, mut ann) = rig.start();
    let id = id_of(&mut ann);
    let resume = |id: &str| {
        let mut bob =
            Client::stdio(&mut rig.command(&["mcp", "--agent", "bob", "--session", id])).initialized();
        bob.refused("permission", json!({}), "no_session")
    };
    assert_eq!(resume(&id), resume(&format!("sh-{}", "0".repeat(32))));
    rig.connect(&["--session", "../config"]).refused("permission", json!({}), "invalid_arguments");

    let record = format!("shell_sessions/{id}.json");
    rig.home.edit(&record, "\"version\":1", "\"version\":2");
    assert!(holds(
        &ann.refused("permission", json!({"preset": "read-only"}), "storage_failed")["message"],
        "newer"
    ));
    assert!(rig.home.read(&record).contains("workspace-write"));
}

#[test]
fn the_root_lies_within_roots_however_it_is_named() {
    let rig = Rig::new();
    let sub = rig.file("root/sub/f", "").with_file_name("");
    let sibling = rig.home.beside("root-sibling");
    std::os::unix::fs::symlink(&rig.outside, rig.root.join("link")).unwrap();
    let _server = rig.serve();
    let mut in_sub = Client::stdio(rig.command(&["mcp", "--agent", "ann"]).current_dir(&sub)).initialized();
    assert_eq!(permission(&mut in_sub)["root"], json!(rig.root.join("sub")));
    for root in [sibling, rig.root.join("link"), rig.root.join("../home")] {
        let refusal = rig.connect(&["--root", root.to_str().unwrap()]).refused(
            "permission",
            json!({}),
            "sandbox_denied",
        );
        assert_eq!(refusal["policies"], json!(["root-within-roots"]));
    }
    rig.connect(&["--root", rig.root.join("absent").to_str().unwrap()]).refused(
        "permission",
        json!({}),
        "invalid_path",
    );

    rig.home.write("agents/ann/agent.toml", "[capabilities]\nshell = true\nshell_config.roots = [\"src\"]\n");
    assert!(holds(
        &in_sub.refused("bash", json!({"command": "true"}), "sandbox_denied")["message"],
        "not an absolute path"
    ));
    rig.home.write("agents/ann/agent.toml", "[capabilities]\nshell = false\n");
    in_sub.refused("bash", json!({"command": "true"}), "disabled");
    assert_eq!(in_sub.tools(), [""; 0]);
}

#[test]
fn only_an_admin_chooses_presets_and_full_access_needs_the_acknowledgement() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let (id, dashboard, full) = (id_of(&mut ann), rig.dashboard(), Preset::DangerFullAccess);
    for (operator, acknowledged, code) in [
        (admin(), false, Code::AcknowledgementRequired),
        (Operator::dashboard("vic", Role::Viewer), true, Code::Forbidden),
        (Operator::terminal(false), true, Code::Forbidden),
    ] {
        assert_eq!(dashboard.shells.set_preset(&operator, &id, full, acknowledged).unwrap_err().code, code);
        assert_eq!(
            dashboard.shells.set_default_preset(&operator, full, acknowledged).unwrap_err().code,
            code
        );
    }
    rig.configure("max_preset = \"workspace-write\"");
    assert_eq!(
        dashboard.shells.set_preset(&admin(), &id, full, true).unwrap_err().policies,
        ["mode-within-max-preset"]
    );
    rig.configure("");
    assert_eq!(permission(&mut ann)["preset"], "workspace-write");
    dashboard.shells.set_preset(&admin(), &id, full, true).unwrap();
    assert_eq!(permission(&mut ann)["preset"], "danger-full-access");

    assert_eq!(dashboard.sessions.list(&admin()).unwrap()[0].session_id.as_str(), id);
    drop(ann);
    wait_until("the session to leave the list", || dashboard.sessions.list(&admin()).unwrap().is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_brake_holds_for_the_next_call_and_the_hard_ones_stop_what_runs() {
    let rig = Rig::new();
    rig.file("root/f", "");
    let (_server, mut ann) = rig.start();
    let (id, dashboard) = (id_of(&mut ann), rig.dashboard());
    let only_reads = |ann: &mut Client, code: &str| {
        ann.refused("bash", json!({"command": "true"}), code);
        ann.refused("write", json!({"file_path": "g", "content": ""}), code);
        ann.ok("read", json!({"file_path": "f"}));
    };
    rig.home.write("threat_level", "YELLOW");
    only_reads(&mut ann, "threat_level");
    rig.connect(&[]).refused("permission", json!({}), "threat_level");
    rig.home.write("threat_level", "GREEN");
    dashboard.sessions.pause(&admin(), &id, true).unwrap();
    only_reads(&mut ann, "session_paused");
    dashboard.sessions.pause(&admin(), &id, false).unwrap();

    let stopped_by = |ann: &mut Client, code: &str, brake: &dyn Fn()| {
        let call = ann.begin("bash", json!({"command": "flock f sleep 600"}));
        wait_until("the command to start", || rig.is_locked("f"));
        brake();
        assert_eq!(ann.answer(call).code(), code);
        assert!(!rig.is_locked("f"));
    };
    stopped_by(&mut ann, "threat_level", &|| rig.home.write("threat_level", "RED"));
    ann.refused("read", json!({"file_path": "f"}), "threat_level");
    rig.home.write("threat_level", "GREEN");
    stopped_by(&mut ann, "sandbox_denied", &|| {
        dashboard.shells.set_preset(&admin(), &id, Preset::ReadOnly, false).unwrap()
    });
    stopped_by(&mut ann, "disabled", &|| {
        rig.home.edit("agents/ann/agent.toml", "shell = true", "shell = false")
    });
    rig.configure("");
    stopped_by(&mut ann, "no_session", &|| stop(&dashboard, &id));
    rig.connect(&["--session", &id]).refused("permission", json!({}), "no_session");
}

#[test]
fn a_record_is_deleted_by_a_logged_decision_once_it_has_gone_unused_for_30_days() {
    let rig = Rig::new();
    let id_of = |client: &mut Client| permission(client)["session_id"].as_str().unwrap().to_owned();
    let record = |id: &str| rig.home.path().join(format!("shell_sessions/{id}.json"));
    let server = rig.serve();
    let [old, recent, held] = [(); 3].map(|()| rig.connect(&[])).each_mut().map(id_of);
    drop(server);

    let _server = rig.serve();
    let mut holder = rig.connect(&["--session", &held]);
    permission(&mut holder);
    for (id, days) in [(&old, 31), (&recent, 29), (&held, 31)] {
        let then = SystemTime::now() - Duration::from_hours(days * 24);
        File::open(record(id)).unwrap().set_modified(then).unwrap();
    }
    permission(&mut rig.connect(&["--root", rig.home.beside("root/other").to_str().unwrap()]));

    assert_eq!([&old, &recent, &held].map(|id| record(id).exists()), [false, true, true]);
    let rows = rig.home.rows("decisions.jsonl");
    let requests = rows.iter().map(|row| &row["requests"][0]).filter(|it| it["action"] == "forget_shell");
    assert_eq!(requests.map(|it| &it["resource"]["id"]).collect::<Vec<_>>(), [&json!(old)]);
}
