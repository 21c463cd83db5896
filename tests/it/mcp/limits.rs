//! Oversized, deeply nested, half-sent and endless messages, and floods. Each is refused quickly and within
//! a cap on memory, and another employee is served meanwhile.

use std::fmt::Display;
use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::http::{send, status};
use super::{LIST, Office, WRITE, assert_says, raw_call};
use crate::support::{Client, MemoryCap, rounds};

const MIB: usize = 1 << 20;

impl Office {
    fn post(&self, length: &str) -> TcpStream {
        send(&self.server, "POST /mcp", &format!("{}\r\n{length}", self.as_ann()))
    }

    /// A bridge's connection, without the bridge's own checks.
    fn upgraded(&self) -> TcpStream {
        let headers = format!("{}\r\nConnection: upgrade\r\nUpgrade: cedarchest-bridge/1", self.as_ann());
        let stream = send(&self.server, "GET /mcp/bridge?agent=ann", &headers);
        assert_eq!(status(&stream), 101);
        stream
    }

    fn as_ann(&self) -> String {
        let token = self.home.token("ann");
        format!("Host: {}\r\nAuthorization: Bearer {token}", self.server.address())
    }

    #[track_caller]
    fn still_serves_bob(&self, cap: &MemoryCap, flood: impl Display) {
        self.home.stdio("bob").ok(LIST, json!({}));
        cap.has_held(self.server.pid(), flood);
    }
}

