//! Seeded damage to what a client sends: its `Host`, its batches and the paths of `/files`.

use std::cell::RefCell;
use std::fs;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use proptest::prelude::*;
use proptest::strategy::Union;
use serde_json::{Value, json};

use super::http::{send, status};
use super::versions::hello;
use super::{LIST, Office};
use crate::support::{Client, cases, damaged, http_agent};

#[test]
fn no_spelling_around_a_foreign_name_passes_for_ours() {
    let office = Office::open();
    let around = r"(localhost|127\.0\.0\.1|\[::1\]|[.:@/\\#?, ]|%2e|%00|80){0,4}";
    proptest!(cases(256, 10_000), |(before in around, after in around, is_origin: bool)| {
        let lead = if is_origin { format!("{}\r\nOrigin: http://", office.server.address()) } else { String::new() };
        let stream = send(&office.server, "GET /healthz", &format!("Host: {lead}{before}other.test{after}"));
        prop_assert_eq!(status(&stream), 403);
    });
}

#[test]
fn whatever_else_a_batch_holds_each_request_in_it_is_answered_once() {
    let office = Office::open();
    let ann = RefCell::new(Client::stdio(&mut office.home.command(&["mcp", "--agent", "ann"])));
    ann.borrow_mut().send(hello("2025-03-26"));
    ann.borrow_mut().line();
    let members = [
        r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#,
        r#"{"id":"b","params":{"name":"computer_workspace_list","arguments":{"id":1}},"method":"tools/call","jsonrpc":"2.0"}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/roots/list_changed","params":{}}"#,
        r#"{"jsonrpc":"2.0","id":"the gateway's","result":{}}"#,
    ];
    // A batch that is no JSON has no members to tell apart.
    let member = Union::new(members.map(|sound| {
        let json = damaged(sound).prop_map(|text| serde_json::from_str::<Value>(&text).ok());
        prop::collection::vec(json, 0..6)
            .prop_map(|tries| tries.into_iter().flatten().next().unwrap_or(sound.parse().unwrap()))
    }));
    proptest!(cases(200, 15_000), |(mut batch in prop::collection::vec(member, 0..5))| {
        let mut ann = ann.borrow_mut();
        batch.push(json!({"jsonrpc": "2.0", "id": "last", "method": "ping"}));
        ann.send(json!(batch));
        // What is no request may be refused by itself.
        let ids = [json!(1), json!("b"), json!("last")];
        let answers = std::iter::repeat_with(|| ann.line()).find(|line| line.is_array() || ids.contains(&line["id"])).unwrap();
        for id in ids {
            let asked = batch.iter().filter(|it| it["id"] == id && it["method"].is_string()).count();
            let unclear = batch.iter().filter(|it| it["id"] == id && !it["method"].is_string() && it.get("result").is_none());
            let answered = answers.as_array().unwrap().iter().filter(|it| it["id"] == id).count();
            prop_assert!((asked..=asked + unclear.count()).contains(&answered), "{}", answers);
        }
    });
    ann.borrow_mut().ok(LIST, json!({}));
}

#[test]
fn a_file_is_stored_where_its_answer_says_and_found_by_the_same_spelling_or_nothing_changes() {
    const UNSENDABLE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');
    let office = Office::open();
    let ann = RefCell::new(office.home.stdio("ann"));
    let (id, bearer) = (ann.borrow_mut().new_workspace(), format!("Bearer {}", office.home.token("ann")));
    let (agent, data) = (http_agent(), office.home.path().join(format!("computer_workspaces/{id}/data")));
    let spelled = prop_oneof![
        damaged("in/%E5%A0%B1%20(1).bin"),
        damaged("u\u{308}/a.b?"),
        r"(a|/|\.|%2[eEfF]|%5c|%00|%ff|%25|%|\\){1,7}",
    ];
    proptest!(cases(200, 15_000), |(spelled in spelled)| {
        let url = format!("{}/files/{id}/{}", office.server.url, utf8_percent_encode(&spelled, UNSENDABLE));
        let mut put = agent.put(&url).header("authorization", &bearer).send(&spelled).unwrap();
        let answer: Value = put.body_mut().read_json().unwrap();
        if let Some(path) = answer["path"].as_str() {
            prop_assert!(path.split('/').all(|name| !name.is_empty() && !name.starts_with('.')));
            prop_assert_eq!(&fs::read_to_string(data.join(path)).unwrap(), &spelled);
            let mut get = agent.get(&url).header("authorization", &bearer).call().unwrap();
            prop_assert_eq!(get.body_mut().read_to_string().unwrap(), spelled);
            ann.borrow_mut().ok("computer_workspace_remove", json!({"workspace_id": id, "path": path}));
        } else {
            prop_assert!(put.status() == 400 && answer["code"].is_string(), "{}", answer);
        }
        prop_assert_eq!(fs::read_dir(&data).unwrap().count(), 0);
    });
}
