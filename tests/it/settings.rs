//! Settings files that are saved under a running gateway.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Client, TestHome, count, rounds, wait_for};

const SIGNED: &str = r#"@id("signed") forbid (principal, action == Action::"write", resource) when { context.path like "signed/*" };"#;

/// The ways in which `cp`, editors and `git checkout` put the same text back.
const SAVINGS: [fn(&Path, &str); 4] = [
    |file, text| fs::write(file, text).unwrap(),
    |file, text| {
        let mut file = File::create(file).unwrap();
        text.split_inclusive(['\n', ')']).for_each(|part| file.write_all(part.as_bytes()).unwrap());
    },
    |file, text| {
        drop(File::create(file).unwrap());
        fs::write(file, text).unwrap();
    },
    |file, text| {
        fs::rename(file, file.with_extension("old")).unwrap();
        fs::write(file, text).unwrap();
    },
];

/// Runs `work` while the file is saved over and over, in every way.
fn while_saving(home: &TestHome, name: &str, work: impl FnOnce()) {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::SeqCst);
        }
    }
    let (file, text, done) = (home.path().join(name), home.read(name), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for save in SAVINGS.iter().cycle().take_while(|_| !done.load(Ordering::SeqCst)) {
                save(&file, &text);
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let _stop = Stop(&done);
        work();
    });
}

fn write(client: &mut Client, id: &str, path: &str) -> String {
    let answer =
        client.call("computer_workspace_write", json!({"workspace_id": id, "path": path, "content": "x"}));
    if answer.is_error { answer.code() } else { "ok" }.to_owned()
}

fn changes(home: &TestHome) -> Vec<String> {
    let rows =
        home.rows("security_audit.jsonl").into_iter().filter(|row| row["event_type"] == "settings_changed");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let told =
        rows.map(|row| format!("{} {}", text(&row["details"]["change"]), text(&row["details"]["file"])));
    // A client's first connection makes its token, which is noticed at no fixed time.
    told.filter(|change| !change.ends_with("/token")).collect()
}

#[test]
fn saving_the_same_text_opens_nothing_ends_nothing_and_is_no_change() {
    let home =
        TestHome::new().with_workspaces("[permission]\ndefault_preset = \"read-only\"").with_employee("ann");
    let root = home.beside("project");
    home.cli(&["agent", "add", "bob", "--shell", root.to_str().unwrap()]).exits(0);
    home.edit(
        "agents/ann/agent.toml",
        "computer_use = true",
        "computer_use = true\ndenied_tools = [\"computer_workspace_list\"]",
    );
    home.write("policies/signed.cedar", SIGNED);
    home.write("threat_level", "GREEN\n");
    let server = home.serve();
    let (mut ann, bob) = (home.stdio("ann"), home.token("bob"));
    let (id, each) = (ann.new_workspace(), rounds(60, 1000));
    for file in ["policies/signed.cedar", "config.toml", "agents/ann/agent.toml", "threat_level"] {
        while_saving(&home, file, || {
            for round in 0..each {
                assert_eq!(write(&mut ann, &id, "signed/a.md"), "policy_denied", "{file}");
                ann.refused("computer_workspace_list", json!({}), "tool_denied");
                if round % 4 == 0 {
                    assert_eq!(write(&mut ann, &id, "b.md"), "ok", "{file}");
                    let mut fresh = Client::http(&server.url, &bob).initialized();
                    assert_eq!(fresh.ok("permission", json!({}))["preset"], "read-only", "{file}");
                }
            }
        });
    }
    assert_eq!(changes(&home), [""; 0]);
    count(format_args!("{each} rounds of calls while each of 4 files was being saved"));
}

