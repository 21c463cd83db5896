//! Policies, tool lists, brakes, cards and grants, as they bind a server's tools.

use cedarchest::internals::{Ruling, Scope};
use serde_json::json;

use super::{Calls, Servers, of_servers};
use crate::shell::rig::{Rig, admin, holds};
use crate::support::wait_until;

#[test]
#[ignore = "needs bubblewrap"]
fn what_is_decided_is_what_is_sent_and_no_number_is_rounded_into_an_allow() {
    let rig = Rig::new().with_lab(&[]);
    let (_gateway, mut ann) = rig.start();
    for unfit in [json!({"count": "5"}), json!({"count": 1.5}), json!({"Count": 500}), json!({"count": 1e30})]
    {
        ann.refused("lab__look", unfit, "invalid_arguments");
    }
    rig.policy(
        r#"@id("small-sums") forbid (principal, action == Action::"lab__look", resource)
        when { (context.input has amount && context.input.amount.greaterThan(decimal("100.0"))) ||
          (context.input has count && context.input.count > 100) };"#,
    );
    for large in [
        json!({"amount": 100.01}),
        json!({"amount": 100.00001}),
        json!({"count": 101}),
        json!({"count": u64::MAX}),
    ] {
        assert_eq!(ann.refused("lab__look", large, "policy_denied")["policies"], json!(["small-sums"]));
    }
    assert_eq!(rig.calls("lab").len(), 0);
    rig.home.write("policies/more.cedar", r#"@id("few") forbid (principal, action == Action::"lab__createIssue", resource) when { context.input has count && context.input.count > 5 };"#);
    assert_eq!(
        ann.refused("lab__createIssue", json!({"count": 1_u64 << 60}), "policy_denied")["policies"],
        json!(["few"])
    );
    ann.refused("lab__look", json!({"amount": 100.00001}), "policy_denied");
    rig.cli(&["policy", "explain"]).says("decimal(").says("stands in");
    let (small, exact) =
        (json!({"amount": 99.5, "tags": ["b", "a", "b"]}), json!({"amount": 48.85837009, "count": u64::MAX}));
    ann.text("lab__look", small.clone());
    ann.text("lab__peek", exact.clone());
    assert_eq!(rig.calls("lab"), [small, exact]);

    let candidate = rig.file(
        "no-a.cedar",
        r#"@id("no-a") forbid (principal, action in Action::"call_tool", resource)
        when { context has input && context.input has tags && context.input.tags.contains("a") };"#,
    );
    let replay = rig.cli(&["policy", "replay", candidate.to_str().unwrap(), "--json"]).json();
    assert_eq!((&replay["changed"], &replay["unreadable"]), (&json!(1), &json!(0)), "{replay}");
}

#[test]
#[ignore = "needs bubblewrap and cvc5"]
fn a_tool_is_listed_if_some_arguments_could_be_allowed_and_the_group_binds_however_it_is_named() {
    let rig = Rig::new().with_lab(&[]);
    let (_gateway, mut ann) = rig.start();
    rig.policy(
        r#"@id("only-x") forbid (principal, action == Action::"lab__look", resource) unless { context has input && context.input has what };
        @id("no-peek") forbid (principal, action == Action::"lab__peek", resource == Server::"lab");"#,
    );
    assert_eq!(of_servers(&mut ann), ["lab__createIssue", "lab__look"]);
    let none = rig.home.beside("no-policies");
    rig.cli(&["policy", "diff", none.to_str().unwrap(), rig.home.path().join("policies").to_str().unwrap()])
        .says("lab__look")
        .says("lab__peek");
    rig.policy(r#"@id("none") forbid (principal, action, resource == Server::"lab");"#);
    let closed = rig.file("closed/none.cedar", rig.home.read("policies/site.cedar")).with_file_name("");
    rig.policy(r#"@id("no-peek") forbid (principal, action == Action::"lab__peek", resource);"#);
    let diff = rig
        .cli(&[
            "policy",
            "diff",
            rig.home.path().join("policies").to_str().unwrap(),
            closed.to_str().unwrap(),
        ])
        .exits(0);
    assert!(diff.stdout.contains(r#"`lab__look` on server "lab""#), "{diff:?}");
    for scope in [
        r#"action == Action::"call_tool", resource)"#,
        r#"action in [Action::"call_tool"], resource)"#,
        r#"action, resource) when { action == Action::"call_tool" }"#,
        r#"action, resource) when { [Action::"call_tool"].contains(action) }"#,
        r#"action, resource is Server)"#,
    ] {
        rig.policy(&format!("@id(\"none\") forbid (principal, {scope};"));
        ann.refused("lab__look", json!({}), "policy_denied");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_tool_list_binds_a_name_with_capitals_however_it_is_written() {
    let rig = Rig::new().with_lab(&[]);
    rig.policy(r#"@id("issues") permit (principal, action == Action::"lab__createIssue", resource);"#);
    let (_gateway, mut ann) = rig.start();
    ann.text("lab__createIssue", json!({}));
    assert!(!rig.cli(&["policy", "check"]).exits(0).stdout.contains("arning"));
    for name in [
        "lab__createIssue",
        "LAB__createissue",
        "mcp__cedarchest__lab__createIssue",
        "mcp__cedarchest-ann__lab__createIssue",
    ] {
        rig.give("ann", &["lab"], &format!("denied_tools = ['{name}']"));
        ann.refused("lab__createIssue", json!({}), "tool_denied");
        assert_eq!(of_servers(&mut ann), ["lab__look", "lab__peek"]);
    }
    rig.give("ann", &["lab"], "allowed_tools = ['lab__createIssue']");
    assert_eq!(ann.tools(), ["lab__createIssue"]);
    rig.give("ann", &["lab"], "denied_tools = ['createIssue']");
    rig.cli(&["policy", "check"]).says("lab__createIssue");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_changing_tool_asks_until_it_is_granted_and_a_closed_card_keeps_no_text_or_secret() {
    let rig = Rig::new().with_lab(&[]);
    rig.add_admin();
    let ((_gateway, mut ann), dashboard) = (rig.start(), rig.dashboard());
    let call = ann.begin(
        "lab__createIssue",
        json!({"description": "line one\nline two", "password": "hunter2", "what": "x"}),
    );
    let card = rig.card("pending");
    assert!(card.to_string().contains("line two") && rig.calls("lab").is_empty());
    let always = Ruling { scope: Scope::Always, ..true.into() };
    dashboard.gate.decide(&admin(), card["id"].as_str().unwrap(), always).unwrap();
    assert_ne!(ann.response(call)["result"]["isError"], true);
    ann.text("lab__createIssue", json!({"what": "other arguments"}));
    let closed = json!(
        cedarchest::internals::card_views(&dashboard, &admin(), cedarchest::internals::Language::English)
            .unwrap()
    );
    assert!(!closed.to_string().contains("line two") && !closed.to_string().contains("hunter2"), "{closed}");
    assert!(!(rig.home.read("decisions.jsonl") + &rig.home.read("security_audit.jsonl")).contains("hunter2"));

    // A site's own question is about the very call, and the grant does not answer it.
    rig.policy(r#"@id("ask") forbid (principal, action == Action::"lab__createIssue", resource) unless { context.approved };"#);
    let call = ann.begin("lab__createIssue", json!({"what": "again"}));
    assert_eq!(rig.answer_card(false)["whole_call"], true);
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    assert_eq!(rig.calls("lab").len(), 2);

    rig.policy("");
    rig.cli(&["server", "remove", "lab"]).exits(3);
    rig.answer_card(true);
    rig.cli(&["server", "remove", "lab"]).exits(0);
    rig.add("lab", &[]).exits(3);
    rig.answer_card(true);
    rig.add("lab", &[]).exits(0);
    assert_eq!(dashboard.gate.grants(&admin()).unwrap().grants.len(), 0);
    ann.begin("lab__createIssue", json!({}));
    assert_eq!(rig.card("pending")["action"], "lab__createIssue");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_brakes_bind_the_next_call_and_the_hard_ones_end_the_server() {
    let rig = Rig::new().with_lab(&[]);
    rig.policy(r#"@id("all") permit (principal, action in Action::"call_tool", resource);"#);
    let (_gateway, mut ann) = rig.start();
    rig.home.write("threat_level", "YELLOW");
    ann.refused("lab__createIssue", json!({}), "threat_level");
    ann.does("say", "still");
    rig.home.write("threat_level", "GREEN");
    let mut stopped_by = |code: &str, brake: &dyn Fn(), lift: &dyn Fn()| {
        let (before, call) = (rig.calls("lab").len(), ann.begin("lab__look", json!({"do": "hang"})));
        wait_until("the call to arrive", || rig.calls("lab").len() > before);
        brake();
        let answer = ann.answer(call);
        assert!(answer.code() == code && holds(&answer.value["message"], "not sent again"), "{answer:?}");
        ann.refused("lab__look", json!({}), code);
        lift();
    };
    stopped_by("threat_level", &|| rig.home.write("threat_level", "RED"), &|| {
        rig.home.write("threat_level", "GREEN")
    });
    stopped_by("disabled", &|| rig.give("ann", &[], ""), &|| rig.give("ann", &["lab"], ""));
    stopped_by("suspended", &|| drop(rig.cli(&["agent", "suspend", "ann"]).exits(0)), &|| ());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_rule_on_a_file_is_told_of_the_server_that_has_its_folder() {
    let rig = Rig::new().with_lab(&[]);
    let warns = |path: &str| {
        rig.policy(&format!(r#"@id("p") forbid (principal, action == Action::"read_file", resource) when {{ context.path like "{path}" }};"#));
        rig.cli(&["policy", "check"]).exits(0).stdout.contains("another MCP server")
    };
    assert!(
        warns("*/.env") && warns(&format!("{}/keys/*", rig.folder("lab").display())) && !warns("/srv/keys/*")
    );
    rig.give("ann", &["lab"], "shell_config.hide = ['**/.env']");
    assert!(!warns("*/.env"));
}
