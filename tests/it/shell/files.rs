//! `read`, `write` and `edit`.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::json;

use super::rig::{Rig, Shell, holds};
use crate::support::unfence;

under_every_runner!(links_lead_the_file_tools_no_further_than_bash_even_while_they_change);

fn links_lead_the_file_tools_no_further_than_bash_even_while_they_change(rig: Rig) {
    let outside = rig.file("outside/file", "as it was");
    symlink(rig.file("root/real", "old"), rig.root.join("inward")).unwrap();
    symlink(&outside, rig.root.join("outward")).unwrap();
    symlink(rig.home.path(), rig.root.join("homeward")).unwrap();
    fs::hard_link(&outside, rig.root.join("hard")).unwrap();
    rig.configure("readable = [\"~\"]");
    let (_server, mut ann) = rig.start();
    let edit = |path: &str, old: &str| json!({"file_path": path, "old_string": old, "new_string": "new"});

    assert_eq!(unfence(&ann.ok("read", json!({"file_path": "outward"}))["content"]), "as it was");
    ann.refused("edit", edit("outward", "was"), "sandbox_denied");
    ann.refused("write", json!({"file_path": "new/../../outside/new", "content": ""}), "sandbox_denied");
    ann.refused("read", json!({"file_path": "homeward/config.toml"}), "sandbox_denied");
    ann.ok("edit", edit("hard", "was"));
    ann.ok("edit", edit("inward", "old"));
    assert_eq!(ann.succeeds("test -L inward && cat real"), "new");

    let swap = "import ctypes, os\nos.mkdir('d'); os.symlink('../outside', 'l'); open('ready', 'w')\n\
                while True: ctypes.CDLL(None).renameat2(-100, b'd', -100, b'l', 2)";
    let job = ann.job(&format!("python3 -c \"{swap}\""));
    crate::support::wait_until("the swapping to start", || rig.root.join("ready").exists());
    for round in 0..25 {
        let answer = ann.call("write", json!({"file_path": format!("d/{round}/f"), "content": "x"}));
        assert!(["", "sandbox_denied", "not_found", "path_conflict"].contains(&answer.code()), "{answer:?}");
    }
    assert_eq!(ann.ok("job_kill", job)["status"], "killed");
    assert_eq!(fs::read_dir(&rig.outside).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(outside).unwrap(), "as it was");
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_edit_changes_what_was_named_and_no_other_byte() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    for (name, bom) in [("plain", ""), ("marked", "\u{feff}")] {
        let file = rig.file(&format!("root/{name}"), format!("{bom}a\r\nb\nc\rd"));
        ann.succeeds("chmod 750 *");
        ann.ok("edit", json!({"file_path": name, "old_string": "b", "new_string": "$$1 $&"}));
        assert_eq!(fs::read_to_string(&file).unwrap(), format!("{bom}a\r\n$$1 $&\nc\rd"));
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o750);
    }
    rig.file("root/twice", "x\nx");
    ann.refused(
        "edit",
        json!({"file_path": "twice", "old_string": "x", "new_string": "y"}),
        "ambiguous_match",
    );
    ann.refused("edit", json!({"file_path": "twice", "old_string": "z", "new_string": "y"}), "no_match");
    ann.ok("edit", json!({"file_path": "twice", "old_string": "x", "new_string": "y", "replace_all": true}));
    assert_eq!(ann.succeeds("cat twice; ls -A"), "y\nymarked\nplain\ntwice\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_the_session_has_not_seen_is_never_overwritten() {
    let rig = Rig::new();
    let file = rig.file("root/f", "theirs");
    let (_server, mut ann) = rig.start();
    let write = json!({"file_path": "f", "content": "mine"});
    ann.refused("write", write.clone(), "revision_conflict");
    ann.ok("read", json!({"file_path": "f"}));
    fs::write(&file, "Theirs").unwrap();
    ann.refused("write", write.clone(), "revision_conflict");
    ann.refused(
        "edit",
        json!({"file_path": "f", "old_string": "heirs", "new_string": "x"}),
        "revision_conflict",
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), "Theirs");
    ann.ok("read", json!({"file_path": file}));
    ann.ok("write", write);

    ann.ok(
        "write",
        json!({"file_path": "f", "content": (0..20).map(|n| format!("<{n}>")).collect::<String>()}),
    );
    let edit = |n| json!({"file_path": "f", "old_string": format!("<{n}>"), "new_string": "."});
    let calls: Vec<u64> = (0..20).map(|n| ann.begin("edit", edit(n))).collect();
    assert!(calls.into_iter().all(|call| !ann.answer(call).is_error));
    assert_eq!(fs::read_to_string(&file).unwrap(), ".".repeat(20));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_read_is_bounded_cuts_no_character_and_names_what_it_cannot_read() {
    let rig = Rig::new();
    rig.file("root/wide", "界".repeat(100_000));
    rig.file("root/tall", "一\r\n界\n".repeat(1500));
    rig.file("root/binary", b"ab\xff");
    let (_server, mut ann) = rig.start();
    let wide = ann.ok("read", json!({"file_path": "wide"}));
    let shown = wide["next_column"].as_u64().unwrap() as usize - 1;
    assert_eq!((unfence(&wide["content"]), &wide["truncated"]), ("界".repeat(shown).as_str(), &json!(true)));
    let tall = ann.ok("read", json!({"file_path": "tall"}));
    assert_eq!(
        (&tall["lines"], &tall["total_lines"], &tall["truncated"]),
        (&json!(2000), &json!(3000), &json!(true))
    );
    assert_eq!(
        unfence(&ann.ok("read", json!({"file_path": "tall", "offset": 2, "limit": 2}))["content"]),
        "界\n一\r\n"
    );

    ann.succeeds("mkfifo pipe; truncate -s 1G huge; ln -s loop loop");
    for (path, code, named) in [
        ("binary", "not_text", "byte 2"),
        ("absent", "not_found", "root/absent"),
        (".", "path_conflict", "not a regular file"),
        ("pipe", "path_conflict", "not a regular file"),
        ("/dev/zero", "sandbox_denied", "does not see"),
        ("wide/below", "path_conflict", "folder"),
        ("huge", "too_large", "16 MiB"),
        ("loop", "invalid_path", "loop of links"),
        ("", "invalid_path", "empty"),
        ("absent/", "invalid_path", "names a folder"),
    ] {
        let refusal = ann.refused("read", json!({"file_path": path}), code);
        assert!(holds(&refusal["message"], named), "{refusal}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn file_calls_that_wait_hold_up_no_command() {
    let rig = Rig::new();
    let (_server, mut ann) = rig.start();
    let job = ann.job("flock . sleep 600");
    crate::support::wait_until("the job to lock the root", || rig.is_locked("."));
    let writes = ["a", "b"].map(|name| ann.begin("write", json!({"file_path": name, "content": ""})));
    assert_eq!(ann.succeeds("ls"), "");
    ann.ok("job_kill", job);
    assert!(writes.into_iter().all(|call| !ann.answer(call).is_error));
}
