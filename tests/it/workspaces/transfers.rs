//! `PUT` and `GET /files`, and what the tools make of the files that come that way.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use cedarchest::internals::{Gateway, Home, Operator, Role, card_views, sha256_hex};
use serde_json::{Value, json};

use super::{Desk, STOP, column, files_below};
use crate::support::{finish, http_agent, unfence, wait_for};

/// Not text, and different for each `seed`.
pub fn noise(seed: u8, bytes: usize) -> Vec<u8> {
    (0..bytes).map(|at| if at == 0 { 0xFF } else { (at % 251) as u8 ^ seed }).collect()
}

impl Desk {
    fn send(&self, who: &str, method: &str, path: &str, body: &[u8]) -> ureq::http::Response<Vec<u8>> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/files/{}/{path}", self.server.url, self.id))
            .header("authorization", format!("Bearer {}", self.home.token(who)));
        let answer = match method {
            "GET" => http_agent().run(request.body(()).unwrap()),
            _ => http_agent().run(request.body(body).unwrap()),
        };
        answer.unwrap().map(|mut body| body.with_config().limit(u64::MAX).read_to_vec().unwrap())
    }

    #[track_caller]
    pub(super) fn put(&self, path: &str, body: &[u8]) -> Value {
        let answer = self.send("ann", "PUT", path, body);
        assert_eq!(answer.status(), 200, "{}", String::from_utf8_lossy(answer.body()));
        serde_json::from_slice(answer.body()).unwrap()
    }

    /// The hash of what comes back.
    #[track_caller]
    pub(super) fn get(&self, path: &str) -> String {
        let answer = self.send("ann", "GET", path, b"");
        assert_eq!(answer.status(), 200, "{}", String::from_utf8_lossy(answer.body()));
        sha256_hex(answer.body())
    }

    pub(super) fn refusal(&self, who: &str, method: &str, path: &str, body: &[u8]) -> String {
        let answer = self.send(who, method, path, body);
        let refusal: Value = serde_json::from_slice(answer.body()).unwrap();
        format!("{} {}", answer.status().as_u16(), refusal["code"].as_str().unwrap())
    }

    /// Sends a `PUT` by hand, hangs up its own side, and returns the answer.
    fn put_raw(&self, headers: &str, body: &[u8], hang_up: bool) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(self.server.address()).unwrap(), Vec::new());
        let (id, host, token) = (&self.id, self.server.address(), self.home.token("ann"));
        let head =
            format!("PUT /files/{id}/a.bin HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n");
        stream
            .write_all(
                &[head.as_bytes(), headers.as_bytes(), b"\r\nConnection: close\r\n\r\n", body].concat(),
            )
            .ok();
        if hang_up {
            stream.shutdown(Shutdown::Write).ok();
        }
        stream.read_to_end(&mut answer).ok();
        String::from_utf8(answer).unwrap()
    }
}

#[test]
fn any_file_comes_back_as_it_went_in_with_revisions_and_history() {
    let mut desk = Desk::new();
    let versions = [0, 1, 48 << 10, (48 << 10) + 1, 256 << 10, 9 << 20].map(|bytes| noise(1, bytes));
    for (revision, bytes) in (1..).zip(&versions) {
        let written = desk.put("in/%E5%A0%B1%20(1).bin", bytes);
        assert_eq!(
            (&written["path"], &written["data_revision"]),
            (&json!("in/報 (1).bin"), &json!(revision))
        );
        assert_eq!(
            (&written["sha256"], &written["bytes_used"]),
            (&json!(sha256_hex(bytes)), &json!(bytes.len()))
        );
    }
    desk.refused("read", json!({"path": "in/報 (1).bin"}), "not_text");
    desk.ok("move", json!({"from": "in/報 (1).bin", "to": "b.html"}));
    desk.server.restart();
    for (revision, bytes) in (1..).zip(&versions) {
        assert_eq!(desk.get(&format!("in/%E5%A0%B1%20(1).bin?revision={revision}")), sha256_hex(bytes));
    }
    let answer = desk.send("ann", "GET", "b.html", b"");
    assert!(*answer.body() == versions[5]);
    assert_eq!(answer.headers()["etag"], format!("\"{}\"", sha256_hex(&versions[5])));
    assert_eq!(answer.headers()["content-type"], "application/octet-stream");
    assert_eq!(answer.headers()["content-disposition"], "attachment; filename*=UTF-8''b.html");
}

