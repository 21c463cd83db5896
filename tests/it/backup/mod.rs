//! `backup` and `restore`, through the binary.

mod archives;
mod tokens;

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

use cedarchest::internals::sha256_hex;
use serde_json::{Value, json};

use crate::doctor::{tree, used_home};
use crate::support::{Finished, TestHome, finish, unfence, wait_until};

fn archive_of(home: &TestHome) -> PathBuf {
    home.beside("backups").join("home 備份.tar.gz")
}

fn back_up(home: &TestHome, more: &[&str]) -> Finished {
    home.cli(&[&["backup", archive_of(home).to_str().unwrap()], more].concat())
}

fn restore(home: &TestHome, archive: &Path) -> Finished {
    home.cli(&["restore", archive.to_str().unwrap()])
}

fn restored(from: &TestHome) -> TestHome {
    let home = TestHome::empty();
    restore(&home, &archive_of(from)).exits(0);
    home
}

fn events(home: &TestHome) -> Vec<Value> {
    home.rows("security_audit.jsonl").iter().map(|row| row["event_type"].clone()).collect()
}

/// Revision `n` writes one of seven files.
fn note(revision: i64) -> (String, String) {
    (format!("筆記/{}.md", revision % 7), format!("revision {revision}\r\n").repeat(200))
}

#[test]
fn a_backup_under_write_load_restores_every_revision_acknowledged_before_it_began() {
    let names = ["ann", "bob", "cy"];
    let home =
        names.iter().fold(TestHome::new().with_workspaces("min_free_bytes = 0"), |h, n| h.with_employee(n));
    let server = home.serve();
    let (stop, acknowledged) = (AtomicBool::new(false), names.map(|_| AtomicI64::new(0)));
    let before = std::thread::scope(|scope| {
        for (name, acknowledged) in names.iter().zip(&acknowledged) {
            let (home, url, stop) = (&home, &server.url, &stop);
            scope.spawn(move || {
                let mut client = home.http(url, name);
                let id = client.new_workspace();
                for revision in (1..5000).take_while(|_| !stop.load(SeqCst)) {
                    let (path, content) = note(revision);
                    client.ok(
                        "computer_workspace_write",
                        json!({ "workspace_id": id, "path": path, "content": content }),
                    );
                    acknowledged.store(revision, SeqCst);
                }
            });
        }
        wait_until("some writes", || acknowledged.iter().all(|revision| revision.load(SeqCst) >= 15));
        let before = acknowledged.each_ref().map(|revision| revision.load(SeqCst));
        let run = back_up(&home, &[]);
        stop.store(true, SeqCst);
        run.exits(0).says("3 workspaces");
        before
    });

    let copy = restored(&home);
    assert_eq!(copy.cli(&["doctor", "--json"]).exits(0).json()["status"], "pass");
    let server = copy.serve();
    for (name, before) in names.into_iter().zip(before) {
        let mut client = home.http(&server.url, name);
        let listed = client.ok("computer_workspace_list", json!({}))["workspaces"][0].take();
        let (id, last) = (&listed["workspace_id"], listed["data_revision"].as_i64().unwrap());
        assert!(last >= before, "{last} < {before}");
        // The files, the ledger and the revision are those of one moment.
        let mut expected: Vec<_> = (last - 6..=last).map(note).collect();
        expected.sort();
        for ((path, content), file) in expected.iter().zip(listed["files"].as_array().unwrap()) {
            assert_eq!((&file["path"], &file["sha256"]), (&json!(path), &json!(sha256_hex(content))));
            assert_eq!(
                &copy.read(&format!("computer_workspaces/{}/data/{path}", id.as_str().unwrap())),
                content
            );
        }
        for revision in 1..=before {
            let (path, content) = note(revision);
            let read = client.ok(
                "computer_workspace_read",
                json!({ "workspace_id": id, "path": path, "revision": revision }),
            );
            assert_eq!(unfence(&read["content"]), content);
        }
        client.ok("computer_session_start", json!({ "workspace": id }));
        let written =
            client.ok("computer_workspace_write", json!({ "workspace_id": id, "path": "b", "content": "" }));
        assert_eq!(written["data_revision"], last + 1);
    }
    copy.cli(&["audit", "verify"]).exits(0);
}

