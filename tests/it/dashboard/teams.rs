//! Managing employees and teams, answering many cards, and what a viewer of one team is shown.

use serde_json::{Value, json};

use super::pages::SECTIONS;
use super::{PASSWORD, Visitor, home, write};
use crate::support::{Client, TestHome, wait_for};

const REPORTS: &str = r#"@id("reports") forbid (principal, action == Action::"write", resource)
when { context.path like "reports/*" && !context.approved };"#;

fn cards(visitor: &Visitor, count: usize) -> Vec<Value> {
    wait_for("the cards", || {
        let all = visitor.ok("approvals.list", json!({}))["approvals"].take();
        let pending = all.as_array().unwrap().iter().filter(|card| card["state"] == "pending");
        Some(pending.map(|card| card["id"].clone()).collect::<Vec<_>>()).filter(|ids| ids.len() == count)
    })
}

#[test]
fn an_admin_adds_edits_and_removes_and_a_bad_edit_changes_nothing() {
    let home = home();
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    ada.refused("employees.add", json!({"name": "bob", "teams": ["sales"]}), 404, "not_found");
    ada.ok("teams.add", json!({"name": "sales", "computer_use": true, "workspace": true}));
    ada.refused("teams.add", json!({"name": "Sales"}), 409, "conflict");
    ada.ok("employees.add", json!({"name": "bob", "teams": ["sales"]}));
    let mut bob = home.stdio("bob");
    bob.new_workspace();

    let edit = json!({"name": "bob", "allowed_domains": ["*.example.com"], "denied_tools": ["computer_workspace_list"]});
    ada.ok("employees.edit", edit.clone());
    assert!(bob.call("computer_workspace_list", json!({})).is_error);
    let written = home.read("agents/bob/agent.toml");
    assert!(written.contains("*.example.com") && written.contains("# Changes apply"));
    for (list, value) in [("allowed_domains", "http://a b/"), ("roots", "relative"), ("teams", "nothing")] {
        assert!(
            ada.call("employees.edit", json!({"name": "bob", list: [value]})).status / 100 == 4,
            "{list}"
        );
    }
    for (method, slip) in [
        ("users.add", json!({"name": "eve", "password": PASSWORD, "role": "viewer", "team": "sales"})),
        ("employees.add", json!({"name": "cy", "team": "sales"})),
        ("employees.add", json!({"names": ["cy", "cy"]})),
        ("employees.edit", json!({"name": "bob", "shell": false})),
        ("teams.edit", json!({"name": "sales", "deny_tools": ["bash"]})),
    ] {
        ada.refused(method, slip, 400, "invalid_arguments");
    }
    let vic = ada.viewer();
    for (method, arguments) in [
        ("employees.edit", edit),
        ("employees.add", json!({"name": "cy", "teams": ["sales"]})),
        ("employees.remove", json!({"name": "bob"})),
        ("teams.edit", json!({"name": "sales", "shell": true})),
    ] {
        vic.refused(method, arguments, 403, "forbidden");
    }
    assert_eq!(home.read("agents/bob/agent.toml"), written);
    ada.ok("employees.remove", json!({"name": "bob"}));
    assert!(ada.page("/employees/bob").contains("No longer an employee"));
}

#[test]
fn a_new_team_gets_no_share_of_an_earlier_one_and_a_teams_off_is_not_lifted_for_one_member() {
    let home = home();
    home.write("teams/temp.toml", "capabilities.switched_off = ['shell']");
    let server = home.serve();
    let (ada, id) = (Visitor::login(&server.url, "ada"), home.stdio("ann").new_workspace());
    ada.ok("employees.add", json!({"name": "bob", "teams": ["temp"]}));
    ada.refused(
        "employees.set_switch",
        json!({"name": "bob", "switch": "shell", "on": true}),
        409,
        "conflict",
    );
    let share = |access: &str| {
        ada.ok("computer_workspaces.share", json!({"workspace_id": id, "team": "temp", "access": access}))
    };
    share("write");
    std::fs::remove_file(home.path().join("teams/temp.toml")).unwrap();
    assert!(ada.call("teams.add", json!({"name": "temp"})).is(409).text().contains(&id));
    share("none");
    ada.ok("teams.add", json!({"name": "temp"}));
}

#[test]
fn many_cards_are_answered_at_once_and_one_that_cannot_be_is_named() {
    let home = home();
    home.write("policies/reports.cedar", REPORTS);
    let server = home.serve();
    let (ada, mut ann) = (Visitor::login(&server.url, "ada"), home.stdio("ann"));
    let id = ann.new_workspace();
    let calls = ["a", "b", "c"].map(|name| {
        ann.begin(
            "computer_workspace_write",
            json!({"workspace_id": id, "path": format!("reports/{name}"), "content": ""}),
        )
    });
    let mut ids = cards(&ada, 3);
    ada.viewer().refused("approvals.decide_many", json!({"ids": ids, "approve": true}), 403, "forbidden");
    ids.push(json!("ap-gone"));
    let answer = ada.ok("approvals.decide_many", json!({"ids": ids, "approve": true}));
    assert_eq!((&answer["decided"], &answer["refused"][0]["id"]), (&json!(ids[..3]), &ids[3]));
    assert_eq!(calls.map(|call| ann.answer(call).is_error), [false; 3]);

    let asked = ada.ok("employees.timeline", json!({"name": "ann", "kind": "approval"}))["entries"][0].take();
    assert!(
        asked["target"].as_str().unwrap().starts_with("reports/") && asked["policies"] == json!(["reports"]),
        "{asked}"
    );

    // The filing and redeeming of a card are not rows of their own.
    let rows =
        |query: &str| ada.page(&format!("/activity?who=ann{query}")).matches("<code>use_approval").count();
    assert_eq!([rows(""), rows("&routine=1")], [0, 3]);
}

