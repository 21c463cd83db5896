//! The listener: who gets in, from where, and whose session is whose.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use super::{LIST, Office, assert_says, raw_call};
use crate::support::{Client, PATIENCE, Server, TestHome, http_agent};

/// Sends a request's head as written, always to our own gateway, whatever `Host` says.
pub fn send(server: &Server, request: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "{request} HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    stream
}

pub fn status(stream: &TcpStream) -> u16 {
    let line = BufReader::new(stream).lines().next().unwrap().unwrap();
    line.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let office = Office::open();
    let (ours, token) = (office.server.address(), office.home.token("ann"));
    let port = ours.rsplit(':').next().unwrap();
    let foreign = [
        format!("Host: other.test:{port}"),
        "Host: localhost.other.test".to_owned(),
        format!("Host: other.test@{ours}"),
        format!("Host: {ours}\r\nHost: other.test"),
        "X-No-Host: 1".to_owned(),
        format!("Host: {ours}\r\nOrigin: http://other.test:{port}"),
        format!("Host: {ours}\r\nOrigin: null"),
        format!("Host: {ours}\r\nOrigin: http://localhost:1"),
    ];
    for request in
        ["POST /mcp", "GET /mcp/bridge", "GET /", "POST /api/login", "GET /healthz", "GET /metrics"]
    {
        for headers in &foreign {
            let stream =
                send(&office.server, request, &format!("{headers}\r\nAuthorization: Bearer {token}"));
            assert_eq!(status(&stream), 403, "{request} {headers}");
        }
    }
    for headers in [
        format!("Host: {ours}"),
        format!("Host: [::1]:{port}"),
        format!("Host: LOCALHOST:{port}\r\nOrigin: http://localhost:{port}"),
    ] {
        assert_eq!(status(&send(&office.server, "GET /healthz", &headers)), 200, "{headers}");
    }
}

#[test]
fn a_proxys_name_can_be_allowed() {
    let home = TestHome::new();
    let server = Server::start(home.command(&["gateway", "--allow-host", "Agents.test"]));
    let health = |headers: &str| status(&send(&server, "GET /healthz", headers));
    assert_eq!(health("Host: agents.test\r\nOrigin: https://agents.test"), 200);
    assert_eq!(health(&format!("Host: {}\r\nOrigin: https://agents.test", server.address())), 200);
    assert_eq!(health("Host: agents.test\r\nOrigin: http://localhost"), 403);
    assert_eq!(health("Host: www.agents.test"), 403);
    home.cli(&["gateway", "--allow-host", "https://agents.test"]).exits(2).says("host name alone");
}

#[test]
fn only_an_employees_own_token_gets_in() {
    let office = Office::open();
    let (host, token) = (office.server.address(), office.home.token("ann"));
    office.home.token("bob");
    for credential in ["X-None: 1".to_owned(), format!("Authorization: Basic {token}")].into_iter().chain(
        ["", "ann.", &token[..token.len() - 1], &token.replace("ann", "bob")]
            .map(|wrong| format!("Authorization: Bearer {wrong}")),
    ) {
        for request in ["POST /mcp", "GET /mcp/bridge?agent=ann"] {
            assert_eq!(status(&send(&office.server, request, &format!("Host: {host}\r\n{credential}"))), 401);
        }
    }
}

#[test]
fn a_session_id_is_worth_nothing_with_another_token() {
    let office = Office::open();
    let [_, mut ann] = office.both();
    let response = http_agent()
        .post(format!("{}/mcp", office.server.url))
        .header("Authorization", format!("Bearer {}", office.home.token("bob")))
        .header("Accept", "application/json, text/event-stream")
        .header("Content-Type", "application/json")
        .header("Mcp-Session-Id", ann.session_id())
        .send(&raw_call(1, LIST, "{}")[..]);
    assert_eq!(response.unwrap().status(), 404);
    ann.ok(LIST, json!({}));
}

#[test]
fn after_a_restart_a_session_is_told_to_reconnect() {
    let mut office = Office::open();
    let [_, mut ann] = office.both();
    office.server.restart();
    ann.follow(&office.server.url);
    assert_says(&ann.request("tools/call", json!({"name": LIST}))["error"], "initialize again");
    office.home.http(&office.server.url, "ann").ok(LIST, json!({}));
}

#[test]
fn abandoned_sessions_make_room_and_one_in_use_stays() {
    let office = Office::open();
    let token = office.home.token("ann");
    let open = || Client::http(&office.server.url, &token).initialized();
    let (mut used, mut abandoned) = (open(), open());
    used.ok(LIST, json!({}));
    let _others: Vec<_> = (0..255).map(|_| open()).collect();
    used.ok(LIST, json!({}));
    assert_says(&abandoned.request("ping", json!({}))["error"], "has ended");
}
