//! A session survives a framework that connects anew for each call, and gains nothing by it.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

use cedarchest::internals::{Preset, Ruling, Scope};
use serde_json::{Value, json};

use super::rig::{Rig, Shell, admin, holds, stop};
use crate::support::{Client, Server, finish, wait_until};

/// One call on a connection of its own.
fn once(rig: &Rig, tool: &str, arguments: Value) -> Value {
    finish(&mut rig.command(&["call", "--agent", "ann", tool, &arguments.to_string()]), "").json()
}

fn id_of(client: &mut Client) -> String {
    client.ok("permission", json!({}))["session_id"].as_str().unwrap().to_owned()
}

fn next_id(rig: &Rig) -> String {
    once(rig, "permission", json!({}))["session_id"].as_str().unwrap().to_owned()
}

fn in_the_background(command: &str) -> Value {
    json!({"command": command, "run_in_background": true})
}

fn goes_on(rig: &Rig, call: impl Fn(&str, Value) -> Value) {
    rig.file("root/a.txt", "old");
    let job = json!({"job_id": call("bash", in_the_background("flock job sleep 600"))["job_id"]});
    wait_until("the job", || rig.is_locked("job"));
    assert_eq!(call("job_output", job.clone())["status"], "running");
    call("read", json!({"file_path": "a.txt"}));
    call("write", json!({"file_path": "a.txt", "content": "new"}));
    assert_eq!(call("job_kill", job)["status"], "killed");
    call("permission", json!({"preset": "read-only"}));
    assert_eq!(call("bash", json!({"command": "rm a.txt"}))["exit_code"], 1);
    assert_eq!(std::fs::read_to_string(rig.root.join("a.txt")).unwrap(), "new");
}

#[test]
#[ignore = "needs bubblewrap"]
fn jobs_reads_and_the_preset_go_on_from_call_to_call() {
    let rig = Rig::new();
    let mut server = rig.serve();
    goes_on(&rig, |tool, arguments| once(&rig, tool, arguments));
    server.restart();
    assert_eq!(once(&rig, "permission", json!({}))["preset"], "read-only");
}

#[test]
#[ignore = "needs bubblewrap"]
fn jobs_reads_and_the_preset_go_on_from_one_http_session_to_the_next() {
    let rig = Rig::new();
    let (server, token) = (rig.serve(), rig.home.token("ann"));
    goes_on(&rig, |tool, arguments| Client::http(&server.url, &token).initialized().ok(tool, arguments));
}

#[test]
fn only_the_latest_session_of_that_employee_and_root_that_no_client_holds_is_taken_up() {
    let rig = Rig::new();
    rig.home.write("agents/bob/agent.toml", rig.home.read("agents/ann/agent.toml"));
    let (first, second) = (rig.serve(), rig.serve());
    let (mut here, mut there) = (rig.home.http(&first.url, "ann"), rig.home.http(&second.url, "ann"));
    let (earlier, later) = (id_of(&mut here), id_of(&mut there));
    assert_ne!(earlier, later);
    drop((here, there));

    let sub = rig.home.beside("root/sub");
    for mut other in [rig.connect(&["--root", sub.to_str().unwrap()]), rig.home.http(&first.url, "bob")] {
        assert!(![&earlier, &later].contains(&&id_of(&mut other)));
    }
    assert_eq!(next_id(&rig), later);
    assert_eq!(id_of(&mut rig.connect(&["--session", &earlier])), earlier);
}

#[test]
fn connections_that_come_at_once_do_not_share_a_session() {
    let rig = Rig::new();
    let _server = rig.serve();
    let left = next_id(&rig);
    let mut clients = [(); 4].map(|()| rig.connect(&[]));
    let calls = clients.each_mut().map(|client| client.begin("permission", json!({})));
    let ids =
        clients.iter_mut().zip(calls).map(|(client, call)| client.answer(call).value["session_id"].take());
    assert_eq!(ids.filter(|id| *id == left).count(), 1);
}

