//! A pause, a narrowing and a suspension stay with the employee until an Admin lifts them.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Visitor, home, write};
use crate::support::{Client, TestHome, finish, wait_for, wait_until};

pub fn shell_of(client: &mut Client) -> Value {
    json!({"session_id": client.ok("permission", json!({}))["session_id"]})
}

pub fn with(mut arguments: Value, name: &str, value: &str) -> Value {
    arguments[name] = value.into();
    arguments
}

pub fn preset(client: &mut Client) -> Value {
    client.ok("permission", json!({}))["preset"].take()
}

/// Process ids mean nothing across namespaces, so a running command is known by the lock that it holds.
pub fn is_locked(file: &Path) -> bool {
    File::open(file).is_ok_and(|file| file.try_lock_shared().is_err())
}

fn ann() -> Value {
    json!({"name": "ann"})
}

/// Whether she is suspended and paused, and what she is narrowed to.
fn standing(admin: &Visitor) -> Value {
    let row = admin.ok("employees.list", json!({}))["employees"][0].take();
    json!([row["suspended"], row["paused"], row["narrowed_to"]])
}

fn waiting_card(admin: &Visitor) -> Value {
    wait_for("a card", || {
        let inbox = admin.ok("approvals.list", json!({}));
        inbox["approvals"].as_array().unwrap().iter().find(|card| card["state"] == "pending").cloned()
    })
}

fn approve(admin: &Visitor) {
    admin.ok("approvals.decide", json!({"id": waiting_card(admin)["id"], "approve": true}));
}

#[test]
fn a_pause_outlasts_sessions_gateways_and_restarts_and_is_lifted_without_a_session() {
    let home = home();
    let mut server = home.serve();
    let mut client = home.stdio("ann");
    let id = client.new_workspace();
    let ada = Visitor::login(&server.url, "ada");
    ada.ok("sessions.pause", ada.ok("sessions.list", json!({}))["sessions"][0].take());
    client.ok("computer_session_stop", json!({}));
    let is_paused = |client: &mut Client| {
        client.ok("computer_session_start", json!({"workspace": id}));
        let note = json!({"workspace_id": id, "path": "a.md", "content": "x"});
        client.refused("computer_workspace_write", note, "session_paused");
        client.refused("bash", json!({"command": "true"}), "session_paused");
        client.ok("computer_session_stop", json!({}));
    };
    is_paused(&mut client);
    is_paused(&mut home.http(&home.serve().url, "ann"));
    drop(client);
    server.restart();
    is_paused(&mut home.stdio("ann"));

    let ada = Visitor::login(&server.url, "ada");
    assert_eq!(standing(&ada), json!([false, true, null]));
    assert!(ada.page("/employees").contains("/do/employees.resume"));
    ada.ok("employees.resume", ann());
    let mut client = home.stdio("ann");
    client.ok("computer_session_start", json!({"workspace": id}));
    write(&mut client, &id, "a.md", "x");
}

