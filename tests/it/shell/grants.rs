//! Paths and hosts that a person grants to the shell, from the call to the card and to the sandbox.

use std::fs;
use std::os::unix::fs::symlink;

use cedarchest::internals::{CardView, Code, Language, Refusal, Ruling, Scope, card_views};
use serde_json::{Value, json};

use super::rig::{Rig, Shell, admin, holds, stop};
use crate::support::{Client, wait_for, wait_until};

fn asking(command: &str, what: &str, names: impl serde::Serialize) -> Value {
    json!({"command": command, what: [names], "justification": "the task needs it"})
}

fn rig() -> Rig {
    let rig = Rig::new();
    rig.add_admin();
    rig
}

fn cards(rig: &Rig) -> Vec<CardView> {
    card_views(&rig.dashboard(), &admin(), Language::English).unwrap()
}

fn pending(rig: &Rig) -> CardView {
    wait_for("a card", || cards(rig).into_iter().find(|card| !card.scopes.is_empty()))
}

fn approve(rig: &Rig, scope: Scope) -> Result<Option<String>, Refusal> {
    let ruling = Ruling { scope, note: Some("Go ahead.".to_owned()), ..true.into() };
    rig.dashboard().gate.decide(&admin(), &pending(rig).id, ruling)
}

/// Makes a call that has to succeed on a yes, and gives the grant's id.
#[track_caller]
fn granted(rig: &Rig, ann: &mut Client, arguments: Value, scope: Scope) -> Option<String> {
    let call = ann.begin("bash", arguments);
    let grant = approve(rig, scope).unwrap();
    let result = ann.answer(call).value;
    assert_eq!(
        (&result["exit_code"], &result["approval_note"]),
        (&json!(0), &json!("Go ahead.")),
        "{result}"
    );
    grant
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_path_is_given_for_once_or_until_it_is_revoked() {
    let rig = rig();
    let data = rig.file("data/a.txt", "figures").with_file_name("");
    let (mut server, mut ann) = rig.start();
    let (read, write) = ("cat ../data/a.txt", "touch ../data/b.txt");
    granted(&rig, &mut ann, asking(read, "read_paths", &data), Scope::Once);
    ann.fails(read);

    let grant = granted(&rig, &mut ann, asking(read, "read_paths", &data), Scope::Always).unwrap();
    assert_eq!(ann.succeeds(read), "figures");
    ann.fails(write);
    server.restart();
    let mut ann = rig.connect(&[]);
    assert_eq!(ann.ok("bash", asking(read, "read_paths", &data))["stdout"], "figures");
    ann.ok("read", json!({"file_path": data.join("a.txt")}));
    assert_eq!(cards(&rig).len(), 2);

    let job = ann.job("sleep 600");
    rig.dashboard().gate.revoke_grant(&admin(), &grant).unwrap();
    ann.fails(read);
    wait_until("the job to be stopped", || ann.ok("job_output", job.clone())["status"] != "running");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_host_is_granted_to_one_session() {
    let rig = rig();
    let ((_server, mut ann), site) = (rig.start(), crate::browser::site::Site::serve(&[("/", "hello")]));
    let fetch = format!("curl -fsS {}", site.url("/"));
    ann.fails(&fetch);
    granted(&rig, &mut ann, asking(&fetch, "hosts", site.endpoint()), Scope::Session);
    ann.succeeds(&fetch);
    rig.connect(&[]).fails(&fetch);

    let (dashboard, session) = (rig.dashboard(), ann.ok("permission", json!({}))["session_id"].take());
    assert_eq!(dashboard.gate.grants(&admin()).unwrap().grants.len(), 1);
    stop(&dashboard, session.as_str().unwrap());
    assert_eq!(dashboard.gate.grants(&admin()).unwrap().grants.len(), 0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_new_grant_takes_nothing_over_from_an_earlier_one() {
    let rig = rig();
    let [one, two] = ["one/a", "two/a"].map(|name| rig.file(name, ""));
    let (_server, mut ann) = rig.start();
    granted(&rig, &mut ann, asking("true", "read_paths", &one), Scope::Session);
    granted(&rig, &mut ann, asking("true", "read_paths", &two), Scope::Always);
    let mut later = rig.connect(&[]);
    later.succeeds("cat ../two/a");
    later.fails("cat ../one/a");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_yes_does_not_follow_a_link_that_is_turned_during_the_wait() {
    let rig = rig();
    let [shown, other] = ["shown/a", "other/a"].map(|name| rig.file(name, name).parent().unwrap().to_owned());
    let link = rig.outside.join("link");
    symlink(&shown, &link).unwrap();
    let (_server, mut ann) = rig.start();
    let call = ann.begin("bash", asking("cp ../other/a leaked", "read_paths", &link));
    let shows = |path: &std::path::Path| pending(&rig).fields.iter().any(|field| *path == *field.value);
    assert!(shows(&shown));
    fs::remove_file(&link).unwrap();
    symlink(&other, &link).unwrap();
    approve(&rig, Scope::Once).unwrap();
    assert!(shows(&other));
    rig.answer_card(false);
    assert_eq!(ann.answer(call).code(), "approval_rejected");
    assert!(!rig.root.join("leaked").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn protected_files_and_writes_under_read_only_are_for_once_and_the_home_is_for_never() {
    let rig = rig();
    let data = rig.file("data/a", "").parent().unwrap().to_owned();
    let (_server, mut ann) = rig.start();
    let once_only = |ann: &mut Client, arguments: Value| {
        let call = ann.begin("bash", arguments);
        assert_eq!(approve(&rig, Scope::Day).unwrap_err().code, Code::Forbidden);
        approve(&rig, Scope::Once).unwrap();
        assert_eq!(ann.answer(call).value["exit_code"], 0);
    };
    once_only(&mut ann, asking("echo true > .envrc", "write_paths", ".envrc"));
    ann.fails("echo false > .envrc");
    let home = ann.refused("bash", asking("true", "read_paths", rig.home.path()), "sandbox_denied");
    assert!(holds(&home["policies"][0], "hidden-paths"), "{home}");

    granted(&rig, &mut ann, asking("touch ../data/b", "write_paths", &data), Scope::Always);
    ann.ok("permission", json!({"preset": "read-only"}));
    ann.fails("touch ../data/c");
    once_only(&mut ann, asking("touch ../data/c", "write_paths", &data));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_granted_path_that_is_hidden_or_becomes_a_link_gives_nothing_and_stops_nothing() {
    let rig = rig();
    let [one, two, other] =
        ["one/a", "two/a", "other/a"].map(|name| rig.file(name, "").parent().unwrap().to_owned());
    let (_server, mut ann) = rig.start();
    for folder in [&one, &two] {
        granted(&rig, &mut ann, asking("true", "read_paths", folder), Scope::Always);
    }
    rig.configure(&format!("hide = {}", json!([one])));
    fs::remove_dir_all(&two).unwrap();
    symlink(&other, &two).unwrap();
    ann.succeeds("true");
    for name in ["one", "two", "other"] {
        ann.fails(&format!("cat ../{name}/a"));
    }
}
