//! What the fixtures hold since 0.2.0, read back through the product from a home, its backup and its fleet.
//! `tests/fixtures/make` shows how each piece came to be.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cedarchest::internals::{Filter, Log, LogSurvey, Logs, sha256_hex};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::older::{PASSWORD, fixtures, unpacked};
use crate::dashboard::Visitor;
use crate::shell::rig::Shell;
use crate::support::postgres::Database;
use crate::support::{Client, ManualClock, Server, TestHome, binary, http_agent, through, unfence};

struct Fixture {
    folder: PathBuf,
    tokens: Value,
}

fn each_fixture() -> impl Iterator<Item = Fixture> {
    fixtures("tokens.json").into_iter().map(|file| Fixture {
        tokens: serde_json::from_slice(&fs::read(&file).unwrap()).unwrap(),
        folder: file.with_file_name(""),
    })
}

fn named<'a>(rows: &'a Value, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}

impl Fixture {
    fn home(&self) -> TestHome {
        unpacked(&self.folder.join("home.tar.gz"))
    }

    /// Its first machine.
    fn fleet(&self) -> (TestHome, Database) {
        let dump = flate2::read::GzDecoder::new(File::open(self.folder.join("fleet.sql.gz")).unwrap());
        let database = Database::new();
        database.ask(&std::io::read_to_string(dump).unwrap());
        (unpacked(&self.folder.join("fleet-home.tar.gz")).with_database(&database.url()), database)
    }

    fn token(&self, of: &str) -> &str {
        self.tokens[of].as_str().unwrap()
    }

    /// When the local time was what it was in UTC as the fixture was made. Usage goes by the local day.
    fn clock(&self) -> Arc<ManualClock> {
        let rows = self.home().rows("decisions.000002.jsonl");
        let made: Timestamp = rows.last().unwrap()["timestamp"].as_str().unwrap().parse().unwrap();
        let ahead = SignedDuration::from_secs(TimeZone::system().to_offset(made).seconds().into());
        Arc::new(ManualClock::starting_at(made - ahead))
    }

    /// All that needs no sandbox. Gives the cards, which a backup leaves out.
    fn has_its_state(&self, home: &TestHome) -> Vec<Value> {
        let embedded = home.embed_with(|options| options.clock = self.clock());
        let (url, ada) = (&embedded.url, Visitor::login_with(&embedded.url, "ada", PASSWORD));
        let get = |path: &str, whose: &str| {
            let get = http_agent().get(format!("{url}{path}"));
            let mut answer =
                get.header("authorization", format!("Bearer {}", self.token(whose))).call().unwrap();
            assert_eq!(answer.status(), 200, "{path}");
            answer.body_mut().read_to_vec().unwrap()
        };
        let list = |what: &str| ada.ok(&format!("{what}.list"), json!({}));

        let employees = list("employees")["employees"].take();
        let cy = named(&employees, "cy");
        assert_eq!(
            (&cy["teams"], &cy["labels_given"]["confidential"]["policy"]),
            (&json!(["finance"]), &json!("payroll"))
        );
        assert_eq!(cy["usage"]["bytesWrittenToday"], 130_011, "{cy}");
        assert_eq!(named(&employees, "fay")["suspension"]["by"], "ada");
        assert_eq!(named(&employees, "gus")["paused"], true);
        assert_eq!(named(&employees, "hal")["narrowed_to"], "read-only");
        assert_eq!(named(&list("users")["accounts"], "vic")["teams"], json!(["finance"]));
        assert!(!get("/metrics", "scrape").is_empty());

        let grant = list("grants")["grants"][0].take();
        let told = ["employee", "scope", "read_paths", "note"].map(|name| &grant[name]);
        assert_eq!(json!(told), json!(["dee", "always", ["/srv/data"], "Go ahead."]));
        let lab = list("servers")["servers"][0].take();
        assert_eq!(
            (lab["tools"].as_array().unwrap().len(), &lab["employees"]),
            (2, &json!(["cy", "dee", "eve"]))
        );
        assert!(lab["changes"].to_string().contains("Peeks, and more."), "{lab}");

        let mut dee = home.http(url, "dee");
        let shared = dee.ok("computer_workspace_list", json!({}))["workspaces"][0].take();
        assert_eq!((&shared["name"], &shared["data_revision"]), (&json!("Q3 帳"), &json!(4)));
        assert_eq!(
            (&shared["files"][0]["path"], &shared["files"][0]["labels"]),
            (&json!("copy.md"), &json!(["confidential"]))
        );
        let id = shared["workspace_id"].as_str().unwrap();
        dee.refused("computer_workspace_search", json!({"workspace_id": id, "query": "5"}), "tool_denied");
        assert!(get(&format!("/files/{id}/large.bin?revision=1"), "cy") == [0; 60_000]);
        assert!(get(&format!("/files/{id}/large.bin"), "cy") == [0xFF; 70_000]);

        let mut ann = Client::http(url, self.token("ann")).initialized();
        let id = ann.ok("computer_workspace_list", json!({}))["workspaces"][0]["workspace_id"].take();
        let first = json!({"workspace_id": id, "path": "筆記/a.md", "revision": 1});
        assert_eq!(unfence(&ann.ok("computer_workspace_read", first)["content"]), "first");
        ann.ok("computer_session_start", json!({"workspace": id}));

        // The first is in a compressed file, and the second in one that was only closed.
        for path in ["筆記/a.md", "payroll/june.csv"] {
            home.cli(&["audit", "tail", "--action", "write", "--json"]).exits(0).says(path);
        }
        home.cli(&["audit", "tail", "--action", "exec", "--json"]).exits(0).says("true --password [masked]");
        home.cli(&["audit", "verify"]).exits(0);
        list("approvals")["approvals"].as_array().unwrap().clone()
    }

