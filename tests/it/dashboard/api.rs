//! `POST /api/<method>`.

use serde_json::{Value, json};

use super::{PASSWORD, Visitor, home, read, write};

#[test]
fn an_admin_takes_a_workspace_through_every_order() {
    let home = home().with_employee("bob");
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.md", "kept");
    let list =
        |owner: Value| ada.ok("computer_workspaces.list", json!({"owner": owner}))["workspaces"].clone();
    let order = |verb: &str| {
        let arguments = json!({"workspace_id": id, "reason": "a drill", "owner": "bob"});
        ada.ok(&format!("computer_workspaces.{verb}"), arguments);
        list(Value::Null)[0].clone()
    };
    assert_eq!((&list(json!("ann"))[0]["workspace_id"], list(json!("bob"))), (&json!(id), json!([])));
    assert_eq!(order("fence")["leased"], false);
    assert_eq!(order("revoke")["state"], "revoked");
    ada.refused("computer_workspaces.renew", json!({"workspace_id": id}), 409, "wrong_state");
    assert_eq!(order("regrant")["state"], "ready");
    assert_eq!(order("renew")["state"], "ready");
    std::fs::remove_file(home.path().join("agents/ann/agent.toml")).unwrap();
    assert_eq!(order("reassign")["owner"], "bob");
    assert_eq!(read(&mut home.stdio("bob"), &id, "a.md"), "kept");
    assert_eq!(order("delete"), Value::Null);
    ada.refused("computer_workspaces.revoke", json!({"workspace_id": id}), 404, "not_found");
}

#[test]
fn sessions_of_both_kinds_are_paused_resumed_and_stopped() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    ann.ok("permission", json!({}));
    let list = || ada.ok("sessions.list", json!({}))["sessions"].as_array().unwrap().clone();
    let sessions = list();
    let kinds: Vec<_> = sessions.iter().map(|it| json!([it["kind"], it["employee"]])).collect();
    assert_eq!(kinds, [json!(["computer", "ann"]), json!(["shell", "ann"])]);
    let steer =
        |method| sessions.iter().for_each(|it| drop(ada.ok(method, json!({"session_id": it["session_id"]}))));
    steer("sessions.pause");
    assert!(list().iter().all(|session| session["paused"] == true));
    let note = json!({"workspace_id": id, "path": "a.md", "content": "x"});
    ann.refused("computer_workspace_write", note.clone(), "session_paused");
    steer("sessions.resume");
    ann.ok("computer_workspace_write", note);
    steer("sessions.stop");
    assert_eq!(list().len(), 0);
    ada.refused("sessions.stop", json!({"session_id": "nothing"}), 404, "not_found");
}

#[test]
fn full_access_needs_an_acknowledgement_that_the_server_checks() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let session_id = ann.ok("permission", json!({}))["session_id"].clone();
    for method in ["permission.set", "permission.set_default"] {
        let full = |acknowledge| json!({"session_id": session_id, "preset": "danger-full-access", "acknowledge": acknowledge});
        ada.refused(method, full(Value::Null), 403, "acknowledgement_required");
        ada.refused(method, full(json!(false)), 403, "acknowledgement_required");
        ada.refused(method, full(json!("false")), 400, "invalid_arguments");
        ada.ok(method, full(json!(true)));
    }
    assert_eq!(ann.ok("permission", json!({}))["preset"], "danger-full-access");
}

#[test]
fn a_viewer_looks_and_changes_nothing_and_a_stranger_does_neither() {
    let home = home().with_employee("bob");
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let (vic, stranger) = (ada.viewer(), Visitor::stranger(&server.url));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.md", "kept");
    let shell = ann.ok("permission", json!({}))["session_id"].clone();
    home.cli(&["ops", "computer-workspaces", "revoke", &id]).exits(3);
    let lists = [
        "computer_workspaces.list",
        "approvals.list",
        "sessions.list",
        "employees.list",
        "users.list",
        "grants.list",
    ];
    let world = || {
        let mut seen = lists.map(|method| vic.ok(method, json!({})));
        seen[0]["workspaces"][0]["lease_until"] = Value::Null;
        (seen, home.read("config.toml"), home.path().join("threat_level").exists())
    };
    let before = world();
    let arguments = |session_id: &Value| {
        json!({
            "workspace_id": id, "owner": "bob", "employee": "bob", "access": "read", "revision": 0, "path": "a.md", "session_id": session_id,
            "id": before.0[1]["approvals"][0]["id"], "approve": true, "preset": "read-only", "level": "RED",
            "name": "ann", "password": PASSWORD, "role": "admin", "switch": "shell", "on": false,
        })
    };
    let verbs = ["fence", "revoke", "regrant", "renew", "delete", "reassign", "share", "restore", "purge"];
    let steering = ["sessions.pause", "sessions.resume", "sessions.stop"];
    let others = [
        "approvals.decide",
        "permission.set",
        "permission.set_default",
        "threat.set",
        "employees.set_switch",
        "employees.suspend",
        "employees.resume",
        "employees.lift_narrowing",
        "users.remove",
        "metrics.issue_token",
    ];
    let changes = verbs.map(|verb| format!("computer_workspaces.{verb}"));
    for method in changes.iter().map(String::as_str).chain(steering).chain(others) {
        vic.refused(method, arguments(&shell), 403, "forbidden");
        stranger.refused(method, arguments(&shell), 401, "unauthorized");
    }
    vic.refused("employees.clear_labels", json!({"name": "ann"}), 403, "forbidden");
    vic.refused("users.add", json!({"name": "eve", "password": PASSWORD, "role": "admin"}), 403, "forbidden");
    for method in steering {
        vic.refused(method, arguments(&before.0[2]["sessions"][0]["session_id"]), 403, "forbidden");
    }
    lists.iter().for_each(|method| drop(stranger.refused(method, json!({}), 401, "unauthorized")));
    assert_eq!(world(), before);
}

#[test]
fn bad_input_is_refused_in_json_with_its_cause() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    let deep = format!(r#"{{"level":{}"#, "[".repeat(30_000));
    for (method, body, status, cause) in [
        ("threat.set", "", 400, "missing field `level`"),
        ("threat.set", "{", 400, "EOF"),
        ("threat.set", &deep, 400, "expected a string"),
        ("threat.set", r#"{"level":"BLUE"}"#, 400, "GREEN, YELLOW or RED"),
        ("threat.set", &" ".repeat(66_000), 413, "at most 65536 bytes"),
        ("permission.set_default", r#"{"preset":"all"}"#, 400, "workspace-write"),
        ("computer_workspaces.delete", r#"{"workspace_id":"../x"}"#, 400, "not a workspace id"),
        ("approvals.decide", r#"{"id":"x","approve":true}"#, 404, "no such request"),
        ("approvals.decide", r#"{"id":"x","approve":true,"scope":"week"}"#, 400, "`session`, `day`"),
        ("grants.revoke", r#"{"id":"../x"}"#, 404, "no such grant"),
        ("sessions.explode", "{}", 404, "no method"),
    ] {
        let refusal = ada.send(method, body).is(status).json();
        assert!(refusal["message"].as_str().unwrap().contains(cause), "{refusal}");
    }
    ada.ok("threat.set", json!({"level": "yellow"}));
    assert_eq!(home.read("threat_level").trim(), "YELLOW");
}
