//! A call that takes long says that it is alive, and by default answers before a client gives up.

use serde_json::{Value, json};

use super::escalation::escalated;
use super::rig::Rig;
use crate::support::Client;

fn begin(client: &mut Client, arguments: Value, token: Value) -> u64 {
    client
        .ask("tools/call", json!({"name": "bash", "arguments": arguments, "_meta": {"progressToken": token}}))
}

fn progress(client: &mut Client, token: Value, says: &str) -> f64 {
    let is_it = |it: &Value| it["params"]["progressToken"] == token && it["params"]["message"] == says;
    let message = client.receive(|it| it["method"] == "notifications/progress" && is_it(it));
    message["params"]["progress"].as_f64().unwrap()
}

#[test]
#[ignore = "needs bubblewrap, and takes a minute"]
fn a_command_without_a_time_limit_is_answered_within_a_client_s_minute() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let call = begin(&mut ann, json!({"command": "echo begun; sleep 59"}), json!(7));
    assert!(progress(&mut ann, json!(7), "Running") < progress(&mut ann, json!(7), "Running"));
    let result = ann.answer(call).value;
    assert_eq!((&result["timed_out"], &result["stdout"]), (&json!(true), &json!("begun\n")));
}

#[test]
fn a_call_sends_progress_while_it_waits_for_a_yes_and_while_it_runs() {
    let rig = Rig::new();
    rig.add_admin();
    let (server, stdio) = rig.start();
    for (mut ann, file) in [(stdio, "a"), (rig.home.http(&server.url, "ann"), "b")] {
        let call =
            begin(&mut ann, escalated(&format!("until test -e {file}; do sleep 0.1; done")), json!(file));
        let waiting = progress(&mut ann, json!(file), "Waiting for approval");
        rig.answer_card(true);
        assert!(progress(&mut ann, json!(file), "Running") > waiting);
        rig.file(&format!("root/{file}"), "");
        assert_eq!(ann.answer(call).value["exit_code"], 0);
    }
}
