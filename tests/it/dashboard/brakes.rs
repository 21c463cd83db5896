//! A brake holds at once on a full disk and behind a held lock, says so, and is stored when it can be.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::restraints::{is_locked, preset, shell_of, with};
use super::{Visitor, home, write};
use crate::support::{BINARY, Client, Server, finish, wait_until};

/// The kinds of brake that an answer says are not stored.
fn in_memory(answer: &Value) -> Vec<&str> {
    let all = answer["in_memory_only"].as_array().into_iter().flatten();
    all.map(|it| it["brake"].as_str().unwrap()).collect()
}

fn await_stored(admin: &Visitor) {
    wait_until("the brakes to be stored", || in_memory(&admin.ok("employees.list", json!({}))).is_empty());
}

#[test]
fn no_brake_waits_for_the_locks_of_a_frozen_gateway() {
    let home = home().with_employee("bob").with_employee("cy");
    let mut server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    let [mut ann, mut bob, mut cy] = ["ann", "bob", "cy"].map(|name| home.stdio(name));
    let [anns, bobs, cys] = [&mut ann, &mut bob, &mut cy].map(Client::new_workspace);
    let shell = shell_of(&mut ann);
    let locks = ["", "agents", "shell_sessions"].map(|folder| File::open(home.path().join(folder)).unwrap());
    locks.iter().for_each(|folder| folder.lock().unwrap());
    let registry = rusqlite::Connection::open(home.path().join("computer_workspaces.db")).unwrap();
    registry.execute_batch("BEGIN IMMEDIATE").unwrap();
    let note = |id: &str| json!({"workspace_id": id, "path": "a.md", "content": "x"});
    let is_held = |method, arguments, brake| in_memory(&ada.ok(method, arguments)).contains(&brake);

    assert!(ada.page("/sessions").contains(shell["session_id"].as_str().unwrap()));
    assert!(is_held("computer_workspaces.fence", json!({"workspace_id": bobs}), "fence"));
    bob.refused("computer_workspace_write", note(&bobs), "no_session");
    assert!(is_held("computer_workspaces.revoke", json!({"workspace_id": cys}), "revoke"));
    cy.refused("computer_workspace_read", json!({"workspace_id": cys, "path": "a.md"}), "revoked");
    assert!(is_held("permission.set", with(shell.clone(), "preset", "read-only"), "preset"));
    assert_eq!(preset(&mut ann), "read-only");
    assert!(!is_held("sessions.pause", shell.clone(), "pause"));
    ann.refused("computer_workspace_write", note(&anns), "session_paused");
    assert!(is_held("sessions.stop", shell.clone(), "stop"));
    ann.refused("permission", json!({}), "no_session");
    let switch = |on| json!({"name": "ann", "switch": "computer_use", "on": on});
    assert!(is_held("employees.set_switch", switch(false), "switch_off"));
    ann.refused("computer_workspace_list", json!({}), "disabled");
    ada.refused("employees.set_switch", switch(true), 500, "storage_failed");
    assert!(!is_held("employees.suspend", json!({"name": "bob"}), "suspend"));
    assert!(!is_held("threat.set", json!({"level": "YELLOW"}), "threat"));
    assert!(
        ada.page("/employees").contains("Switching off (ann: computer_use) holds in this gateway’s memory")
    );

    drop((locks, registry));
    await_stored(&ada);
    server.restart();
    assert!(home.read("agents/ann/agent.toml").contains("computer_use = false"));
    let record = home.read(&format!("shell_sessions/{}.json", shell["session_id"].as_str().unwrap()));
    assert!(record.contains(r#""stopped":true"#) && record.contains("read-only"), "{record}");
    home.cli(&["ops", "computer-workspaces", "list", "--owner", "cy"]).exits(0).says("revoked");
}

#[test]
#[ignore = "needs bubblewrap and unshare"]
fn on_a_full_disk_an_admin_signs_in_sees_the_pages_and_brakes_and_doctor_fails() {
    let home = home().with_workspaces("min_free_bytes = 0");
    let (root, token, small) = (home.beside("project"), home.token("ann"), home.beside("small"));
    let script =
        r#"mount -t tmpfs -o size=8m,mode=700 small "$1" && cp -a "$2/." "$1" && shift 2 && exec "$@""#;
    let mut command = Command::new("unshare");
    command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home.beside("user"));
    command.args(["-rm", "sh", "-c", script, "sh"]).args([&small, home.path()]);
    command.args([BINARY, "--home"]).arg(&small).arg("gateway");
    let server = Server::start(command);
    let inside = PathBuf::from(format!("/proc/{}/root{}", server.pid(), small.display()));
    let connect = || Client::http(&server.url, &token).initialized();
    let (mut first, mut second) = (connect(), connect());
    let id = first.new_workspace();
    write(&mut first, &id, "a.md", "the payroll");
    let shell = shell_of(&mut first);
    for (client, name) in [(&mut first, "first"), (&mut second, "second")] {
        client.ok("bash", json!({"command": format!("flock {name} sleep 60"), "run_in_background": true}));
        wait_until("the job to start", || is_locked(&root.join(name)));
    }
    fs::write(inside.join("filler"), vec![0; 8 << 20]).unwrap_err();
    // The logs have room until their last pages are full too.
    wait_until("the log to be full", || first.call("job_list", json!({})).code() == "log_unavailable");

    let ada = Visitor::login(&server.url, "ada");
    for (page, brake) in [
        ("/", "threat.set"),
        ("/inbox", "threat.set"),
        ("/workspaces", &id),
        (&format!("/workspaces/{id}"), "computer_workspaces.fence"),
        ("/sessions", "sessions.stop"),
        ("/employees", "employees.suspend"),
        ("/policies", "threat.set"),
        ("/settings", "threat.set"),
    ] {
        assert!(ada.page(page).contains(brake), "{page}");
    }
    assert!(!ada.get(&format!("/workspaces/{id}/file?path=a.md")).text().contains("payroll"));
    let mut doctor = Command::new(BINARY);
    finish(doctor.env_clear().arg("--home").arg(&inside).arg("doctor"), "").exits(1).says("is full");

    // Other processes, such as `run`, go by the files.
    let stored = |name: &str| fs::read_to_string(inside.join(name)).unwrap();
    assert_eq!(in_memory(&ada.ok("sessions.stop", shell.clone())), ["stop"]);
    let record = stored(&format!("shell_sessions/{}.json", shell["session_id"].as_str().unwrap()));
    assert_eq!(serde_json::from_str::<Value>(&record).unwrap()["session"]["stopped"], true);
    wait_until("the stopped session's job to end", || !is_locked(&root.join("first")));
    assert!(is_locked(&root.join("second")));
    for level in ["YELLOW", "RED"] {
        ada.ok("threat.set", json!({"level": level}));
        assert_eq!(stored("threat_level").trim(), level);
    }
    wait_until("RED to end the other job", || !is_locked(&root.join("second")));
    ada.ok("computer_workspaces.revoke", json!({"workspace_id": id}));
    second.refused("computer_workspace_read", json!({"workspace_id": id, "path": "a.md"}), "revoked");
    // Other processes learn of a suspension even now.
    assert!(!in_memory(&ada.ok("employees.suspend", json!({"name": "ann"}))).contains(&"suspend"));
    assert!(inside.join("agents/ann/state/suspended.json").exists());
    let _ = ada.call("employees.rotate_token", json!({"name": "ann"}));
    assert!(!fs::read_to_string(inside.join("agents/ann/state/token")).unwrap_or_default().contains(&token));

    fs::remove_file(inside.join("filler")).unwrap();
    await_stored(&ada);
    assert_eq!(fs::read_to_string(inside.join("threat_level")).unwrap(), "RED\n");
    assert_eq!(ada.ok("computer_workspaces.list", json!({}))["workspaces"][0]["state"], "revoked");
}