#[test]
fn a_transfer_is_decided_as_the_tools_are() {
    let mut desk = Desk::with("max_bytes = 1048576");
    let large = noise(1, 600 << 10);
    desk.put("a.bin", &large);
    for (who, method, path, refusal) in [
        ("ann", "PUT", "b.bin", "409 quota_exceeded"),
        ("ann", "PUT", "a.bin?expected_revision=0", "409 revision_conflict"),
        ("ann", "PUT", "a.bin?expected=1", "400 invalid_arguments"),
        ("ann", "PUT", "%2E%2E/revision", "400 invalid_path"),
        ("ann", "GET", "", "400 invalid_path"),
        ("ann", "GET", "b.bin", "404 not_found"),
        ("bob", "GET", "a.bin", "404 not_found"),
        ("bob", "PUT", "a.bin", "404 not_found"),
    ] {
        assert_eq!(desk.refusal(who, method, path, &large), refusal, "{who} {method} {path}");
    }
    let unsigned = http_agent().get(format!("{}/files/{}/a.bin", desk.server.url, desk.id)).call().unwrap();
    assert_eq!(unsigned.status(), 401);
    desk.ann.ok(STOP, json!({}));
    assert_eq!(desk.refusal("ann", "PUT", "a.bin", b"x"), "409 no_session");
    assert_eq!(desk.get("a.bin"), sha256_hex(&large));
    let denied = "[capabilities]\ndenied_tools = [\"computer_workspace_read\"]";
    desk.home.edit("agents/ann/agent.toml", "[capabilities]", denied);
    assert_eq!(desk.refusal("ann", "GET", "a.bin", b""), "403 tool_denied");
    assert_eq!(files_below(desk.data().parent().unwrap()).len(), ["revision", "a.bin", "its blob"].len());
}

#[test]
fn a_policy_on_size_holds_by_every_way() {
    let mut desk = Desk::new();
    desk.put("large.txt", "needle\n".repeat(20).as_bytes());
    desk.write("small.txt", "needle");
    desk.write("third.txt", "three");
    let forbid = |action| {
        format!(
            r#"@id("small") forbid (principal, action == Action::"{action}", resource) when {{ context has size && context.size > 100 }};"#
        )
    };
    desk.home.write("policies/site.cedar", forbid("read"));
    assert_eq!(desk.read("small.txt"), "needle");
    desk.refused("read", json!({"path": "large.txt"}), "policy_denied");
    desk.refused("move", json!({"from": "large.txt", "to": "b.txt"}), "policy_denied");
    desk.refused("edit", json!({"path": "large.txt", "old_string": "x", "new_string": "y"}), "policy_denied");
    assert_eq!(desk.refusal("ann", "GET", "large.txt?revision=1", b""), "403 policy_denied");
    assert_eq!(column(&desk.ok("search", json!({"query": "needle"}))["matches"], "path"), ["small.txt"]);

    desk.home.write("policies/site.cedar", forbid("write"));
    assert_eq!(desk.refusal("ann", "PUT", "b.txt", &[0; 101]), "403 policy_denied");
    let chunked = [b"65\r\n", &[0; 101][..], b"\r\n0\r\n\r\n"].concat();
    assert!(desk.put_raw("Transfer-Encoding: chunked", &chunked, false).contains("policy_denied"));
    desk.refused(
        "edit",
        json!({"path": "small.txt", "old_string": "l", "new_string": "l".repeat(100)}),
        "policy_denied",
    );
    for path in ["large.txt", "third.txt"] {
        desk.ok("remove", json!({"path": path}));
    }
    desk.refused("restore", json!({"revision": 3}), "policy_denied");
    desk.put("b.txt", &[0; 100]);

    desk.home.write("policies/site.cedar", forbid("write").replace("when", "unless"));
    assert!(desk.put_raw("Transfer-Encoding: chunked", &chunked, false).contains("200 OK"));
}

#[test]
fn an_oversized_endless_or_cut_off_transfer_leaves_nothing() {
    let mut desk = Desk::with("max_file_bytes = 400000");
    assert_eq!(desk.refusal("ann", "PUT", "a.bin", &noise(1, 20 << 20)), "413 too_large");
    let announced = desk.put_raw("Content-Length: 400001\r\nExpect: 100-continue", b"", false);
    assert!(announced.starts_with("HTTP/1.1 413") && announced.contains("max_file_bytes"), "{announced}");
    let endless = [b"10000\r\n", &[7; 0x10000][..], b"\r\n"].concat().repeat(7);
    assert!(desk.put_raw("Transfer-Encoding: chunked", &endless, false).contains("too_large"));
    assert!(
        desk.put_raw("Content-Length: 1\r\nContent-Range: bytes 5-5/9", b"x", false)
            .contains("content-range")
    );
    assert!(!desk.put_raw("Content-Length: 400000", &noise(1, 300_000), true).contains("200 OK"));
    let folder = desk.data().parent().unwrap().to_owned();
    crate::support::wait_until("the drafts to go", || files_below(&folder).is_empty());
    assert_eq!(desk.list()["data_revision"], 0);
    desk.put("a.bin", &noise(1, 400_000));
}

