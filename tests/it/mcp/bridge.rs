//! The stdio bridge while the gateway comes and goes.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::{LIST, Office, READ, START, WRITE, assert_says, note, raw_call};
use crate::support::{Client, PATIENCE, TestHome, finish, unfence};

fn tools_changed(message: &Value) -> bool {
    message["method"] == "notifications/tools/list_changed"
}

#[test]
fn a_client_that_starts_first_is_told_how_to_start_the_gateway_and_then_that_it_is_there() {
    let home = TestHome::empty();
    let mut client = home.stdio("ann");
    assert!(client.tools().contains(&START.to_owned()));
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
    let refusal = client.refused(LIST, json!({}), "gateway_unavailable");
    assert_says(&refusal, &format!("cedarchest --home {} up", home.path().display()));
    assert!(!home.path().exists());

    let home = home.with_employee("ann").with_workspaces("");
    let _server = home.serve();
    client.receive(tools_changed);
    client.ok(LIST, json!({}));
}

#[test]
fn the_next_call_after_a_restart_works() {
    let mut office = Office::open();
    let mut ann = office.home.stdio("ann");
    let id = ann.new_workspace();
    ann.ok(WRITE, note(&id, "kept"));
    office.server.kill();
    ann.refused(WRITE, note(&id, "never written"), "gateway_unavailable");
    office.server.restart();
    assert_eq!(unfence(&ann.ok(READ, json!({"workspace_id": id, "path": "note.md"}))["content"]), "kept");
    assert_eq!(ann.ok(START, json!({"workspace": id}))["data_revision"], 1);
}

#[test]
#[ignore = "needs a sandbox runner"]
fn a_late_yes_to_the_last_gateways_question_approves_nothing() {
    let home = TestHome::empty_in(env!("CARGO_TARGET_TMPDIR").as_ref()).with_workspaces("");
    let shell = format!(
        "shell = true\n[capabilities.shell_config]\nask_client = true\nroots = [{:?}]",
        home.beside("root")
    );
    let home = home.with_agent_toml("ann", &format!("[capabilities]\n{shell}"));
    let mut server = home.serve();
    let mut ann = Client::stdio(&mut home.command(&["mcp", "--agent", "ann"]));
    ann.initialize(json!({"elicitation": {"form": {}}}));
    let escalate = |ann: &mut Client| {
        let asking = json!({"command": "true", "sandbox_permissions": "danger-full-access", "justification": "a test"});
        (
            ann.begin("bash", asking),
            ann.receive(|message| message["method"] == "elicitation/create")["id"].clone(),
        )
    };
    let (cut_off, old_question) = escalate(&mut ann);
    server.restart();
    assert_eq!(ann.answer(cut_off).code(), "gateway_unavailable");

    let (call, new_question) = escalate(&mut ann);
    ann.send(json!({"jsonrpc": "2.0", "id": old_question, "result": {"action": "accept", "content": {"approve": true}}}));
    ann.send(json!({"jsonrpc": "2.0", "id": new_question, "result": {"action": "decline"}}));
    assert_eq!(ann.answer(call).code(), "approval_rejected");
}

/// A stand-in for the gateway that has accepted a bridge and answered its `initialize`.
fn accept(listener: &TcpListener) -> (TcpStream, impl FnMut() -> Value + use<>) {
    let (mut stream, _) = listener.accept().unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap);
    lines.by_ref().take_while(|line| !line.is_empty()).for_each(drop);
    stream.write_all(b"HTTP/1.1 101 Switching Protocols\r\n\r\n").unwrap();
    let mut next = move || serde_json::from_str::<Value>(&lines.next().unwrap()).unwrap();
    let handshake = next();
    assert_eq!(handshake["params"]["clientInfo"]["name"], "tests");
    writeln!(stream, "{}", json!({"jsonrpc": "2.0", "id": handshake["id"], "result": {}})).unwrap();
    assert_eq!(next()["method"], "notifications/initialized");
    (stream, next)
}

#[test]
fn a_call_that_was_cut_off_is_reported_and_never_sent_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = TestHome::empty().command(&["mcp", "--agent", "ann"]);
    command.env("CEDARCHEST_URL", format!("http://{}", listener.local_addr().unwrap()));
    let gateway = std::thread::spawn(move || {
        let (mut stream, mut next) = accept(&listener);
        let first = next();
        stream.write_all(br#"{"jsonrpc":"2.0","id":2,"res"#).unwrap();
        drop((stream, next));
        let (_stream, mut next) = accept(&listener);
        [first, next()].map(|call| call["params"]["name"].clone())
    });
    let mut ann = Client::stdio(command.env("CEDARCHEST_AGENT_TOKEN", "any")).initialized();
    assert_says(&ann.refused(WRITE, json!({}), "gateway_unavailable"), "may or may not have taken effect");
    ann.begin(LIST, json!({}));
    assert_eq!(gateway.join().unwrap(), [WRITE, LIST]);
}

#[test]
fn with_a_url_and_a_token_it_needs_no_home_and_is_that_employee_alone() {
    let office = Office::open();
    let command = |name| {
        let mut command = TestHome::empty().command(&["mcp", "--agent", name]);
        command
            .env("CEDARCHEST_URL", &office.server.url)
            .env("CEDARCHEST_AGENT_TOKEN", office.home.token("ann"));
        command
    };
    let id = Client::stdio(&mut command("ann")).initialized().new_workspace();
    assert_eq!(office.home.stdio("ann").ok(LIST, json!({}))["workspaces"][0]["workspace_id"], id);
    finish(&mut command("bob"), "").exits(1).says("belongs to the employee ann");
}

#[test]
fn a_misspelt_employee_is_named_at_once() {
    Office::open().home.cli(&["mcp", "--agent", "anne"]).exits(1).says("no employee anne");
    TestHome::new().cli(&["mcp", "--agent", "../ann"]).exits(2).says("not an employee name");
}

#[test]
fn an_open_bridge_loses_its_employee_at_once() {
    let office = Office::open();
    let mut ann = office.home.stdio("ann");
    ann.new_workspace();
    std::fs::remove_dir_all(office.home.path().join("agents/ann")).unwrap();
    ann.refused(LIST, json!({}), "disabled");

    office.home.write("agents/ann/agent.toml", office.home.read("agents/bob/agent.toml"));
    ann.receive(tools_changed);
    assert_eq!(ann.ok(LIST, json!({}))["workspaces"], json!([]));
}

#[test]
fn piped_lines_are_answered_however_they_were_saved() {
    let office = Office::open();
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "sh", "version": "1"}});
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let call = String::from_utf8(raw_call(2, LIST, "{}")).unwrap();
    let input = format!("\u{feff}{initialize}\r\n\r\nnot json\r\n{}", call.trim_end());
    let output = finish(&mut office.home.command(&["mcp", "--agent", "ann"]), input).exits(0).stdout;
    let mut answers: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.len(), 3, "{output}");
    assert_eq!(answers[0]["error"]["code"], -32700);
    assert_eq!(answers[1]["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(answers[2]["result"]["isError"], false);
}