/// A call that is `bytes` long without its line break.
fn call_of(bytes: usize, id: u64) -> Vec<u8> {
    let with = |content: &str| raw_call(id, WRITE, &format!(r#"{{"content":"{content}"}}"#));
    with(&"a".repeat(bytes + 1 - with("").len()))
}

#[test]
fn a_line_over_8_mib_is_refused_under_its_id_and_the_next_is_served() {
    let office = Office::open();
    let mut ann = office.home.stdio("ann");
    ann.send_bytes(call_of(8 * MIB, 900));
    assert_says(&ann.answer(900).value, "takes at most 65536");
    ann.send_bytes(call_of(8 * MIB + 1, 901));
    assert_says(&ann.answer(901).value, "over 8 MiB");

    let params =
        format!(r#"{{"name":"{WRITE}","arguments":{{"id":1,"content":"{}"}}}}"#, "a".repeat(9 * MIB));
    ann.send_bytes(
        format!("{{\"method\":\"tools/call\",\"params\":{params},\"jsonrpc\":\"2.0\",\"id\":902}}\n").into(),
    );
    assert_eq!(ann.answer(902).code(), "too_large");
    ann.ok(LIST, json!({}));
}

#[test]
fn an_endless_line_is_refused_before_it_ends_and_is_not_kept() {
    let (cap, office, mib) = (MemoryCap::of(80), Office::open(), rounds(150, 2000));
    let mut ann =
        Client::stdio(&mut office.home.wrapped(&cap.wrapper(), &["mcp", "--agent", "ann"])).initialized();
    ann.send_bytes(call_of(10 * MIB, 900)[..9 * MIB].to_vec());
    assert_eq!(ann.answer(900).code(), "too_large");
    (0..mib).for_each(|_| ann.send_bytes(vec![b'a'; MIB]));
    ann.send_bytes(b"\n".to_vec());
    ann.ok(LIST, json!({}));
    cap.has_held(ann.pid(), format_args!("a line of {mib} MiB to the bridge"));
}

#[test]
fn the_gateway_reads_no_more_than_8_mib_from_anyone() {
    let cap = MemoryCap::of(256);
    let office = Office::under(&cap);
    assert_eq!(status(&office.post(&format!("Content-Length: {}", 8 * MIB + 1))), 413);

    let chunk = format!("{MIB:x}\r\n{}\r\n", "a".repeat(MIB));
    let mut endless = office.post("Transfer-Encoding: chunked");
    assert!((0..200).any(|_| endless.write_all(chunk.as_bytes()).is_err()));
    let mut endless = office.upgraded();
    assert!((0..200).any(|_| endless.write_all(&[b'a'; MIB]).is_err()));
    let mut endless = TcpStream::connect(office.server.address()).unwrap();
    endless.write_all(b"GET / HTTP/1.1\r\nX-Endless: ").unwrap();
    assert!((0..200).any(|_| endless.write_all(&[b'a'; MIB]).is_err()));
    office.still_serves_bob(&cap, "an endless body, line and header");
}

#[test]
fn deep_or_wide_json_is_refused_without_being_built() {
    let cap = MemoryCap::of(256);
    let office = Office::under(&cap);
    for mut ann in office.both() {
        let deep = format!(r#"{{"prefix":{}{}}}"#, "[".repeat(MIB), "]".repeat(MIB));
        let wide = format!(r#"{{"prefix":[{}0]}}"#, "0,".repeat(3 * MIB));
        for (id, arguments) in [(900, deep), (901, wide)] {
            ann.send_bytes(raw_call(id, LIST, &arguments));
            assert_says(&ann.answer(id).value, "nests more than 64 deep or holds more than 10000 values");
        }
        ann.ok(LIST, json!({}));
    }
    office.still_serves_bob(&cap, "JSON of 1 MiB brackets and of 3 Mi values");
}

#[test]
fn half_sent_messages_take_turns_and_hold_up_nobody_else() {
    let cap = MemoryCap::of(256);
    let office = Office::under(&cap);
    let (headers, half) =
        (format!("{}\r\nContent-Length: {}", office.as_ann(), 8 * MIB), vec![b' '; 7 * MIB]);
    let count = rounds(60, 150);
    let streams: Vec<_> = (0..count).map(|_| send(&office.server, "POST /mcp", &headers)).collect();
    std::thread::scope(|scope| {
        for mut stream in &streams {
            stream.set_write_timeout(Some(std::time::Duration::from_secs(1))).unwrap();
            let half = &half;
            scope.spawn(move || stream.write_all(half).ok());
        }
    });
    office.still_serves_bob(&cap, format_args!("{count} half-sent messages of 7 MiB"));
    office.home.stdio("ann").ok(LIST, json!({}));
}

#[test]
#[ignore = "waits out the 30 s deadline"]
fn a_message_that_never_arrives_loses_its_connection() {
    let office = Office::open();
    let (silent, body) =
        (TcpStream::connect(office.server.address()).unwrap(), office.post("Content-Length: 9"));
    let mut bridge = office.upgraded();
    bridge.write_all(&[b' '; MIB]).unwrap();
    silent.set_read_timeout(Some(crate::support::PATIENCE)).unwrap();
    assert_eq!(status(&body), 408);
    for mut stream in [silent, bridge] {
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn a_flood_gets_busy_and_every_call_of_it_an_answer() {
    let cap = MemoryCap::of(256);
    let office = Office::under(&cap);
    let mut ann = office.home.stdio("ann");
    let (id, count) = (ann.new_workspace(), rounds(3000, 10_000));
    let write = |n| json!({"workspace_id": id, "path": format!("{}.md", n % 50), "content": format!("{n}")});
    let calls: Vec<_> = (0..count).map(|n| ann.begin(WRITE, write(n))).collect();
    office.still_serves_bob(&cap, format_args!("{count} writes at once"));
    let codes: Vec<_> = calls.into_iter().map(|call| ann.answer(call).code().to_owned()).collect();
    let [done, busy] = ["", "busy"].map(|code| codes.iter().filter(|other| *other == code).count());
    assert!(done >= 128 && busy > 0 && done + busy == count, "{codes:?}");
    assert_eq!(ann.ok(LIST, json!({}))["workspaces"][0]["data_revision"], done);
}

#[test]
fn a_bridge_that_collects_no_answers_is_not_read_from() {
    let cap = MemoryCap::of(256);
    let office = Office::under(&cap);
    let mut deaf = office.upgraded();
    deaf.set_write_timeout(Some(std::time::Duration::from_secs(1))).unwrap();
    let pings =
        format!("{}\n", json!({"jsonrpc": "2.0", "id": "i".repeat(1000), "method": "ping"})).repeat(1000);
    assert!((0..300).any(|_| deaf.write_all(pings.as_bytes()).is_err()));
    office.still_serves_bob(&cap, "pings whose answers are not read");
}