#[test]
fn a_stopped_session_and_a_replaced_token_s_are_not_taken_up() {
    let rig = Rig::new();
    let _server = rig.serve();
    let stopped = next_id(&rig);
    stop(&rig.dashboard(), &stopped);
    let rotated = next_id(&rig);
    assert_ne!(rotated, stopped);
    assert_eq!(next_id(&rig), rotated);
    finish(&mut rig.command(&["agent", "token", "ann", "--rotate"]), "").exits(0);
    assert_ne!(next_id(&rig), rotated);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_run_s_session_keeps_its_jobs_while_it_runs_and_is_not_taken_up() {
    let rig = Rig::new();
    rig.configure(&format!("readable = {}", json!([rig.binary])));
    let _server = rig.serve();
    let call = format!("{} call --agent ann", rig.binary.display());
    let script = format!(
        "{call} bash '{}' && until ! flock -n job true; do sleep 0.1; done && {call} job_list && {call} permission >id",
        in_the_background("flock job sleep 600")
    );
    let mut run = rig.command(&["run", "--agent", "ann", "--", "sh", "-c", &script]);
    finish(&mut run, "").exits(0).says("running").says("so the program runs in");
    wait_until("the job's end", || !rig.is_locked("job"));
    let shown = std::fs::read_to_string(rig.root.join("id")).unwrap();
    assert!(shown.contains("sh-") && !shown.contains(&next_id(&rig)));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_session_and_its_jobs_wait_ten_minutes_in_the_operators_sight() {
    let rig = Rig::new();
    let (_server, dashboard) = (rig.serve(), rig.dashboard());
    let listed = || dashboard.sessions.list(&admin()).unwrap().len();
    once(&rig, "bash", in_the_background("flock job sleep 600"));
    wait_until("the job", || rig.is_locked("job"));
    let id = next_id(&rig);
    let was_left = |minutes| {
        let note = File::open(rig.home.path().join("shell_sessions/left").join(&id)).unwrap();
        note.set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
    };
    was_left(8);
    assert_eq!(listed(), 1);
    assert_eq!(once(&rig, "job_list", json!({}))["jobs"][0]["status"], "running");
    was_left(10);
    wait_until("the job's end", || !rig.is_locked("job"));
    wait_until("the session to leave the list", || listed() == 0);
    assert!(rig.home.read("decisions.jsonl").contains("left-jobs-run-out"));
    assert_ne!(next_id(&rig), id);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_session_is_taken_up_with_no_more_than_a_fresh_one_would_get() {
    let rig = Rig::new();
    let server = rig.serve();
    let mut ann = rig.home.http(&server.url, "ann");
    let id = id_of(&mut ann);
    rig.dashboard().shells.set_preset(&admin(), &id, Preset::DangerFullAccess, true).unwrap();
    ann.job("flock job sleep 600");
    wait_until("the job", || rig.is_locked("job"));
    drop(ann);

    rig.home.write("threat_level", "YELLOW");
    assert_eq!(once(&rig, "job_list", json!({}))["code"], "threat_level");
    rig.home.write("threat_level", "GREEN");
    let shown = once(&rig, "permission", json!({}));
    assert_eq!((&shown["session_id"], &shown["preset"]), (&json!(id), &json!("workspace-write")));
    wait_until("the end of the job without a sandbox", || !rig.is_locked("job"));
    assert!(rig.home.rows("security_audit.jsonl").iter().any(|row| row["details"]["by"] == "take-up"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_job_with_a_yes_for_once_is_not_inherited() {
    let rig = Rig::new();
    rig.add_admin();
    let (server, data) = (rig.serve(), rig.file("data/a.txt", "figures"));
    let mut ann = rig.home.http(&server.url, "ann");
    ann.job("flock plain sleep 600");
    for (name, asked) in [("sandbox_permissions", json!("danger-full-access")), ("read_paths", json!([data]))]
    {
        let command = format!("flock {name} sleep 600");
        let call = ann.begin(
            "bash",
            json!({"command": command, name: asked, "justification": "j", "run_in_background": true}),
        );
        rig.answer_card(true);
        assert!(!ann.answer(call).is_error);
        wait_until("the job", || rig.is_locked(name));
    }
    drop(ann);
    next_id(&rig);
    wait_until("their end", || !rig.is_locked("sandbox_permissions") && !rig.is_locked("read_paths"));
    assert!(rig.is_locked("plain"));
}

#[test]
fn a_new_connection_gets_a_new_default_unless_the_employee_chose_less() {
    let rig = Rig::new();
    let (_server, dashboard) = (rig.serve(), rig.dashboard());
    let id = next_id(&rig);
    let preset_under = |default| {
        dashboard.shells.set_default_preset(&admin(), default, true).unwrap();
        let shown = once(&rig, "permission", json!({}));
        assert_eq!(shown["session_id"], id);
        shown["preset"].clone()
    };
    assert_eq!(preset_under(Preset::ReadOnly), "read-only");
    assert_eq!(preset_under(Preset::WorkspaceWrite), "workspace-write");
    once(&rig, "permission", json!({"preset": "read-only"}));
    assert_eq!(preset_under(Preset::DangerFullAccess), "read-only");
    dashboard.shells.set_preset(&admin(), &id, Preset::DangerFullAccess, true).unwrap();
    assert_eq!(preset_under(Preset::WorkspaceWrite), "workspace-write");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_session_s_grant_is_resumed_but_not_taken_up() {
    let rig = Rig::new();
    rig.add_admin();
    let (data, dashboard) = (rig.file("data/a.txt", "figures"), rig.dashboard());
    let (server, read) = (rig.serve(), "cat ../data/a.txt");
    let grant = |ann: &mut Client| {
        let call =
            ann.begin("bash", json!({"command": read, "read_paths": [data], "justification": "to add up"}));
        let ruling = Ruling { scope: Scope::Session, ..true.into() };
        dashboard.gate.decide(&admin(), rig.card("pending")["id"].as_str().unwrap(), ruling).unwrap();
        assert_eq!(ann.answer(call).value["stdout"], "figures");
        ann.succeeds(read);
        assert_eq!(dashboard.gate.grants(&admin()).unwrap().grants.len(), 1);
    };
    let mut ann = rig.home.http(&server.url, "ann");
    grant(&mut ann);
    let (id, arguments) = (id_of(&mut ann), json!({"command": read}).to_string());
    drop(ann);
    finish(&mut rig.command(&["call", "--agent", "ann", "--session", &id, "bash", &arguments]), "")
        .says("figures");

    let mut next = rig.connect(&[]);
    next.fails(read);
    assert_eq!(id_of(&mut next), id);
    assert_eq!(dashboard.gate.grants(&admin()).unwrap().grants.len(), 0);
    grant(&mut next);
}

#[test]
fn a_restart_takes_no_session_from_its_bridge() {
    let rig = Rig::new();
    let mut server = rig.serve();
    let id = next_id(&rig);
    let mut ann = rig.connect(&[]);
    assert_eq!(id_of(&mut ann), id);
    for stop in [Server::kill, |server: &mut Server| assert!(server.terminate().success())] {
        stop(&mut server);
        server.restart();
        assert_ne!(next_id(&rig), id);
        wait_until("the bridge to reconnect", || !ann.call("permission", json!({})).is_error);
        assert_eq!(id_of(&mut ann), id);
    }
}

#[test]
fn an_http_client_that_ends_without_a_word_leaves_its_session() {
    let rig = Rig::new();
    let (server, token) = (rig.serve(), rig.home.token("ann"));
    let mut ann = rig.home.http(&server.url, "ann");
    let id = id_of(&mut ann);
    let mut stream = TcpStream::connect(server.address()).unwrap();
    let (host, session) = (server.address(), ann.session_id());
    write!(
        stream,
        "GET /mcp HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\nMcp-Session-Id: {session}\r\n\
         Accept: text/event-stream\r\n\r\n"
    )
    .unwrap();
    stream.read_exact(&mut [0; 12]).unwrap();
    let mut other = rig.connect(&[]);
    assert_ne!(id_of(&mut other), id);

    drop(stream);
    let mut holders = Vec::new();
    wait_until("the session to be free", || {
        holders.push(rig.connect(&[]));
        holders.last_mut().map(id_of) == Some(id.clone())
    });
    assert_ne!(id_of(&mut ann), id);
}

#[test]
fn a_client_that_was_opened_elsewhere_is_told_so() {
    let rig = Rig::new();
    let (server, sub) = (rig.serve(), rig.home.beside("root/sub"));
    let [root, outside] = [&rig.root, &rig.outside].map(|path| path.to_str().unwrap());
    let tells = |text: &Value| holds(text, root) && holds(text, outside) && holds(text, "not in it");
    let mut ann = Client::stdio(&mut rig.command(&["mcp", "--agent", "ann"]));
    assert!(tells(&ann.initialize(json!({}))["instructions"]));
    assert!(tells(&ann.ok("job_list", json!({}))["root_note"]));
    assert_eq!(ann.ok("job_list", json!({})), json!({"jobs": []}));
    assert!(tells(&once(&rig, "job_output", json!({"job_id": "none"}))["message"]));

    let inside = Client::stdio(rig.command(&["mcp", "--agent", "ann"]).current_dir(&sub));
    for (mut client, root) in [(inside, &sub), (Client::http(&server.url, &rig.home.token("ann")), &rig.root)]
    {
        let told = client.initialize(json!({}))["instructions"].take();
        assert!(holds(&told, &format!("root is {root:?}.")) && !holds(&told, "not in it"), "{told}");
        assert_eq!(client.ok("job_list", json!({})), json!({"jobs": []}));
    }
}