/// A member of `team` with a file, a session, a refusal and a waiting card, all of which carry its name.
fn busy(home: &TestHome, ada: &Visitor, name: &str, team: &str) -> (Client, String) {
    let root = home.beside(&format!("{name}-root"));
    ada.ok(
        "teams.add",
        json!({"name": team, "computer_use": true, "workspace": true, "shell": true, "roots": [root]}),
    );
    ada.ok("employees.add", json!({"name": name, "teams": [team]}));
    let mut client = home.stdio(name);
    let id = client.new_workspace();
    write(&mut client, &id, &format!("{name}.md"), name);
    client.ok("permission", json!({}));
    client.refused("computer_session_start", json!({"workspace": format!("ws-{:032}", 0)}), "not_found");
    client.begin(
        "computer_workspace_write",
        json!({"workspace_id": id, "path": format!("reports/{name}"), "content": ""}),
    );
    (client, id)
}

#[test]
fn a_viewer_of_one_team_is_shown_nothing_of_another() {
    let home = home();
    home.write("policies/reports.cedar", REPORTS);
    let server = home.serve();
    let ada = Visitor::login(&server.url, "ada");
    let (_ours, our_id) = busy(&home, &ada, "fiona", "finance");
    let (_theirs, their_id) = busy(&home, &ada, "zebulon", "zookeepers");
    cards(&ada, 2);
    ada.ok(
        "computer_workspaces.share",
        json!({"workspace_id": our_id, "employee": "zebulon", "access": "read"}),
    );
    ada.ok(
        "computer_workspaces.share",
        json!({"workspace_id": our_id, "employee": "zebulon", "access": "none"}),
    );
    ada.ok("computer_workspaces.renew", json!({"workspace_id": their_id}));
    ada.ok("users.add", json!({"name": "vic", "password": PASSWORD, "role": "viewer", "teams": ["finance"]}));
    let vic = Visitor::login(&server.url, "vic");
    assert_eq!(cards(&vic, 1).len(), 1);

    // An Admin's order on the team's own workspace names whom it was shared with.
    let shown = |text: String| text.replace("employee zebulon", "");
    let is_theirs = |text: &str| ["zebulon", "zookeepers", &their_id].iter().any(|mark| text.contains(mark));
    let more = [
        "/activity?routine=1",
        "/activity?log=security&routine=1",
        "/checkpoints",
        "/employees/fiona",
        "/employees/fiona/labels",
        "/employees/fiona/settings",
    ];
    for path in SECTIONS
        .into_iter()
        .filter(|path| !["/policies", "/servers"].contains(path) && !path.contains("/ann"))
        .chain(more)
    {
        let page = shown(vic.page(path));
        assert!(!is_theirs(&page), "{path}: {page}");
        assert!(page.contains("fiona") || ["/settings", "/checkpoints"].contains(&path), "{path}");
    }
    for list in ["computer_workspaces", "employees", "teams", "sessions", "approvals", "grants"] {
        assert!(!is_theirs(&vic.ok(&format!("{list}.list"), json!({})).to_string()), "{list}");
    }
    for (id, name, status) in [(&our_id, "fiona", 200), (&their_id, "zebulon", 404)] {
        for tab in [String::new(), "/history".to_owned(), format!("/file?path={name}.md")] {
            vic.get(&format!("/workspaces/{id}{tab}")).is(status);
        }
        vic.post(&format!("/workspaces/{id}/archive"), &[]).is(status);
        vic.post(&format!("/workspaces/{id}/download?path={name}.md"), &[]).is(status);
        vic.get(&format!("/employees/{name}")).is(status);
        vic.get(&format!("/employees/{name}/settings")).is(status);
        vic.get(&format!("/employees/{name}/labels")).is(status);
        vic.call("employees.timeline", json!({"name": name})).is(status);
    }
    for whole_site in ["/policies", "/servers", "/metrics"] {
        vic.get(whole_site).is(403);
    }
    vic.refused("users.list", json!({}), 403, "forbidden");
    assert!(is_theirs(&ada.page("/activity")));
    let [known, unknown] =
        ["zebulon", "nobody"].map(|name| vic.call("employees.suspend", json!({"name": name})).is(403).json());
    assert_eq!(known, unknown);

    // What an employee asked in its earlier team stays that team's.
    ada.ok("employees.edit", json!({"name": "zebulon", "teams": ["finance"]}));
    assert!(!is_theirs(&vic.ok("approvals.list", json!({})).to_string()));
}
