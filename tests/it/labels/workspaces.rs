//! Every way of seeing a workspace's file marks, and a file keeps its labels wherever it goes.

use serde_json::json;

use super::{CONFIDENTIAL, NONE, Office, PAYROLL};
use crate::dashboard::Visitor;
use crate::support::{TestHome, http_agent};

#[test]
fn every_way_of_seeing_marks_whether_a_policy_or_the_file_gives_the_label() {
    let office = Office::new(PAYROLL);
    let mut ann = office.desk("ann");
    ann.read("payroll/june.csv");
    ann.write("notes/copy.md", "ann,5100\n");
    for (path, moved) in [("payroll/june.csv", "payroll/moved.csv"), ("notes/copy.md", "notes/moved.md")] {
        let ways = [
            ("read", json!({"path": path})),
            ("search", json!({"query": "5100", "prefix": path})),
            ("history", json!({"path": path})),
            ("history", json!({})),
            ("move", json!({"from": path, "to": moved})),
            ("edit", json!({"path": moved, "old_string": "ann", "new_string": "Ann"})),
        ];
        for (tool, arguments) in ways {
            office.clear("ann");
            ann.does("list", json!({}));
            ann.read("notes/plan.md");
            assert_eq!(office.labels("ann"), NONE);
            ann.does(tool, arguments);
            assert_eq!(office.labels("ann"), CONFIDENTIAL, "{tool} of {path}");
        }
        office.clear("ann");
        let get = http_agent().get(format!("{}/files/{}/{moved}", office.server.url, ann.id));
        get.header("authorization", format!("Bearer {}", office.rig.home.token("ann"))).call().unwrap();
        assert_eq!(office.labels("ann"), CONFIDENTIAL, "GET of {moved}");
    }
    assert_eq!(office.labels("bob"), NONE);
}

#[test]
fn a_search_marks_only_for_what_it_returns_and_tells_nothing_of_the_rest() {
    let office = Office::new(PAYROLL);
    let mut ann = office.desk("ann");
    ann.does("search", json!({"query": "plans"}));
    ann.does("search", json!({"query": "nothing"}));
    let [matching, missing] = ["plans|5100", "plans|9999"]
        .map(|query| ann.does("search", json!({"query": query, "regex": true, "limit": 1})));
    assert_eq!(office.labels("ann"), NONE);
    assert!(["matches", "truncated", "next_cursor", "notice"].iter().all(|it| matching[it] == missing[it]));
    let rest =
        ann.does("search", json!({"query": "plans|5100", "regex": true, "cursor": matching["next_cursor"]}));
    assert_eq!(rest["matches"], json!([{"path": "payroll/june.csv", "line": 1}]));
    let given = office.row("ann")["labels_given"]["confidential"].take();
    assert_eq!(
        [&given["tool"], &given["target"], &given["policy"]],
        ["computer_workspace_search", "payroll/june.csv", "payroll-is-confidential"]
    );
}

#[test]
fn a_label_policy_allows_nothing_and_marks_for_no_refused_call() {
    let office = Office::new(&format!(
        r#"{PAYROLL} @id("no-payroll") forbid (principal, action == Action::"read", resource) when {{ context.path like "payroll/*" }};
        @id("trial") @shadow @label("tried") permit (principal, action, resource);"#
    ));
    let mut ann = office.desk("ann");
    ann.client.refused(
        "computer_workspace_read",
        json!({"workspace_id": ann.id, "path": "payroll/june.csv"}),
        "policy_denied",
    );
    ann.does("search", json!({"query": "ann"}));
    ann.does("history", json!({}));
    assert_eq!(office.labels("ann"), NONE);
}