    /// Serves it from where it was made, since roots, labels and checkpoints are stored with their paths.
    fn works_in_its_roots(&self, home: &TestHome, database: Option<&Database>) {
        // Or they would go, as those of a root that has not been used for a month.
        for store in fs::read_dir(home.path().join("checkpoints/ann")).unwrap() {
            File::open(store.unwrap().path().join("lock"))
                .unwrap()
                .set_modified(std::time::SystemTime::now())
                .unwrap();
        }
        let top = home.path().parent().unwrap();
        let user = ["bwrap", "--die-with-parent", "--unshare-user", "--uid", "1000", "--gid", "1000"];
        let view = ["--dev-bind", "/", "/", "--bind", top.to_str().unwrap(), "/srv"];
        let mut gateway = through(&[&user[..], &view].concat(), &binary());
        gateway
            .args(["--home", "/srv/home", "gateway"])
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("HOME", "/srv/user")]);
        gateway.envs(database.map(|it| ("CEDARCHEST_DATABASE_URL", it.url())));
        let server = Server::start(gateway);
        let ada = Visitor::login_with(&server.url, "ada", PASSWORD);
        let [mut ann, mut dee, mut eve] = ["ann", "dee", "eve"].map(|name| home.http(&server.url, name));

        let newest = ann.ok("checkpoint_list", json!({}))["checkpoints"][0].take();
        assert_eq!(newest["command"], "rm -r d link large");
        ann.ok("checkpoint_restore", json!({"id": newest["id"]}));
        let expected = format!("one\n751\n{}  large\n", sha256_hex(vec![0; 1_100_000]));
        assert_eq!(ann.succeeds("cat link; stat -c %a d/a; sha256sum large"), expected);

        let labels = || named(&ada.ok("employees.list", json!({}))["employees"], "dee")["labels"].clone();
        assert_eq!(unfence(&dee.ok("read", json!({"file_path": "/srv/data/a.txt"}))["content"]), "figures\n");
        assert_eq!(labels(), json!([]));
        dee.ok("read", json!({"file_path": "left.txt"}));
        assert_eq!(labels(), json!(["confidential"]));

        assert_eq!(eve.ok("lab__look", json!({"do": "env"}))["API_TOKEN"], "[masked]");
        assert!(!eve.tools().contains(&"lab__peek".to_owned()));
    }
}

#[track_caller]
fn assert_both_cards(cards: &[Value]) {
    let shown = json!(cards).to_string();
    assert!(cards.len() == 2 && shown.contains("renew") && shown.contains("cat /srv/data/a.txt"), "{shown}");
}

#[test]
fn an_earlier_versions_home_has_all_its_state_and_knows_which_settings_it_had_loaded() {
    for fixture in each_fixture() {
        let home = fixture.home();
        let before = home.read("teams/finance.toml");
        home.write("teams/finance.toml", format!("{before}\n"));
        assert_both_cards(&fixture.has_its_state(&home));
        let rows = home.rows("security_audit.jsonl");
        let changed = rows.iter().find(|row| row["details"]["file"] == "teams/finance.toml").unwrap();
        assert_eq!(changed["details"]["previous_sha256"], sha256_hex(before));
    }
}

#[test]
fn an_earlier_versions_backup_has_all_its_state_but_the_inbox() {
    for fixture in each_fixture() {
        let home = TestHome::empty();
        home.cli(&["restore", fixture.folder.join("backup.tar.gz").to_str().unwrap()])
            .exits(0)
            .says("API_TOKEN");
        assert!(fixture.has_its_state(&home).is_empty());
    }
}

#[test]
fn an_earlier_versions_digests_are_used_and_count_as_its_rows_do() {
    let counted = |home: &Path, log| {
        let (logs, filter, mut rows) = (Logs::new(home), Filter { routine: true, ..Filter::default() }, 0);
        let survey = LogSurvey { logs: &logs, filter: &filter, may_see: &|_| true };
        survey.count(log, |_, _, sums| rows += sums.rows).unwrap();
        rows
    };
    for (fixture, log) in each_fixture().flat_map(|it| Log::ALL.map(|log| (it.home(), log))) {
        let (by_digest, digests) = (counted(fixture.path(), log), fixture.path().join("log_digests"));
        // One that cannot be used is deleted.
        assert_eq!(fs::read_dir(&digests).unwrap().count(), 2);
        fs::remove_dir_all(digests).unwrap();
        assert!(by_digest > 10 && by_digest == counted(fixture.path(), log));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_earlier_versions_checkpoints_labels_grants_and_servers_work_in_its_roots() {
    each_fixture().for_each(|fixture| fixture.works_in_its_roots(&fixture.home(), None));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_earlier_versions_fleet_has_all_its_state_for_a_new_machine() {
    for fixture in each_fixture() {
        let (_, database) = fixture.fleet();
        assert_both_cards(&fixture.has_its_state(&TestHome::empty().with_database(&database.url())));
    }
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn an_earlier_versions_machine_is_known_to_its_fleet_and_works_in_its_roots() {
    for fixture in each_fixture() {
        let (home, database) = fixture.fleet();
        home.cli(&["audit", "verify"])
            .exits(0)
            .says(home.read("machine_id").trim().strip_prefix("1 ").unwrap());
        // Only what it had in common with the fleet tells that this is no change of its own.
        database.ask("UPDATE fleet SET version = version + 1; UPDATE documents SET content = content || '# later'::bytea, \
                      version = (SELECT version FROM fleet) WHERE path = 'config.toml'");
        home.cli(&["fleet", "pull"]).exits(0);
        assert!(
            home.read("config.toml").ends_with("# later") && !home.path().join("config.toml.mine").exists()
        );
        fixture.works_in_its_roots(&home, Some(&database));
    }
}