#[test]
fn settings_come_back_private_and_both_acts_are_audited() {
    let (home, id) = used_home();
    let long = format!("computer_workspaces/{id}/data/{0}/{0}/{0}.md", "長".repeat(40));
    home.write(&long, "deep");
    let policy = home.beside("dotfiles").join("site.cedar");
    fs::write(&policy, "// kept elsewhere\n").unwrap();
    home.write("policies/.keep", "");
    symlink(&policy, home.path().join("policies/site.cedar")).unwrap();
    fs::create_dir_all(home.path().join("agents/_trash/bob_20200101000000")).unwrap();
    back_up(&home, &[]).exits(0);
    assert_eq!(fs::metadata(archive_of(&home)).unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(home.beside("backups")).unwrap().count(), 1);

    let copy = restored(&home);
    for file in ["config.toml", "agents/ann/agent.toml", "policies/site.cedar", &long] {
        assert_eq!(copy.read(file), home.read(file));
    }
    assert!(copy.path().join("agents/_trash/bob_20200101000000").is_dir());
    assert!(
        tree(copy.path()).iter().all(|(path, (mode, _))| *mode == if path.is_dir() { 0o700 } else { 0o600 })
    );
    assert_eq!(events(&home).last().unwrap(), "home_backed_up");
    assert_eq!(events(&copy).last().unwrap(), "home_restored");
    let actions: Vec<_> =
        copy.rows("decisions.jsonl").iter().map(|row| row["requests"][0]["action"].clone()).collect();
    assert_eq!(actions[actions.len() - 2..], ["back_up", "restore_home"]);
}

#[test]
fn a_home_without_workspaces_gets_no_registry_from_a_backup() {
    let home = TestHome::new().with_employee("ann");
    assert_eq!(back_up(&home, &["--json"]).exits(0).json()["workspaces"], 0);
    let copy = restored(&home);
    assert!([&home, &copy].iter().all(|it| !it.path().join("computer_workspaces.db").exists()));
    assert_eq!(copy.read("config.toml"), home.read("config.toml"));
}

#[test]
fn links_special_files_and_approvals_stay_behind() {
    let (home, id) = used_home();
    let (outside, data) =
        (home.beside("outside").join("x"), home.path().join(format!("computer_workspaces/{id}/data")));
    fs::write(&outside, "not ours").unwrap();
    symlink(&outside, data.join("link.md")).unwrap();
    symlink(&outside, home.path().join("agents/ann/link")).unwrap();
    nix::unistd::mkfifo(&data.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    home.write("approvals.db", "");
    let report = back_up(&home, &["--json"]).exits(0).json();
    assert_eq!(
        (&report["unprocessable_items"], &report["skipped"]),
        (&json!(2), &json!(["agents/ann/link"]))
    );
    let copy = restored(&home);
    assert!(tree(copy.path()).values().all(|(_, content)| content != b"not ours"));
    assert!(!copy.path().join("approvals.db").exists());
}

#[test]
fn a_workspace_that_cannot_be_read_is_named_and_the_rest_is_kept() {
    let (home, id) = used_home();
    fs::remove_dir_all(home.path().join(format!("computer_workspaces/{id}/data"))).unwrap();
    back_up(&home, &[]).exits(1).says("INCOMPLETE").says(&id);
    assert_eq!(restored(&home).read("agents/ann/agent.toml"), home.read("agents/ann/agent.toml"));
}

#[test]
fn neither_command_overwrites_anything_unasked() {
    let (home, _) = used_home();
    fs::write(archive_of(&home), "yesterday").unwrap();
    back_up(&home, &[]).exits(1).says("--overwrite");
    assert_eq!(fs::read(archive_of(&home)).unwrap(), b"yesterday");
    back_up(&home, &["--overwrite"]).exits(0);
    home.cli(&["backup", home.path().join("agents/b.tar.gz").to_str().unwrap()])
        .exits(1)
        .says("inside the home");

    let occupied = TestHome::empty();
    occupied.write("thesis.txt", "mine");
    let before = tree(occupied.path());
    restore(&occupied, &archive_of(&home)).exits(1).says("not empty");
    assert!(tree(occupied.path()) == before);
    restore(&home, &archive_of(&home)).exits(1).says("not empty");
    assert_eq!(events(&home).last().unwrap(), "request_refused");
}

#[test]
fn an_agents_process_can_neither_back_up_nor_restore() {
    let (home, empty) = (TestHome::new(), TestHome::empty());
    let archive = archive_of(&home);
    let as_agent = |home: &TestHome, verb| {
        finish(home.command(&[verb, archive.to_str().unwrap()]).env("CEDARCHEST_AGENT_ID", "ann"), "")
    };
    as_agent(&home, "backup").exits(1).says("agent's identity");
    assert!(!archive.exists());
    assert_eq!(events(&home), ["request_refused"]);
    back_up(&home, &[]).exits(0);
    as_agent(&empty, "restore").exits(1).says("agent's identity");
    assert!(!empty.path().exists());
}