#[test]
fn a_file_has_its_labels_by_revision_through_restore_handover_and_backup() {
    let mut office = Office::new(PAYROLL);
    let mut ann = office.desk("ann");
    ann.read("payroll/june.csv");
    let labelled = ann.write("notes/plan.md", "5100");
    office.clear("ann");
    let clean = ann.write("notes/plan.md", "nothing");
    ann.does("read", json!({"path": "notes/plan.md", "revision": labelled - 1}));
    assert_eq!((ann.labels_of("notes/plan.md").len(), office.labels("ann").len()), (0, 0));
    ann.does("restore", json!({"revision": labelled}));
    assert_eq!(
        (ann.labels_of("notes/plan.md"), office.labels("ann").len()),
        (vec!["confidential".to_owned()], 0)
    );
    ann.does("restore", json!({"revision": clean, "path": "notes/plan.md"}));
    assert_eq!(ann.labels_of("notes/plan.md"), NONE);
    office.ada.ok("computer_workspaces.restore", json!({"workspace_id": ann.id, "revision": labelled}));
    office
        .rig
        .home
        .write(&format!("computer_workspaces/{}/data/notes/plan.md", ann.id), "5100, says a person");
    assert_eq!(ann.labels_of("notes/plan.md"), CONFIDENTIAL);
    assert!(
        office
            .ada
            .page(&format!("/workspaces/{}", ann.id))
            .contains("Written by ann with computer_workspace_write")
    );

    ann.client.ok("computer_session_stop", json!({}));
    office.ada.ok("computer_workspaces.reassign", json!({"workspace_id": ann.id, "owner": "bob"}));
    let note = json!({"workspace_id": ann.id, "path": "notes/plan.md"});
    office.client("bob").ok("computer_workspace_read", note.clone());
    office.share(&ann.id, "cy");
    office.crash();
    assert_eq!(office.labels("bob"), CONFIDENTIAL);

    let (archive, restored) =
        (office.rig.outside.join("home.tar.gz").display().to_string(), TestHome::empty());
    office.rig.home.cli(&["backup", &archive]).exits(0);
    restored.cli(&["restore", &archive]).exits(0);
    let server = restored.serve();
    restored.stdio("cy").ok("computer_workspace_read", note);
    let rows = Visitor::login(&server.url, "ada").ok("employees.list", json!({}));
    let labels: Vec<_> =
        rows["employees"].as_array().unwrap().iter().map(|row| row["labels"].clone()).collect();
    assert_eq!(json!(labels), json!([[], CONFIDENTIAL, CONFIDENTIAL]));
}

#[test]
fn a_move_is_decided_with_the_label_that_it_takes() {
    let rule = r#"@id("not-public") forbid (principal, action == Action::"write", resource)
                  when { principal.labels.contains("confidential") && context.path like "public/*" };"#;
    let office = Office::new(&format!("{PAYROLL}{rule}"));
    let mut ann = office.desk("ann");
    let moved = json!({"workspace_id": ann.id, "from": "payroll/june.csv", "to": "public/june.csv"});
    assert_eq!(
        ann.client.refused("computer_workspace_move", moved, "policy_denied")["policies"],
        json!(["not-public"])
    );
    assert_eq!(office.labels("ann"), NONE);
    ann.does("move", json!({"from": "payroll/june.csv", "to": "notes/june.csv"}));
    assert_eq!(ann.labels_of("notes/june.csv"), CONFIDENTIAL);
}

#[test]
fn finances_files_are_not_written_where_another_team_reads() {
    let office = Office::new(include_str!("../../../policies/examples/finance-stays-in-finance.cedar"));
    office.rig.home.write("teams/finance.toml", "");
    ["ann", "bob"].iter().for_each(|name| office.employ(name, name, "teams = ['finance']"));
    let mut ann = office.desk("ann");
    ann.write("ledger/q1.csv", "1");
    ann.read("ledger/q1.csv");
    office.share(&ann.id, "bob");
    office.ada.ok(
        "computer_workspaces.share",
        json!({"workspace_id": ann.id, "team": "finance", "access": "read"}),
    );
    ann.write("notes/a.md", "1");
    office.share(&ann.id, "cy");
    ann.client.refused(
        "computer_workspace_write",
        json!({"workspace_id": ann.id, "path": "b.md", "content": "1"}),
        "policy_denied",
    );
}

#[test]
fn labels_that_cannot_be_read_or_stored_hand_nothing_over() {
    let mut office = Office::new(PAYROLL);
    let id = office.desk("ann").id;
    office.server.kill();
    office.rig.home.write("labels.db", "not a database, but long enough to be taken for a damaged one");
    office.server.restart();
    let refusal = office
        .client("ann")
        .call("computer_workspace_read", json!({"workspace_id": id, "path": "payroll/june.csv"}));
    assert!(refusal.is_error && !refusal.result.to_string().contains("5100"), "{}", refusal.result);
    office.rig.home.cli(&["doctor"]).exits(1).says("labels.db cannot be read");
}

/// Whether the key is found in the result tells whether `old_string` matched.
#[test]
fn a_refused_edit_gives_the_labels_of_its_read() {
    let no_keys = include_str!("../../../policies/examples/no-private-keys.cedar");
    let office = Office::new(&format!("{PAYROLL}{no_keys}"));
    let mut ann = office.desk("ann");
    let key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----";
    let edit = json!({"workspace_id": ann.id, "path": "payroll/june.csv", "old_string": "5", "new_string": key, "replace_all": true});
    ann.client.refused("computer_workspace_edit", edit, "policy_denied");
    assert_eq!(office.labels("ann"), CONFIDENTIAL);
}
