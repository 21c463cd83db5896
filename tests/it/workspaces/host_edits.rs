//! What a person does to `data/` becomes a revision of its own, and neither side's text is lost.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use cedarchest::internals::{Code, Faults, Version, sha256_hex};
use parking_lot::Mutex;
use serde_json::json;

use super::rig::{Rig, admin, ann, arguments};
use super::saboteur::Saboteur;
use super::{Desk, STOP, column, files_holding, tool, with_id};
use crate::support::{TestHome, unfence, wait_until};

/// Each keeps the size of "agent".
fn in_place(file: &Path) {
    fs::write(file, "human").unwrap();
}

fn replace(file: &Path) {
    fs::write(file.with_extension("new"), "human").unwrap();
    fs::rename(file.with_extension("new"), file).unwrap();
}

fn delete(file: &Path) {
    fs::remove_file(file).unwrap();
}

/// Each change as `revision by path`, newest first.
fn timeline(desk: &mut Desk) -> Vec<String> {
    let changes = desk.ok("history", json!({}))["changes"].take();
    let [revisions, authors, paths] = ["revision", "by", "path"].map(|name| column(&changes, name));
    (0..paths.len()).map(|at| format!("{} {} {}", revisions[at], authors[at], paths[at])).collect()
}

#[test]
fn every_stale_change_conflicts_with_every_change_from_the_host_and_both_texts_stay() {
    let mut desk = Desk::new();
    for (on_host, left) in [(in_place as fn(&Path), Some("human")), (replace, Some("human")), (delete, None)]
    {
        for case in 0..6 {
            let seen = desk.write("a.md", "agent")["data_revision"].as_i64().unwrap();
            let (verb, mut change) = [
                ("write", json!({"path": "a.md", "content": "stale"})),
                ("edit", json!({"path": "a.md", "old_string": "agent", "new_string": "stale"})),
                ("move", json!({"from": "a.md", "to": "b.md"})),
                ("remove", json!({"path": "a.md"})),
                ("restore", json!({"path": "a.md", "revision": 1})),
                ("restore", json!({"revision": 1})),
            ][case]
                .clone();
            on_host(&desk.data().join("a.md"));
            change["expected_revision"] = seen.into();

            let message = desk.refused(verb, change, "revision_conflict");

            assert!(message.contains(&format!("at revision {}", seen + 1)), "{verb}: {message}");
            assert_eq!(fs::read_to_string(desk.data().join("a.md")).ok().as_deref(), left, "{verb}");
            assert_eq!(
                timeline(&mut desk)[..2],
                [format!("{} host a.md", seen + 1), format!("{seen} ann a.md")]
            );
            assert_eq!(desk.read_at("a.md", seen), "agent");
        }
    }
}

#[test]
fn a_write_that_expects_nothing_keeps_the_persons_text_under_the_hosts_name() {
    let mut desk = Desk::new();
    desk.write("a.md", "agent");
    in_place(&desk.data().join("a.md"));
    in_place(&desk.data().join("new.md"));
    assert_eq!(desk.read_at("a.md", 1), "agent");

    assert_eq!(desk.write("new.md", "over it")["data_revision"], 3);
    desk.write("a.md", "again");

    assert_eq!(
        timeline(&mut desk),
        ["4 ann a.md", "3 ann new.md", "2 host new.md", "2 host a.md", "1 ann a.md"]
    );
    assert_eq!([desk.read_at("a.md", 2), desk.read_at("new.md", 2)], ["human", "human"]);
    desk.ok("restore", json!({"revision": 1}));
    assert_eq!((desk.paths(), desk.read("a.md")), (vec!["a.md".to_owned()], "agent".to_owned()));
}

