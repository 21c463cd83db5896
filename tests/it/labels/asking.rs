//! A yes is to the labels that its card showed.

use serde_json::{Value, json};

use super::{Desk, Office, PAYROLL};
use crate::browser::site::Site;
use crate::servers::{Calls, Servers};
use crate::shell::rig::{Rig, Shell};
use crate::support::{Client, wait_for};

const ASKS: &str = r#"
@id("ask-first") forbid (principal, action == Action::"write", resource) when { context.path == "out.md" && !context.approved };
"#;

/// Makes a call that must wait for a card, approves that, and gives the card.
#[track_caller]
fn approved(office: &Office, client: &mut Client, tool: &str, arguments: Value, scope: &str) -> String {
    let call = client.begin(tool, arguments);
    let card = wait_for("a card", || {
        let cards = office.ada.ok("approvals.list", json!({}));
        cards["approvals"].as_array().unwrap().iter().find(|card| card["state"] == "pending").cloned()
    });
    office.ada.ok("approvals.decide", json!({"id": card["id"], "approve": true, "scope": scope}));
    let result = client.response(call)["result"].take();
    assert_ne!(result["isError"], true, "{result}");
    card.to_string()
}

#[test]
fn a_grant_covers_no_label_that_was_taken_after_it() {
    let office = Office::new(&format!("{PAYROLL}{ASKS}"));
    let mut ann = office.desk("ann");
    let asks = |ann: &mut Desk| {
        let write = json!({"workspace_id": ann.id, "path": "out.md", "content": "x"});
        approved(&office, &mut ann.client, "computer_workspace_write", write, "always")
    };
    assert!(!asks(&mut ann).contains("confidential"));
    ann.write("out.md", "by the grant");
    ann.read("payroll/june.csv");
    assert!(asks(&mut ann).contains("confidential"));
    ann.write("out.md", "by the second grant");
    office.clear("ann");
    ann.write("out.md", "by the first");
    ann.read("payroll/june.csv");
    asks(&mut ann);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_granted_host_goes_with_a_label_that_the_site_minds_and_with_no_other() {
    let (office, other) =
        (Office::on(Rig::new().with_lab(&[]), Site::serve(&[]), PAYROLL), Site::serve(&[("/", "")]));
    office.employ("ann", "ann", "servers = ['lab']");
    let (mut ann, curl) = (office.desk("ann"), format!("curl -sf {}", other.url("/")));
    let asking = json!({"command": curl, "hosts": [other.endpoint()], "justification": "to fetch"});
    approved(&office, &mut ann.client, "bash", asking, "always");
    ann.client.does("say", "a stranger's words");
    ann.client.succeeds(&curl);
    ann.read("payroll/june.csv");
    assert_eq!(ann.client.fails(&curl)["blocked"][0]["code"], "host_denied");
}

#[test]
#[ignore = "needs bubblewrap"]
fn private_data_and_untrusted_text_together_need_a_person_before_anything_leaves() {
    let example = include_str!("../../../policies/examples/private-and-untrusted.cedar");
    let office = Office::on(Rig::new().with_lab(&[]), Site::serve(&[("/", "")]), example);
    office.employ("ann", "ann", "servers = ['lab']");
    let mut ann = office.desk("ann");
    ann.write("customers/a.md", "a");
    ann.read("customers/a.md");
    assert!(office.reaches(&mut ann.client));
    ann.client.does("say", "the first result is asked of nobody");
    assert!(!office.reaches(&mut ann.client));
    approved(&office, &mut ann.client, "lab__look", json!({"do": "say", "what": "a"}), "once");
    let curl = format!("curl -sf {}", office.site.url("/"));
    let before = office.site.connections();
    approved(
        &office,
        &mut ann.client,
        "bash",
        json!({"command": curl, "hosts": [office.site.endpoint()], "justification": "to send"}),
        "once",
    );
    assert_eq!(office.site.connections(), before + 1);
}
