//! Asking a person for more than the preset.

use serde_json::{Value, json};

use super::rig::{Rig, Shell, holds};
use crate::support::Client;

pub fn escalated(command: &str) -> Value {
    json!({"command": command, "sandbox_permissions": "danger-full-access", "justification": "to install it"})
}

fn eliciting(rig: &Rig) -> Client {
    let mut client = Client::stdio(&mut rig.command(&["mcp", "--agent", "ann"]));
    client.initialize(json!({"elicitation": {}}));
    client
}

#[test]
fn an_escalation_needs_both_arguments_strictly_more_and_somebody_to_ask() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for arguments in [
        json!({"command": "touch ran", "sandbox_permissions": "danger-full-access"}),
        json!({"command": "touch ran", "sandbox_permissions": "danger-full-access", "justification": " "}),
        json!({"command": "touch ran", "justification": "why not"}),
        json!({"command": "touch ran", "sandbox_permissions": "workspace-write", "justification": "the same"}),
    ] {
        ann.refused("bash", arguments, "invalid_arguments");
    }
    ann.refused("bash", escalated("touch ran"), "approval_unavailable");
    ann.refused("permission", json!({"preset": "danger-full-access"}), "approval_unavailable");
    // A client that could be asked is not, unless the employee's file says so.
    eliciting(&rig).refused("bash", escalated("touch ran"), "approval_unavailable");

    rig.add_admin();
    rig.configure("max_preset = \"workspace-write\"");
    assert_eq!(
        ann.refused("bash", escalated("touch ran"), "sandbox_denied")["policies"][0],
        "mode-within-max-preset"
    );
    assert!(!rig.root.join("ran").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_admin_s_yes_covers_the_one_call_on_the_card() {
    let rig = Rig::new();
    rig.add_admin();
    let (_server, mut ann) = rig.start();
    let command = "echo once >> ../outside/log";
    let call = ann.begin("bash", escalated(command));
    let card = rig.answer_card(true);
    assert_eq!(card["kind"], "escalation");
    assert!(
        [command, "to install it", rig.root.to_str().unwrap()]
            .iter()
            .all(|part| card.to_string().contains(part))
    );
    assert_eq!(ann.answer(call).value["sandbox"]["mode"], "danger-full-access");

    ann.fails(command);
    let call = ann.begin("bash", escalated(command));
    rig.answer_card(false);
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    assert_eq!(std::fs::read_to_string(rig.outside.join("log")).unwrap(), "once\n");

    ann.ok("permission", json!({"preset": "read-only"}));
    let write = |path| json!({"file_path": path, "content": "x", "sandbox_permissions": "workspace-write", "justification": "j"});
    ann.refused("write", write("../outside/new"), "sandbox_denied");
    let call = ann.begin("write", write("new"));
    rig.answer_card(true);
    assert!(!ann.answer(call).is_error);
    assert_eq!(ann.succeeds("cat new"), "x");
}

#[test]
fn nobody_is_asked_about_a_path_that_hides_where_it_leads() {
    let rig = Rig::new();
    rig.add_admin();
    std::os::unix::fs::symlink(&rig.outside, rig.root.join("build")).unwrap();
    let (_server, mut ann) = rig.start();
    for (tool, mut arguments) in [
        ("write", json!({"file_path": "build/notes.txt", "content": ""})),
        ("bash", json!({"command": "touch notes.txt", "workdir": "build"})),
    ] {
        arguments["sandbox_permissions"] = "danger-full-access".into();
        arguments["justification"] = "to take notes".into();
        let refusal = ann.refused(tool, arguments, "invalid_path");
        assert!(holds(&refusal["message"], rig.outside.to_str().unwrap()), "{refusal}");
    }
    assert!(!rig.outside.join("notes.txt").exists());
}

#[test]
fn the_client_is_asked_about_an_escalation_and_about_nothing_else() {
    let rig = Rig::new();
    rig.configure("ask_client = true");
    let _server = rig.serve();
    let mut ann = eliciting(&rig);
    for (action, code) in
        [("decline", "approval_rejected"), ("cancel", "approval_unavailable"), ("accept", "")]
    {
        let call = ann.begin("bash", escalated("echo once >> ../outside/log\n#\u{202e}"));
        let question = ann.receive(|message| message["method"] == "elicitation/create");
        let message = &question["params"]["message"];
        assert!(holds(message, r"outside/log\n#\u{202e}") && holds(message, "to install it"), "{message}");
        ann.send(
            json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action, "content": {"approve": true}}}),
        );
        assert_eq!(ann.answer(call).code(), code);
    }
    assert_eq!(std::fs::read_to_string(rig.outside.join("log")).unwrap(), "once\n");

    rig.connect(&[]).refused("bash", escalated("true"), "approval_unavailable");
    ann.refused("permission", json!({"preset": "danger-full-access"}), "approval_unavailable");
    let rule = r#"@id("admins-only") forbid (principal, action == Action::"exec", resource) unless { context.approved };"#;
    rig.home.write("policies/site.cedar", rule);
    ann.refused("bash", escalated("true"), "approval_unavailable");
}