#[test]
fn a_get_under_way_ends_with_the_right_to_it() {
    let (desk, whole) = (Desk::new(), noise(1, 30 << 20));
    desk.put("a.bin", &whole);
    let bytes_after = |change: &dyn Fn()| {
        let get = http_agent().get(format!("{}/files/{}/a.bin", desk.server.url, desk.id));
        let answer =
            get.header("authorization", format!("Bearer {}", desk.home.token("ann"))).call().unwrap();
        assert_eq!(answer.status(), 200);
        change();
        std::io::copy(&mut answer.into_body().into_reader(), &mut std::io::sink()).ok()
    };
    let rule = r#"@id("ours") forbid (principal, action == Action::"read", resource);"#;
    assert_eq!(bytes_after(&|| desk.home.write("policies/site.cedar", rule)), None);
    desk.home.write("policies/site.cedar", "");
    assert_eq!(bytes_after(&|| drop(desk.put("b.bin", b"another"))), Some(30 << 20));
    let rotate = || drop(finish(&mut desk.home.command(&["agent", "token", "ann", "--rotate"]), "").exits(0));
    assert_eq!(bytes_after(&rotate), None);
}

#[test]
fn a_transfer_that_needs_a_yes_goes_through_with_it() {
    let (desk, whole) = (Desk::new(), noise(1, 3 << 20));
    finish(&mut desk.home.command(&["user", "add", "ada", "--password-stdin"]), "a dummy passphrase\n")
        .exits(0);
    let rule = r#"@id("ours") forbid (principal, action in [Action::"read", Action::"write"], resource) unless { context.approved };"#;
    desk.home.write("policies/site.cedar", rule);
    let gateway =
        Gateway::open(Home::locate(Some(desk.home.path().to_owned())).unwrap(), Default::default()).unwrap();
    let ada = Operator::dashboard("ada", Role::Admin);
    let approve = |shown: &str| {
        let card = wait_for("a card", || {
            let cards = card_views(&gateway, &ada, Default::default()).unwrap();
            cards.into_iter().find(|card| card.state.to_string() == "pending")
        });
        assert!(json!(card).to_string().contains(shown));
        gateway.gate.decide(&ada, &card.id, true).unwrap();
    };
    let sha256 = sha256_hex(&whole);
    std::thread::scope(|scope| {
        scope.spawn(|| [sha256.as_str(), "a.bin"].map(approve));
        desk.put("a.bin", &whole);
        assert_eq!(desk.get("a.bin"), sha256);
    });
}

#[test]
fn a_large_text_is_paged_and_searched_to_its_end() {
    let mut desk = Desk::new();
    let text: String = (1..=400_000).map(|line| format!("第 {line} 行\n")).collect();
    desk.put("log.txt", text.as_bytes());
    let first = desk.ok("read", json!({"path": "log.txt"}));
    assert_eq!((&first["total_lines"], &first["bytes"]), (&json!(400_000), &json!(text.len())));
    let second = desk.ok("read", json!({"path": "log.txt", "offset": first["next_offset"]}));
    assert!(text.starts_with(&[unfence(&first["content"]), unfence(&second["content"])].concat()));
    let last = desk.ok("read", json!({"path": "log.txt", "offset": 399_999, "column": 3}));
    assert_eq!((unfence(&last["content"]), &last["truncated"]), ("399999 行\n第 400000 行\n", &json!(false)));
    assert!(
        desk.refused("read", json!({"path": "log.txt", "offset": 400_001}), "invalid_arguments")
            .contains("400000")
    );
    desk.refused("edit", json!({"path": "log.txt", "old_string": " 7 ", "new_string": "x"}), "too_large");

    let found = desk.ok("search", json!({"query": "99999 ", "limit": 3}));
    assert_eq!(column(&found["matches"], "line"), ["99999", "199999", "299999"]);
    let rest = desk.ok("search", json!({"query": "99999 ", "cursor": found["next_cursor"]}));
    assert_eq!(column(&rest["matches"], "line"), ["399999"]);
}
