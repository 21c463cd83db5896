//! Each version of the protocol that is offered is kept to, with a gateway and without.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::protocol::newest;
use super::{LIST, Office, assert_says};
use crate::support::{Client, TestHome, http_agent};

pub fn hello(version: &str) -> Value {
    let params =
        json!({"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

fn notifications() -> Value {
    json!([{"jsonrpc": "2.0", "method": "notifications/initialized"}])
}

fn batch() -> Value {
    json!([
        {"jsonrpc": "2.0", "id": 1, "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": LIST}},
        {"jsonrpc": "2.0", "id": 3, "method": "no/such"},
        hello("2025-03-26"),
        5,
    ])
}

#[track_caller]
fn assert_answered(mut answers: Vec<Value>, has_gateway: bool) {
    answers.sort_by_key(|answer| answer["id"].as_u64());
    let outcome = |it: &Value| json!([it["id"], it["error"]["code"], it["result"]["isError"]]);
    let expected = json!([
        [null, -32600, null],
        [0, -32600, null],
        [1, null, null],
        [2, null, !has_gateway],
        [3, -32601, null]
    ]);
    assert_eq!(Value::from_iter(answers.iter().map(outcome)), expected);
}

/// The lines that a bridge answers these messages with, after its handshake.
fn bridged(home: &TestHome, version: &str, messages: &[Value]) -> Vec<Value> {
    let mut bridge = home.command(&["mcp", "--agent", "ann"]);
    let mut bridge = bridge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (bridge.stdin.take().unwrap(), bridge.stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    writeln!(input, "{}", hello(version)).unwrap();
    lines.next().unwrap();
    messages.iter().for_each(|message| writeln!(input, "{message}").unwrap());
    let first = lines.next();
    drop(input);
    let answers = first.into_iter().chain(lines).collect();
    bridge.wait().unwrap();
    answers
}

#[test]
fn a_bridge_answers_a_batch_with_one_array_under_the_version_that_has_them() {
    let (office, alone) = (Office::open(), TestHome::empty());
    for (home, has_gateway) in [(&office.home, true), (&alone, false)] {
        let [answers] = &bridged(home, "2025-03-26", &[notifications(), batch()])[..] else {
            panic!("not one line")
        };
        assert_answered(answers.as_array().unwrap().clone(), has_gateway);
        assert_eq!(bridged(home, "2025-03-26", &[json!([])])[0]["error"]["code"], -32600);
        assert_says(&bridged(home, "2025-06-18", &[batch()])[0]["error"], "2025-03-26");
    }
}

#[test]
fn over_http_a_batch_is_answered_on_one_stream_and_a_session_ends_with_200() {
    let office = Office::open();
    let (url, bearer) =
        (format!("{}/mcp", office.server.url), format!("Bearer {}", office.home.token("ann")));
    let post = |session: Option<&str>, message: Value| {
        let post = http_agent().post(&url).header("Authorization", &bearer);
        let post = session.into_iter().fold(post, |post, id| post.header("Mcp-Session-Id", id));
        post.header("Accept", "application/json, text/event-stream").send_json(message).unwrap()
    };
    let open = |version| post(None, hello(version)).headers()["mcp-session-id"].to_str().unwrap().to_owned();
    let session = open("2025-03-26");
    assert_eq!(post(Some(&session), notifications()).status(), 202);
    let events = post(Some(&session), batch()).into_body().read_to_string().unwrap();
    let answers = events.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok());
    assert_answered(answers.collect(), true);
    assert_eq!(post(Some(&open("2025-06-18")), batch()).status(), 400);

    let delete =
        http_agent().delete(&url).header("Authorization", &bearer).header("Mcp-Session-Id", &session);
    assert_eq!(delete.call().unwrap().status(), 200);
    assert_eq!(post(Some(&session), batch()).status(), 404);
}

#[test]
fn under_the_newest_version_a_bridge_alone_answers_in_the_gateway_s_form() {
    let (office, alone) = (Office::open(), TestHome::empty());
    let mut clients =
        [&office.home, &alone].map(|home| Client::stdio(&mut home.command(&["mcp", "--agent", "ann"])));
    let methods = [
        "server/discover",
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
        "tools/call",
        "ping",
    ];
    for method in methods {
        let [real, stand_in] = clients.each_mut().map(|client| {
            let answer = client.request(method, newest(json!({"name": LIST})));
            let result = &answer["result"];
            json!([result["resultType"], result["ttlMs"], result["cacheScope"], answer["error"]["code"]])
        });
        assert_eq!(stand_in, real, "{method}");
        assert!(real[0] == "complete" || method == "ping", "{method}: {real}");
    }
}