#[test]
fn whoever_has_seen_the_persons_text_gets_a_revision_to_write_with() {
    let mut desk = Desk::new();
    for look in ["read", "list", "history", "attach"] {
        let written = desk.write("a.md", "agent")["data_revision"].as_i64().unwrap();
        in_place(&desk.data().join("a.md"));
        let mut seen = match look {
            "read" => desk.ok("read", json!({"path": "a.md"})),
            "list" => desk.list(),
            "history" => desk.ok("history", json!({})),
            _ => {
                desk.ann.ok(STOP, json!({}));
                desk.attach()
            }
        };
        assert_eq!(seen["data_revision"], written + 1, "{look}");
        let revision = seen["data_revision"].take();
        desk.ok("write", json!({"path": "a.md", "content": "merged", "expected_revision": revision}));
    }
}

#[test]
fn an_admins_roll_back_conflicts_too_and_a_purge_reaches_the_text_that_the_person_replaced() {
    let rig = Rig::new();
    let (id, workspaces) = (rig.start_new(), &rig.gateway.workspaces);
    let on_host = |path: &str| rig.home.write(&format!("computer_workspaces/{id}/data/{path}"), "human");
    rig.write(&id, "a.md", "first").unwrap();
    rig.write(&id, "a.md", "agent").unwrap();
    on_host("a.md");
    let stale = arguments(&id, json!({"revision": 1, "expected_revision": 2}));
    assert_eq!(workspaces.roll_back(&admin(), stale).unwrap_err().code, Code::RevisionConflict);
    on_host("b.md");
    workspaces.roll_back(&admin(), arguments(&id, json!({"revision": 2}))).unwrap();
    assert_eq!(rig.contents(&id), [("a.md".into(), "agent".into())]);
    assert_eq!(workspaces.inspect_file(&admin(), &id, "b.md", Some(4)), Ok(Version::Text("human".into())));

    rig.write(&id, "key.md", "plum-4471").unwrap();
    on_host("key.md");
    assert_eq!(workspaces.purge_history(&admin(), &id, "key.md"), Ok(1));
    assert_eq!(files_holding(&rig.home, "plum-4471"), [""; 0]);
}

#[test]
fn a_change_from_the_host_in_the_middle_of_a_write_is_not_overwritten() {
    let target = Arc::new(Mutex::new(None::<std::path::PathBuf>));
    let armed = target.clone();
    let rig = Rig::new().restart(Faults::new(move |step| {
        armed.lock().take_if(|_| step == "sync the temporary file").inspect(|file| in_place(file));
        Ok(())
    }));
    let id = rig.start_new();
    rig.write(&id, "a.md", "agent").unwrap();
    *target.lock() = Some(rig.home.path().join(format!("computer_workspaces/{id}/data/a.md")));
    let write = arguments(&id, json!({"path": "a.md", "content": "stale", "expected_revision": 1}));
    assert_eq!(rig.gateway.workspaces.write_file(&ann(), write).unwrap_err().code, Code::RevisionConflict);
    assert_eq!(rig.read(&id, "a.md").unwrap(), "human");
    rig.assert_sound(&id);
}

#[test]
fn a_write_over_a_persons_text_loses_neither_text_at_whichever_step_it_fails() {
    let saboteur = Saboteur::default();
    let mut slot = Some(Rig::new().restart(saboteur.faults()));
    let id = slot.as_ref().unwrap().start_new();
    for (n, crash) in (0..8).flat_map(|n| [(n, false), (n, true)]) {
        let rig = slot.as_ref().unwrap();
        rig.start(id.as_str()).unwrap();
        let written = rig.write(&id, "a.md", "agent").unwrap().data_revision;
        rig.home.write(&format!("computer_workspaces/{id}/data/a.md"), "human");
        assert!(saboteur.strike(&mut slot, n, crash, |rig| rig.write(&id, "a.md", "later")).is_some());
        let rig = slot.as_ref().unwrap();
        rig.gateway.upkeep.reconcile().unwrap();
        let at =
            |revision| rig.gateway.workspaces.inspect_file(&admin(), &id, "a.md", Some(revision)).unwrap();
        assert_eq!([at(written), at(written + 1)], ["agent", "human"].map(|text| Version::Text(text.into())));
        rig.assert_sound(&id);
    }
}