#[test]
fn a_narrowing_binds_every_session_until_an_admin_lifts_it() {
    let home = home();
    home.edit("agents/ann/agent.toml", "roots =", "ask_client = true\nroots =");
    let mut server = home.serve();
    let (ada, mut first, mut other) =
        (Visitor::login(&server.url, "ada"), home.stdio("ann"), home.stdio("ann"));
    assert_eq!(preset(&mut other), "workspace-write");
    ada.ok("permission.set", with(shell_of(&mut first), "preset", "read-only"));
    for client in [&mut first, &mut other, &mut home.stdio("ann"), &mut home.http(&server.url, "ann")] {
        assert_eq!(preset(client), "read-only");
        let refusal = client.refused("permission", json!({"preset": "workspace-write"}), "sandbox_denied");
        assert_eq!(refusal["policies"][0], "a-narrowing-is-not-shed");
    }
    drop((first, other));
    server.restart();
    let (ada, mut later) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    assert_eq!(
        (preset(&mut later), standing(&ada)),
        (json!("read-only"), json!([false, false, "read-only"]))
    );
    home.cli(&["agent", "list"]).exits(0).says("narrowed to read-only");
    ada.ok("employees.resume", ann());
    assert!(ada.page("/employees/ann/settings").contains("/do/employees.lift_narrowing"));
    ada.ok("employees.lift_narrowing", ann());
    assert_eq!(preset(&mut home.stdio("ann")), "workspace-write");

    // Choosing what the session has already is a narrowing too, and choosing more lifts it.
    for chosen in ["read-only", "workspace-write"] {
        ada.ok("permission.set", with(shell_of(&mut later), "preset", chosen));
        assert_eq!([preset(&mut later), preset(&mut home.stdio("ann"))], [chosen; 2]);
    }
    assert_eq!(standing(&ada), json!([false, false, null]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn neither_a_grant_nor_run_writes_past_a_narrowing() {
    let home = home();
    let (root, outside) = (home.beside("project"), home.beside("outside"));
    let server = home.serve();
    let (ada, mut client) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let touch = |name: &str| format!("touch {}", outside.join(name).display());
    let call =
        client.begin("bash", json!({"command": touch("a"), "write_paths": [outside], "justification": "x"}));
    ada.ok("approvals.decide", json!({"id": waiting_card(&ada)["id"], "approve": true, "scope": "always"}));
    assert!(!client.answer(call).is_error && outside.join("a").exists());
    ada.ok("permission.set", with(shell_of(&mut client), "preset", "read-only"));

    home.stdio("ann").ok("bash", json!({"command": touch("b")}));
    home.cli(&["run", "--agent", "ann", "--", "touch", "c"]).exits(1);
    let mut run =
        home.command(&["run", "--agent", "ann", "--state", root.to_str().unwrap(), "--", "touch", "d"]);
    std::thread::scope(|scope| {
        scope.spawn(|| finish(&mut run, "").says("An Admin said no"));
        let card = waiting_card(&ada);
        assert_eq!(card["scopes"], json!(["once"]));
        ada.ok("approvals.decide", json!({"id": card["id"], "approve": false}));
    });
    assert_eq!([outside.join("b"), root.join("c"), root.join("d")].map(|file| file.exists()), [false; 3]);
}

#[test]
fn a_stopped_shell_comes_back_neither_wider_nor_unpaused() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    ada.ok("sessions.stop", shell_of(&mut home.stdio("ann")));
    assert_eq!(standing(&ada), json!([false, false, null]));

    // The first release kept a pause in the session's own record.
    let mut client = home.stdio("ann");
    client.ok("permission", json!({"preset": "read-only"}));
    let session = shell_of(&mut client);
    let record = format!("shell_sessions/{}.json", session["session_id"].as_str().unwrap());
    home.edit(&record, r#""paused":false"#, r#""paused":true"#);
    client.refused("bash", json!({"command": "true"}), "session_paused");
    assert!(ada.page("/sessions").contains("/do/employees.suspend"));
    ada.ok("sessions.stop", session);

    let mut back = home.stdio("ann");
    assert_eq!(preset(&mut back), "read-only");
    back.refused("bash", json!({"command": "true"}), "session_paused");
    ada.ok("sessions.resume", shell_of(&mut back));
    assert_eq!(standing(&ada), json!([false, false, "read-only"]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_suspension_ends_all_that_an_employee_has_on_every_gateway_and_refuses_it_everything() {
    let home = home().with_employee("bob");
    let root = home.beside("project");
    let (server, second) = (home.serve(), home.serve());
    let (ada, mut client) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let (mut elsewhere, mut bob) = (home.http(&second.url, "ann"), home.stdio("bob"));
    let (id, bobs) = (client.new_workspace(), bob.new_workspace());
    elsewhere.new_workspace();
    client.ok("bash", json!({"command": "flock job sleep 60", "run_in_background": true}));
    elsewhere.ok("bash", json!({"command": "flock far sleep 60", "run_in_background": true}));
    let mut run = home.command(&["run", "--agent", "ann", "--", "flock", "run", "sleep", "60"]);
    let mut run = run.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let running = || ["job", "far", "run"].map(|name| is_locked(&root.join(name)));
    wait_until("the commands to start", || running() == [true; 3]);
    let asking =
        client.begin("bash", json!({"command": "true", "hosts": ["example.test"], "justification": "x"}));
    waiting_card(&ada);

    ada.ok("employees.suspend", ann());
    assert_eq!(client.answer(asking).code(), "suspended");
    assert_eq!(ada.ok("approvals.list", json!({}))["approvals"][0]["note"], "employee_suspended");
    assert!(!run.wait().unwrap().success());
    wait_until("all of hers to end", || {
        let hers = ada.ok("computer_workspaces.list", json!({"owner": "ann"}))["workspaces"].take();
        let sessions = ada.ok("sessions.list", json!({}))["sessions"].take();
        running() == [false; 3]
            && hers.as_array().unwrap().iter().all(|workspace| workspace["leased"] == false)
            && sessions.as_array().unwrap().iter().all(|session| session["employee"] == "bob")
    });
    for (tool, arguments) in [
        ("computer_session_start", json!({})),
        ("computer_session_stop", json!({})),
        ("computer_workspace_list", json!({})),
        ("computer_workspace_read", json!({"workspace_id": id, "path": "a.md"})),
        ("bash", json!({"command": "true"})),
        ("read", json!({"file_path": "job"})),
        ("job_list", json!({})),
    ] {
        client.refused(tool, arguments.clone(), "suspended");
        elsewhere.refused(tool, arguments, "suspended");
    }
    let hook = || {
        let event = r#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#;
        finish(&mut home.command(&["hook", "agent-file-guard", "--agent", "ann"]), event)
    };
    hook().exits(2).says("suspended");
    write(&mut bob, &bobs, "a.md", "unaffected");

    ada.ok("employees.resume", ann());
    hook().exits(0);
    client.ok("computer_session_start", json!({"workspace": id}));
    assert_eq!(client.ok("bash", json!({"command": "true"}))["exit_code"], 0);
}

#[test]
fn a_terminal_suspends_and_resumes_through_the_gate() {
    let home = home();
    let server = home.serve();
    let (ada, mut client) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let mut code = || client.call("permission", json!({})).code().to_owned();
    home.cli(&["agent", "suspend", "nobody"]).exits(1).says("no employee nobody");
    home.cli(&["agent", "suspend", "ann"]).exits(3);
    assert_eq!(code(), "");
    approve(&ada);
    assert_eq!(code(), "suspended");
    home.cli(&["agent", "suspend", "ann"]).exits(0);
    home.cli(&["agent", "list"]).exits(0).says("suspended");

    // A yes to lifting one suspension does not lift the next.
    home.cli(&["agent", "resume", "ann"]).exits(3);
    approve(&ada);
    ada.ok("employees.suspend", ann());
    home.cli(&["agent", "resume", "ann"]).exits(3);
    approve(&ada);
    assert_eq!(code(), "suspended");
    assert_eq!(home.cli(&["agent", "resume", "ann", "--json"]).exits(0).json()["phase"], "applied");
    assert_eq!(code(), "");
}

#[test]
fn an_approved_removal_suspends_at_the_yes_and_the_page_says_why() {
    let home = home();
    let server = home.serve();
    let (ada, mut client) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    client.new_workspace();
    home.cli(&["agent", "remove", "ann"]).exits(3);
    approve(&ada);
    client.refused("computer_workspace_list", json!({}), "suspended");
    assert_eq!(ada.ok("sessions.list", json!({}))["sessions"], json!([]));
    assert!(ada.page("/employees").contains("ada approved its removal"));

    home.cli(&["agent", "remove", "ann"]).exits(0);
    home.cli(&["agent", "add", "ann", "--workspaces"]).exits(0);
    assert_eq!(standing(&ada), json!([false, false, null]));
}

#[test]
fn restraints_are_in_a_backup_and_a_damaged_one_still_restrains() {
    let home = TestHome::new().with_employee("ann");
    home.cli(&["agent", "suspend", "ann"]).exits(0);
    home.write("agents/ann/state/paused.json", "");
    home.write("agents/ann/state/narrowed-to-read-only.json", [0xff, 0]);
    let (archive, restored) = (home.beside("backups").join("all.tar.gz"), TestHome::empty());
    home.cli(&["backup", archive.to_str().unwrap()]).exits(0);
    restored.cli(&["restore", archive.to_str().unwrap()]).exits(0);
    restored.cli(&["agent", "list"]).exits(0).says("suspended, paused, narrowed to read-only");
}
