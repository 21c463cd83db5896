//! Seeded damage to the arguments of methods, as JSON and as forms, and to the times and cursors in a page's address.

use cedarchest::internals::AgentConfig;
use proptest::prelude::*;
use proptest::strategy::Union;
use serde_json::{Value, json};

use super::{Visitor, home, write};
use crate::support::{cases, damaged};

/// `given`, with one of its values damaged.
fn one_damaged(given: &Value) -> impl Strategy<Value = Value> + use<> {
    let odd = json!([0, -1, 0.5, i64::MAX, u64::MAX, "", null, [], [7], {}, false]);
    let each = given.as_object().unwrap().iter().map(|(name, sound)| {
        let (name, given) = (name.clone(), given.clone());
        let text =
            damaged(&sound.as_str().map_or_else(|| sound.to_string(), String::from)).prop_map(Value::from);
        prop_oneof![3 => text, 1 => prop::sample::select(odd.as_array().unwrap().clone())].prop_map(
            move |value| {
                let mut given = given.clone();
                given[&name] = value;
                given
            },
        )
    });
    Union::new(each)
}

fn as_form(given: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    given.as_object().unwrap().iter().map(|(name, value)| (name.clone(), text(value))).collect()
}

#[test]
fn a_method_answers_whatever_it_is_given_and_leaves_settings_that_load() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.md", "one");
    let calls = json!({
        "employees.edit": {"name": "ann", "allowed_domains": "*.a.test\nb.test:80", "denied_tools": "bash", "readable": "/srv/a"},
        "employees.timeline": {"name": "ann", "since": "2d", "until": "2100-01-01T00:00:00Z", "kind": "label"},
        "computer_workspaces.restore": {"workspace_id": id, "revision": 1, "path": "a.md"},
        "computer_workspaces.share": {"workspace_id": id, "employee": "ann", "access": "none"},
        "approvals.decide": {"id": "ap-1", "approve": true, "scope": "day", "note": "Go ahead."},
    });
    let calls =
        calls.as_object().unwrap().iter().map(|(method, given)| (Just(method.clone()), one_damaged(given)));
    proptest!(cases(200, 8000), |((method, given) in Union::new(calls), is_a_form: bool)| {
        let (before, form) = (home.read("agents/ann/agent.toml"), as_form(&given));
        let reply = match is_a_form {
            true => ada.post(&format!("/do/{method}"), &Vec::from_iter(form.iter().map(|(name, it)| (&**name, &**it)))),
            false => ada.call(&method, given),
        };
        let after = home.read("agents/ann/agent.toml");
        prop_assert!([200, 303, 400, 403, 404, 409].contains(&reply.status), "{}", reply.text());
        prop_assert!(reply.status < 400 || after == before && (is_a_form || reply.json()["code"].is_string()));
        prop_assert!(AgentConfig::parse("agent.toml", &after).is_ok(), "{}", after);
    });
}

#[test]
fn a_page_is_shown_or_refused_whatever_its_address_says_and_never_runs_it() {
    let home = home();
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    write(&mut ann, &id, "a.md", "one");
    let (since, until) = ("2000-01-31T09:00:00+08:00", "1s");
    let pages = [
        (
            "/activity".to_owned(),
            json!({"since": since, "until": until, "cursor": "1-250", "who": "<x-fuzz>"}),
        ),
        ("/employees/ann".to_owned(), json!({"since": "7d", "until": until, "cursor": "1-250"})),
        (format!("/workspaces/{id}/history"), json!({"cursor": "r1.0", "path": "a.md"})),
        (format!("/workspaces/{id}/file"), json!({"path": "<x-fuzz>", "revision": 1})),
        ("/workspaces".to_owned(), json!({"page": 1, "owner": "<x-fuzz>"})),
    ];
    let pages = Union::new(pages.map(|(page, given)| (Just(page), one_damaged(&given))));
    proptest!(cases(100, 5000), |((page, given) in pages)| {
        let reply = ada.get(&format!("{page}?{}", serde_urlencoded::to_string(as_form(&given)).unwrap()));
        prop_assert!([200, 400, 404].contains(&reply.status), "{}: {}", reply.status, reply.text());
        prop_assert!(!reply.text().contains("<x-fuzz"));
    });
}
