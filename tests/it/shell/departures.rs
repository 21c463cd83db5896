//! A call ends with its client, however that goes.

use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::escalation::escalated;
use super::rig::{Rig, Shell};
use crate::support::{Client, Server, wait_until};

/// Holds two locks, one of them from a process that has left its session.
fn lingering() -> Value {
    json!({"command": "setsid flock detached sleep 600 & flock held sleep 600", "timeout_ms": 600_000})
}

fn ends_when(rig: &Rig, leave: impl FnOnce()) {
    wait_until("the command", || rig.is_locked("held") && rig.is_locked("detached"));
    leave();
    wait_until("its end", || !rig.is_locked("held") && !rig.is_locked("detached"));
}

fn bash_call(arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": {"name": "bash", "arguments": arguments}})
}

/// A call in `client`'s session, on a connection of its own.
fn post(rig: &Rig, server: &Server, client: &Client, arguments: Value) -> TcpStream {
    let (body, mut stream) =
        (bash_call(arguments).to_string(), TcpStream::connect(server.address()).unwrap());
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nMcp-Session-Id: {}\r\nContent-Length: {}\r\n\
         Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\r\n",
        server.address(),
        rig.home.token("ann"),
        client.session_id(),
        body.len()
    );
    stream.write_all((head + &body).as_bytes()).unwrap();
    stream
}

fn bridge_with(rig: &Rig, arguments: Value) -> Child {
    let mut bridge = rig.command(&["mcp", "--agent", "ann"]);
    let mut bridge = bridge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let me = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": me});
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    writeln!(bridge.stdin.as_mut().unwrap(), "{hello}\n{ready}\n{}", bash_call(arguments)).unwrap();
    bridge
}

#[test]
#[ignore = "needs bubblewrap"]
fn over_http_a_command_ends_with_its_request_or_its_session_and_a_job_goes_on() {
    let rig = Rig::new();
    let server = rig.serve();
    let mut ann = rig.home.http(&server.url, "ann");
    let job = ann.job("flock job sleep 600");
    let request = post(&rig, &server, &ann, lingering());
    ends_when(&rig, || drop(request));
    let call = ann.begin("bash", lingering());
    ends_when(&rig, || ann.cancel(call));
    assert!(rig.is_locked("job") && ann.ok("job_output", job)["status"] == "running");
    ann.begin("bash", lingering());
    ends_when(&rig, || drop(ann));
    assert!(rig.is_locked("job"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_ends_with_its_bridge_with_the_bridge_s_client_and_with_call() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let call = ann.begin("bash", lingering());
    ends_when(&rig, || ann.cancel(call));
    ann.begin("bash", lingering());
    ends_when(&rig, || drop(ann));

    // Something that the client started may still hold the bridge's stdin.
    let mut bridge = bridge_with(&rig, lingering());
    ends_when(&rig, || drop(bridge.stdout.take()));
    bridge.wait().unwrap();

    let mut call =
        rig.command(&["call", "--agent", "ann", "bash", &lingering().to_string()]).spawn().unwrap();
    ends_when(&rig, || call.kill().unwrap());
    call.wait().unwrap();
}

#[test]
fn a_call_that_waits_for_a_yes_does_not_run_once_its_client_has_gone() {
    for over_http in [false, true] {
        let rig = Rig::new();
        rig.add_admin();
        let server = rig.serve();
        let (mut ann, asking) = (rig.home.http(&server.url, "ann"), escalated("echo ran >> log"));
        if over_http {
            let _request = post(&rig, &server, &ann, asking.clone());
            rig.card("pending");
        } else {
            let mut bridge = bridge_with(&rig, asking.clone());
            rig.card("pending");
            bridge.kill().and_then(|()| bridge.wait()).unwrap();
        }
        rig.answer_card(true);
        // A call that still waited would pick the yes up during this one.
        ann.call("bash", json!({"command": "sleep 1"}));
        assert!(!rig.root.join("log").exists());
        ann.ok("bash", asking);
        assert_eq!(std::fs::read_to_string(rig.root.join("log")).unwrap(), "ran\n");
    }
}
