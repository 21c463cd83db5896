//! The homes and backups in `tests/fixtures/`, each made by an earlier version, open whole.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use cedarchest::internals::{Gateway, Operator, Options, Role, Subject, matrix};
use cedarchest::policy::{Builtin, Engine, Source, Verdict};
use serde_json::json;

use crate::support::{TestHome, unfence};

pub const PASSWORD: &str = "a fixture password";

/// The file of this name of each version that has one, the oldest first.
pub fn fixtures(name: &str) -> Vec<PathBuf> {
    let versions = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap();
    let mut found: Vec<_> =
        versions.map(|it| it.unwrap().path().join(name)).filter(|path| path.exists()).collect();
    assert!(!found.is_empty());
    found.sort();
    found
}

/// Whatever else the archive holds comes to lie beside the home.
pub fn unpacked(fixture: &Path) -> TestHome {
    let home = TestHome::empty();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(fixture).unwrap()));
    archive.unpack(home.path().parent().unwrap()).unwrap();
    home
}

fn works_as_it_did(home: &TestHome) {
    let exam = home.cli(&["doctor", "--json"]).json();
    // A server's folder is not where it was. `older_state.rs` puts it there.
    let is_sound = |row: &serde_json::Value| row["status"] == "pass" || row["id"] == "servers";
    assert!(exam["rows"].as_array().unwrap().iter().all(is_sound), "{exam}");
    let installed = home.path().join("policies");
    let replay = home.cli(&["policy", "replay", installed.to_str().unwrap(), "--json"]).exits(0).json();
    assert_eq!((&replay["changed"], &replay["unreadable"]), (&json!(0), &json!(0)));
    assert!(replay["replayed"].as_u64().unwrap() >= 4, "{replay}");
    let stored_token = home.read("agents/ann/state/token");
    let embedded = home.embed();
    let mut ann = home.http(&embedded.url, "ann");
    // A backup has only its digest, since 0.2.0.
    assert!(home.token("ann") == stored_token.trim() || stored_token.starts_with("sha256:"));

    let id = ann.ok("computer_workspace_list", json!({}))["workspaces"][0]["workspace_id"].take();
    for (revision, text) in [(1, "first"), (2, "第二")] {
        let read = json!({ "workspace_id": id, "path": "筆記/a.md", "revision": revision });
        assert_eq!(unfence(&ann.ok("computer_workspace_read", read)["content"]), text);
    }
    ann.ok("computer_session_start", json!({ "workspace": id }));
    let write = |path| json!({ "workspace_id": id, "path": path, "content": "" });
    assert_eq!(ann.ok("computer_workspace_write", write("b.md"))["data_revision"], 3);
    ann.refused("computer_workspace_write", write("drafts/b.md"), "policy_denied");

    embedded.gateway.people.sign_in("ada", PASSWORD, [127, 0, 0, 1].into(), "").unwrap();

    let records = fs::read_dir(home.path().join("shell_sessions")).unwrap();
    let mut ids = records.filter_map(|it| it.ok()?.file_name().to_str()?.strip_suffix(".json")?.parse().ok());
    assert!(ids.any(|id| embedded.gateway.shells.stored(&id).unwrap().unwrap().employee.as_str() == "ann"));
    home.cli(&["audit", "verify"]).exits(0);
}

#[test]
fn an_earlier_versions_home_opens_whole() {
    for fixture in fixtures("home.tar.gz") {
        let home = unpacked(&fixture);
        let cards = Gateway::open(home.opened(), Options::default())
            .unwrap()
            .gate
            .cards(&Operator::dashboard("ada", Role::Admin))
            .unwrap();
        assert_eq!(cards.iter().filter(|card| card.matter.workspace.is_some()).count(), 1);
        works_as_it_did(&home);
    }
}

#[test]
fn a_migration_that_is_killed_again_and_again_loses_nothing() {
    let home = unpacked(&fixtures("home.tar.gz")[0]);
    let registry = || rusqlite::Connection::open(home.path().join("computer_workspaces.db")).unwrap();
    let number = |query: &str| registry().query_row(query, [], |row| row.get::<_, i64>(0)).unwrap();
    // Enough history that the migration spills into its log well before it ends.
    let ballast = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400)
                   INSERT INTO versions SELECT 'ws-other', i, 'p' || i, randomblob(48000) FROM n";
    registry().execute_batch(ballast).unwrap();
    let (log, mut cut_off) = (home.path().join("computer_workspaces.db-wal"), 0);
    for mib in [1, 8, 16, 32] {
        let mut opening = home.command(&["ops", "computer-workspaces", "list"]).spawn().unwrap();
        while opening.try_wait().unwrap().is_none() && fs::metadata(&log).map_or(0, |it| it.len()) < mib << 20
        {
            std::thread::yield_now();
        }
        opening.kill().and_then(|()| opening.wait()).unwrap();
        cut_off += i32::from(number("PRAGMA user_version") == 1);
    }
    assert!(cut_off > 0);
    works_as_it_did(&home);
    assert_eq!(
        number("SELECT count(*) FROM contents JOIN versions USING (workspace, sha256) WHERE size = 48000"),
        400
    );
}

#[test]
fn an_earlier_versions_backup_restores_whole() {
    for fixture in fixtures("backup.tar.gz") {
        let home = TestHome::empty();
        home.cli(&["restore", fixture.to_str().unwrap()]).exits(0);
        works_as_it_did(&home);
    }
}

/// A row of an earlier version's log has the facts of that version's schema, and no others.
#[test]
fn every_action_is_still_decided_on_the_facts_that_an_earlier_version_logged() {
    let today = Engine::builtin().unwrap();
    for fixture in fixtures("schema.cedarschema") {
        let mut then = Builtin::embedded();
        then.schema = Source::new("schema", fs::read_to_string(fixture).unwrap());
        then.policies.clear();
        let then = Subject::new(&then.schema, Engine::new(&then).unwrap().into()).unwrap();
        let (cases, mut allowed) = (matrix(&then).unwrap(), BTreeSet::new());
        for request in cases.tables.iter().flat_map(|table| &table.rows).flat_map(|row| &row.requests) {
            let decision = today.decide(std::slice::from_ref(request));
            assert_eq!(decision.errors, [""; 0], "{request:?}");
            allowed.extend((decision.verdict == Verdict::Allow).then_some(request.action.as_str()));
        }
        assert_eq!(allowed, BTreeSet::from_iter(then.actions()));
    }
}
