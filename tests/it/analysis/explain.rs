//! `policy explain`.

use cedarchest::internals::{Language, Operator, Question, Role};
use serde_json::{Value, json};

use super::{NO_DRAFTS, note};
use crate::support::{TestHome, finish};

fn live(home: &TestHome, agent: &str, action: &str, workspace: &str) -> Value {
    let call = ["--agent", agent, "--action", action, "--workspace", workspace, "--path", "drafts/a.md"];
    home.cli(&[&["policy", "explain", "--json"][..], &call].concat()).exits(0).json()
}

#[test]
fn a_logged_refusal_shows_its_facts_its_policy_and_the_way_out() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/drafts.cedar", NO_DRAFTS);
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let workspace = ann.new_workspace();
    ann.ok("computer_workspace_write", note(&workspace, "a.md"));
    let moving = json!({ "workspace_id": workspace, "from": "a.md", "to": "drafts/a.md" });
    ann.refused("computer_workspace_move", moving, "policy_denied");
    let rows = home.rows("decisions.jsonl");
    let id = rows.iter().find(|row| row["verdict"] == "deny").unwrap()["id"].as_str().unwrap();

    let told = (home.cli(&["policy", "explain", id]).exits(0))
        .says(r#"Refused: employee "ann" asks to `write` on workspace"#)
        .says("The call put 3 questions")
        .says(r#"someone other than employee "ann" asks or the path (now "drafts/a.md") does not match "drafts/*""#)
        .says("policies/drafts.cedar:1")
        .says(r#"    when { context.path like "drafts/*" };"#)
        .says(r#"Threat::"GREEN""#);
    assert_eq!(home.cli(&["policy", "explain", "--agent", "ann"]).exits(0).stdout, told.stdout);

    home.write("policies/drafts.cedar", "");
    (home.cli(&["policy", "explain", id]).exits(0))
        .says("Refused: ")
        .says("no-drafts is no longer installed")
        .says(r#"today's policies answer "allow""#);
}

#[test]
fn a_call_is_explained_on_the_live_state_without_being_made() {
    let home = TestHome::new().with_employee("ann").with_employee("bob");
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    for action in ["attach", "enumerate", "status", "list", "read", "write", "remove"] {
        assert_eq!(live(&home, "ann", action, &id)["outcome"], "allow", "{action}");
    }
    assert_eq!(live(&home, "bob", "create", "")["outcome"], "allow");
    assert_eq!(live(&home, "bob", "read", &id)["policies"][0]["id"], "owner-only");
    let absent = live(&home, "ann", "read", &format!("ws-{}", "0".repeat(32)));
    assert!(absent["summary"].as_str().unwrap().contains("No workspace has this id"), "{absent}");
    assert_eq!(absent["changes"], json!([]));
    let listed = ann.ok("computer_workspace_list", json!({}));
    assert_eq!(listed["workspaces"][0]["data_revision"], 0);
    assert_eq!(home.stdio("bob").ok("computer_workspace_list", json!({}))["workspaces"], json!([]));

    ann.ok("computer_session_stop", json!({}));
    home.write("threat_level", "YELLOW");
    let explanation = live(&home, "ann", "write", &id);
    assert_eq!(explanation["code"], "threat_level");
    let changes = explanation["changes"].as_array().unwrap();
    assert!(
        changes[0].as_str().unwrap().contains("once [the employee has a running session and"),
        "{changes:?}"
    );
    assert_eq!(
        changes[1],
        "changes-need-green no longer applies once the threat level (now YELLOW) is GREEN."
    );
}

#[test]
fn approvals_shadows_failing_policies_and_broken_files_are_each_explained() {
    let home = TestHome::new().with_employee("ann");
    let embedded = home.embed();
    let id = home.stdio("ann").new_workspace();
    let explain = |site: &str| {
        home.write("policies/site.cedar", site);
        let (workspace, path) = (Some(id.clone()), Some("drafts/a.md".to_owned()));
        let question = Question::Live { agent: "ann".into(), action: "write".into(), workspace, path };
        let viewer = Operator::dashboard("vic", Role::Viewer);
        let told = embedded.gateway.oversight.explain(&viewer, &question, Language::English).unwrap();
        [vec![told.summary], told.changes, told.notes].concat().join("\n")
    };
    let forbid = |condition: &str| {
        format!(r#"@id("it") forbid (principal, action, resource) when {{ {condition} }};"#)
    };
    for (site, expected) in [
        (forbid("!context.approved"), "it no longer applies once a person has approved it."),
        (forbid("!context.approved"), "An Admin's approval alone would allow it."),
        (forbid("true"), "it applies whatever the facts are"),
        (forbid("context.weekday + 9223372036854775807 < 0"), "it fails to evaluate"),
        (format!("@shadow {NO_DRAFTS}"), "The shadow policy no-drafts matches too"),
        ("forbid (".to_owned(), "have to load again: policies/site.cedar:1"),
    ] {
        let told = explain(&site);
        assert!(told.contains(expected), "no {expected:?} in {told}");
    }
}

#[test]
fn a_question_that_cannot_be_answered_says_why() {
    let home = TestHome::new().with_employee("ann");
    for (arguments, expected) in [
        ("7-abcdef", "has no row 7-abcdef"),
        ("--agent ann", "None of the latest decisions"),
        ("--agent nobody --action list", "no employee named nobody"),
        ("--agent ann --action fly", "Only these actions can be tried out: start,"),
        ("--agent ann --action list", "takes the id of a workspace"),
    ] {
        let arguments: Vec<&str> = ["policy", "explain"].into_iter().chain(arguments.split(' ')).collect();
        home.cli(&arguments).exits(1).says(expected);
    }
    finish(home.command(&["policy", "explain"]).env("CEDARCHEST_AGENT_ID", "ann"), "")
        .exits(1)
        .says("identity");
}
