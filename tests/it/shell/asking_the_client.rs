//! With `ask_client`, only a person's yes or no is an answer.

use serde_json::{Value, json};

use super::escalation::escalated;
use super::rig::{Rig, holds};
use crate::support::Client;

fn greeted(mut client: Client, name: &str, version: &str) -> Client {
    let me = json!({"name": name, "version": "1"});
    let hello = json!({"protocolVersion": version, "capabilities": {"elicitation": {}}, "clientInfo": me});
    client.request("initialize", hello);
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    client
}

fn bridged(rig: &Rig, name: &str, version: &str) -> Client {
    greeted(Client::stdio(&mut rig.command(&["mcp", "--agent", "ann"])), name, version)
}

/// Starts a call, and meets its question with `reply`: a `result` or an `error`.
fn replying(client: &mut Client, command: &str, mut reply: Value) -> u64 {
    let call = client.begin("bash", escalated(command));
    let question = client.receive(|message| message["method"] == "elicitation/create");
    let form = &question["params"]["requestedSchema"];
    assert!(
        form["required"] == json!(["approve"]) && form["properties"]["approve"]["default"].is_null(),
        "{form}"
    );
    (reply["jsonrpc"], reply["id"]) = ("2.0".into(), question["id"].clone());
    client.send(reply);
    call
}

fn accept(content: Value) -> Value {
    json!({"result": {"action": "accept", "content": content}})
}

fn logged(rig: &Rig) -> Value {
    let rows = rig.home.rows("security_audit.jsonl").into_iter();
    let rows = rows.filter(|row| row["event_type"] == "approval_client_asked" && row["agent_id"] == "ann");
    rows.map(|mut row| row["details"]["answer"].take()).collect()
}

#[test]
fn a_filled_form_is_an_answer_and_is_logged_in_every_version_and_transport() {
    let rig = Rig::new();
    rig.configure("ask_client = true");
    let server = rig.serve();
    let versions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
    let remote = greeted(Client::http(&server.url, &rig.home.token("ann")), "tests", "2025-11-25");
    for mut ann in versions.map(|version| bridged(&rig, "tests", version)).into_iter().chain([remote]) {
        for (reply, code) in [
            (accept(json!({"approve": true})), ""),
            (accept(json!({"approve": false})), "approval_rejected"),
            (json!({"result": {"action": "decline"}}), "approval_rejected"),
        ] {
            let call = replying(&mut ann, "echo -n x >> log", reply);
            assert_eq!(ann.answer(call).code(), code);
        }
    }
    assert_eq!(std::fs::read_to_string(rig.root.join("log")).unwrap(), "xxxxx");
    assert_eq!(logged(&rig), json!(["yes", "no", "no"].repeat(5)));
}

#[test]
fn what_no_person_answered_goes_on_to_the_dashboard() {
    let rig = Rig::new();
    rig.configure("ask_client = true");
    let _server = rig.serve();
    let mut ann = bridged(&rig, "codex-mcp-client", "2025-06-18");
    let call = replying(&mut ann, "touch ran", accept(json!({})));
    let refusal = ann.answer(call);
    assert!(
        refusal.code() == "approval_unavailable" && holds(&refusal.value["message"], "no person answered")
    );
    assert!(!rig.root.join("ran").exists());

    rig.add_admin();
    for reply in [
        accept(json!({"approve": "maybe"})),
        json!({"result": {"action": "cancel"}}),
        json!({"result": {"action": "decline"}}),
        json!({"error": {"code": -32601, "message": "Method not found"}}),
    ] {
        let call = replying(&mut ann, "echo -n x >> log", reply);
        assert_eq!(rig.answer_card(true)["kind"], "escalation");
        assert_eq!(ann.answer(call).code(), "");
    }
    assert_eq!(std::fs::read_to_string(rig.root.join("log")).unwrap(), "xxxx");
    assert_eq!(logged(&rig), json!(["empty", "empty", "dismissed", "dismissed", "failed"]));

    // After an Admin's no, the client is not asked again.
    let call = replying(&mut ann, "touch ran", json!({"result": {"action": "cancel"}}));
    rig.answer_card(false);
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    ann.refused("bash", escalated("touch ran"), "approval_rejected");
}
