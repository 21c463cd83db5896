//! The real binary against a full disk and a damaged registry, and the order of its system calls.

use std::fs;
use std::process::{Command, Stdio};

use cedarchest::internals::sha256_hex;
use serde_json::json;

use super::{Desk, START, column, tool, with_id};
use crate::support::{Server, TestHome, wait_until};

fn text(revision: i64) -> String {
    format!("{revision:08}\n").repeat(2000)
}

#[test]
fn a_damaged_or_missing_registry_is_reported_and_never_replaced() {
    let mut desk = Desk::new();
    desk.write("a.md", "kept");
    desk.server.kill();
    let registry = desk.home.path().join("computer_workspaces.db");
    rusqlite::Connection::open(&registry).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let whole = fs::read(&registry).unwrap();
    for damaged in [Some(vec![b'x'; 8192]), Some(whole[..4096].to_vec()), Some(Vec::new()), None] {
        match &damaged {
            Some(bytes) => fs::write(&registry, bytes).unwrap(),
            None => fs::remove_file(&registry).unwrap(),
        }
        desk.server.restart();
        assert!(desk.refused("list", json!({}), "storage_failed").contains("computer_workspaces.db"));
        desk.ann.refused(START, json!({"workspace": "new"}), "storage_failed");
        desk.server.kill();
        assert!(fs::read(&registry).ok() == damaged);
    }
    desk.home.write("computer_workspaces.db", whole);
    desk.server.restart();
    assert_eq!(desk.read("a.md"), "kept");
}

#[test]
fn a_version_that_was_damaged_in_the_registry_is_neither_read_nor_restored() {
    let mut desk = Desk::new();
    desk.write("a.md", "one");
    desk.write("a.md", "two");
    let registry = rusqlite::Connection::open(desk.home.path().join("computer_workspaces.db")).unwrap();
    registry.execute("UPDATE contents SET content = ?", [b"onf"]).unwrap();
    for verb in ["read", "restore"] {
        assert!(
            desk.refused(verb, json!({"path": "a.md", "revision": 1}), "storage_failed").contains("hash")
        );
    }
    assert_eq!(desk.read("a.md"), "two");
}

#[test]
fn a_gateway_finishes_a_cut_off_delete_when_it_starts() {
    let mut desk = Desk::new();
    desk.write("a.md", "one");
    desk.server.kill();
    let registry = rusqlite::Connection::open(desk.home.path().join("computer_workspaces.db")).unwrap();
    registry.execute("UPDATE workspaces SET state = 'deleting'", []).unwrap();
    desk.server.restart();
    wait_until("the folder to go", || !desk.data().exists());
}

#[test]
fn a_locked_registry_refuses_the_write_and_still_serves_reads() {
    let mut desk = Desk::new();
    desk.write("a.md", "old");
    let other = rusqlite::Connection::open(desk.home.path().join("computer_workspaces.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(
        desk.refused("write", json!({"path": "a.md", "content": "new"}), "storage_failed").contains("locked")
    );
    assert_eq!(desk.read("a.md"), "old");
    drop(other);
    assert_eq!(desk.write("a.md", "new")["data_revision"], 2);
}

#[test]
#[ignore = "needs bubblewrap, for a small tmpfs of its own"]
fn a_really_full_disk_refuses_writes_loses_nothing_and_recovers() {
    // The tmpfs exists only for the gateway, which gets a copy of the home there; it is reached through /proc.
    let home = TestHome::empty().with_workspaces("min_free_bytes = 0").with_employee("ann");
    let (token, small) = (home.token("ann"), home.beside("small"));
    let mut gateway = Command::new("bwrap");
    gateway.args(["--dev-bind", "/", "/", "--die-with-parent", "--size", "3000000", "--tmpfs"]).arg(&small);
    let script = r#"cp -a "$1" "$2/home" && head -c 900000 /dev/zero >"$2/ballast" && echo $$ >"$1/pid" && home="$2/home" && shift 2 && exec "$0" --home "$home" "$@""#;
    gateway.args(["sh", "-c", script, crate::support::BINARY]).arg(home.path()).arg(&small).arg("gateway");
    let server = Server::start(gateway);
    let mut ann = crate::support::Client::http(&server.url, &token).initialized();
    let id = ann.new_workspace();

    let write = |n: i64| with_id(&id, json!({"path": format!("{n:03}.md"), "content": text(n)}));
    let (written, code) = (0..1000)
        .map(|n| (n, ann.call(&tool("write"), write(n)).code().to_owned()))
        .find(|(_, code)| !code.is_empty())
        .unwrap();
    assert!(written > 0 && ["disk_low", "log_unavailable"].contains(&code.as_str()), "{written}: {code}");

    fs::remove_file(format!("/proc/{}/root{}/ballast", home.read("pid").trim(), small.display())).unwrap();
    let listed = ann.ok(&tool("list"), json!({}))["workspaces"][0].take();
    assert_eq!(
        column(&listed["files"], "sha256"),
        (0..written).map(|n| sha256_hex(text(n))).collect::<Vec<_>>()
    );
    assert_eq!(ann.ok(&tool("write"), write(written))["data_revision"], written + 1);
}

#[test]
#[ignore = "needs strace"]
fn a_change_is_answered_only_after_its_syncs_in_order() {
    let mut desk = Desk::new();
    desk.write("a.md", "old");
    let trace = desk.home.beside("trace").join("calls");
    let mut strace = Command::new("strace")
        .args([
            "-f",
            "-y",
            "-s",
            "2000",
            "-e",
            "trace=fsync,fdatasync,renameat,renameat2,mkdirat,unlinkat,write,writev,sendto,sendmsg",
            "-p",
        ])
        .arg(desk.server.pid().to_string())
        .arg("-o")
        .arg(&trace)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let traced = || fs::read_to_string(&trace).unwrap_or_default();
    wait_until("strace to attach", || desk.read("a.md") == "old" && traced().contains("untrusted-data"));
    // The first write after a pause also starts the write-ahead log again, which takes a sync.
    desk.write("a.md", "warm");
    desk.write("a.md", "new");
    desk.ok("move", json!({"from": "a.md", "to": "new/b.md"}));
    wait_until("the answers to be traced", || traced().contains("files_changed"));
    desk.server.kill();
    strace.wait().unwrap();

    let event = |line: &str| match line {
        _ if line.contains("sync(") && line.contains(".db-wal>") => Some("sync the intent"),
        _ if line.contains("sync(") && line.contains("/incoming>") => Some("sync the file"),
        _ if line.contains("sync(") && line.contains("/data>") => Some("sync the folder"),
        _ if line.contains("sync(") && line.contains("/data/new>") => Some("sync the new folder"),
        _ if line.contains("sync(") => Some("another sync"),
        _ if line.contains("renameat") && line.contains("incoming") => Some("rename"),
        _ if line.contains("unlinkat(") => Some("unlink"),
        _ if line.contains("mkdirat(") => Some("make a folder"),
        _ => line.contains("files_used").then_some("answer"),
    };
    let events: Vec<_> =
        traced().lines().filter_map(event).skip_while(|event| *event != "answer").skip(1).collect();
    let write = "sync the intent, sync the file, rename, sync the folder, answer";
    let moved = "sync the intent, unlink, sync the folder, sync the file, make a folder, sync the folder, rename, \
                 sync the new folder, answer";
    assert_eq!(events.join(", "), format!("{write}, {moved}"));
}