#[test]
fn a_list_trusts_a_stamp_only_while_the_file_keeps_it() {
    let rig = Rig::new();
    let id = rig.start_new();
    rig.write(&id, "a.md", "agent").unwrap();
    rig.clock.advance_seconds(60);
    rig.list(&id);
    let registry = rusqlite::Connection::open(rig.home.path().join("computer_workspaces.db")).unwrap();
    assert!(
        registry.query_row("SELECT stamp IS NOT NULL FROM files", [], |row| row.get::<_, bool>(0)).unwrap()
    );

    replace(&rig.home.path().join(format!("computer_workspaces/{id}/data/a.md")));
    let listed = rig.list(&id);
    assert_eq!((listed.status.data_revision, &listed.files[0].sha256), (2, &Some(sha256_hex("human"))));
}

#[test]
fn the_files_that_the_first_release_stored_are_copied_as_soon_as_a_gateway_starts() {
    let home = TestHome::empty();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0/home.tar.gz");
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(fixture).unwrap()));
    archive.unpack(home.path().parent().unwrap()).unwrap();
    let _server = home.serve();
    wait_until("the copy", || files_holding(&home, "第二").iter().any(|file| file.contains(".db")));

    let folder = fs::read_dir(home.path().join("computer_workspaces")).unwrap().next().unwrap().unwrap();
    let (id, mut ann) = (folder.file_name().into_string().unwrap(), home.stdio("ann"));
    in_place(&folder.path().join("data/筆記/a.md"));
    assert_eq!(ann.ok(&tool("history"), with_id(&id, json!({})))["changes"][0]["by"], "host");
    for (revision, text) in [(1, "first"), (2, "第二"), (3, "human")] {
        let read = ann.ok(&tool("read"), with_id(&id, json!({"path": "筆記/a.md", "revision": revision})));
        assert_eq!(unfence(&read["content"]), text);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_a_person_is_still_saving_is_not_replaced() {
    let mut desk = Desk::new();
    desk.write("a.md", "agent");
    let saving = File::create(desk.data().join("a.md")).unwrap();
    desk.ok("read", json!({"path": "a.md"}));
    desk.refused("write", json!({"path": "a.md", "content": "later"}), "revision_conflict");
    std::io::Write::write_all(&mut &saving, b"human").unwrap();
    drop(saving);
    assert_eq!(unfence(&desk.ok("read", json!({"path": "a.md"}))["content"]), "human");
}

#[test]
fn a_long_list_that_is_asked_for_again_shows_each_change_from_the_host_at_once() {
    let mut desk = Desk::new();
    (0..40).for_each(|n| drop(desk.write(&format!("{}/{n:02}.md", ["a", "b"][n % 2]), "agent")));
    let (data, outside) = (desk.data(), desk.home.beside("outside"));
    fs::create_dir(data.join("empty")).unwrap();
    let through_a_hard_link = |file: &Path| {
        fs::hard_link(file, outside.join("alias")).unwrap();
        in_place(&outside.join("alias"));
        delete(&outside.join("alias"));
    };
    let human = Some(sha256_hex("human"));
    for (path, on_host, expected) in [
        ("a/00.md", &in_place as &dyn Fn(&Path), &human),
        ("b/01.md", &replace, &human),
        ("a/02.md", &through_a_hard_link, &human),
        ("b/03.md", &delete, &None),
        ("empty/new.md", &in_place, &human),
    ] {
        (0..4).for_each(|_| drop(desk.list()));
        on_host(&data.join(path));
        let listed = desk.list()["files"].take();
        let found = listed.as_array().unwrap().iter().find(|file| file["path"] == path);
        assert_eq!(found.map(|file| file["sha256"].as_str().unwrap()), expected.as_deref(), "{path}");
    }
}