#[test]
fn a_file_that_stays_open_refuses_calls_ends_nothing_and_applies_once_it_is_closed() {
    let home = TestHome::new().with_employee("ann").with_employee("bob");
    home.write("policies/signed.cedar", SIGNED);
    let embedded = home.embed();
    let (mut ann, mut bob) = (home.stdio("ann"), home.stdio("bob"));
    let (id, other) = (ann.new_workspace(), bob.new_workspace());
    let new_rule = SIGNED.replace("signed", "final");
    let texts =
        ["config.toml", "agents/ann/agent.toml", "policies/signed.cedar"].map(|name| (name, home.read(name)));
    for (name, text) in texts.into_iter().chain([("policies/final.cedar", new_rule)]) {
        let mut file = File::create(home.path().join(name)).unwrap();
        file.write_all(&text.as_bytes()[..15]).unwrap();
        let call = json!({"workspace_id": id, "path": "signed/a.md", "content": "x"});
        let refusal = ann.refused("computer_workspace_write", call, "busy");
        assert!(refusal["message"].as_str().unwrap().contains(name), "{refusal}");
        assert_eq!(write(&mut bob, &other, "a.md"), if name.contains("ann") { "ok" } else { "busy" });
        embedded.block_on(embedded.gateway.computers.tend_sessions());
        file.write_all(&text.as_bytes()[15..]).unwrap();
        drop(file);
        // A child that another test is starting holds the file until it has run its program.
        wait_for("the file to be closed", || (write(&mut ann, &id, "a.md") != "busy").then_some(()));
        assert_eq!(write(&mut ann, &id, "a.md"), "ok", "{name}");
    }
    assert_eq!(write(&mut ann, &id, "final/a.md"), "policy_denied");
}

#[test]
fn a_finished_change_applies_to_the_very_next_call_however_it_was_saved() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/signed.cedar", "// none yet");
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let (id, file) = (ann.new_workspace(), home.path().join("policies/signed.cedar"));
    for save in SAVINGS {
        for (text, code) in [(SIGNED, "policy_denied"), ("// none", "ok")] {
            save(&file, text);
            assert_eq!(write(&mut ann, &id, "signed/a.md"), code);
        }
    }
    for lift in [|file: &Path| fs::write(file, "").unwrap(), |file: &Path| fs::remove_file(file).unwrap()] {
        fs::write(&file, SIGNED).unwrap();
        assert_eq!(write(&mut ann, &id, "signed/a.md"), "policy_denied");
        lift(&file);
        assert_eq!(write(&mut ann, &id, "signed/a.md"), "ok");
    }
}

#[test]
fn each_change_that_is_loaded_gets_a_row_also_if_no_gateway_ran() {
    let home = TestHome::new().with_employee("ann").with_employee("bob");
    let mut server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    home.write("policies/signed.cedar", SIGNED);
    write(&mut ann, &id, "a.md");
    assert_eq!(changes(&home), ["added policies/signed.cedar"]);
    let rows = home.rows("security_audit.jsonl");
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(SIGNED));
    assert!(rows.iter().any(|row| row["details"]["sha256"] == digest), "{rows:?}");

    // No call meets these.
    let last_is = |change: &str| wait_for(change, || changes(&home).pop().filter(|last| last == change));
    home.edit("agents/bob/agent.toml", "workspace = true", "workspace = false");
    last_is("changed agents/bob/agent.toml");
    fs::remove_file(home.path().join("policies/signed.cedar")).unwrap();
    last_is("removed policies/signed.cedar");
    fs::remove_dir_all(home.path().join("agents/bob")).unwrap();
    last_is("removed agents/bob/agent.toml");

    drop(ann);
    server.terminate();
    home.edit("config.toml", "enabled = true", "enabled = false");
    fs::remove_dir_all(home.path().join("agents/ann")).unwrap();
    server.restart();
    assert_eq!(changes(&home)[4..], ["removed agents/ann/agent.toml", "changed config.toml"]);
}

#[test]
fn a_restraint_or_a_token_that_is_changed_by_hand_gets_a_row() {
    let home = TestHome::new().with_employee("ann");
    home.token("ann");
    home.write("agents/ann/state/suspended.json", "{}");
    let _server = home.serve();
    let files = ["agents/ann/state/suspended.json", "agents/ann/state/token"];
    files.iter().for_each(|file| fs::remove_file(home.path().join(file)).unwrap());
    for file in files {
        let tells = |row: &Value| row["details"]["file"] == file && row["details"]["change"] == "removed";
        wait_for(file, || home.rows("security_audit.jsonl").into_iter().find(tells));
    }
}
