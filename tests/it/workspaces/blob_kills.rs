//! SIGKILL while large and binary files come in, move and go, and while their history is thinned.

use std::collections::BTreeMap;
use std::fs;

use cedarchest::internals::sha256_hex;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use super::{Desk, column, files_below};
use crate::support::kills::{Store, acknowledged, survives_kills};
use crate::support::{Server, TestHome, http_agent, wait_until};

const PATHS: [&str; 3] = ["a.bin", "b.bin", "deep/er/c.bin"];
/// One for the registry, the smallest blob, and two more. Three of the largest fit into 1 MiB.
const SIZES: [usize; 4] = [800, (48 << 10) + 8, 120_000, 320_000];

/// The revision that first had it, and its size.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Content(usize, usize);

impl Content {
    fn bytes(self) -> Vec<u8> {
        (!(self.0 as u64)).to_le_bytes().repeat(self.1 / 8)
    }
}

type Files = BTreeMap<&'static str, Content>;

enum Call {
    Put(&'static str, Vec<u8>),
    Tool(&'static str, Value),
}

struct Blobs {
    desk: Desk,
    bearer: String,
    revisions: Vec<Files>,
    /// How many of those have been read back.
    checked: usize,
    /// Whether history has room for only a few versions, so that most changes erase a blob.
    is_tight: bool,
}

impl Blobs {
    fn url(&self, path: &str) -> String {
        format!("{}/files/{}/{path}", self.desk.server.url, self.desk.id)
    }

    fn files(&self) -> &Files {
        self.revisions.last().unwrap()
    }

    #[track_caller]
    fn read_back(&self, revision: usize) {
        for (path, content) in &self.revisions[revision] {
            let get = http_agent().get(self.url(&format!("{path}?revision={revision}")));
            let found =
                get.header("authorization", &self.bearer).call().unwrap().body_mut().read_to_vec().unwrap();
            let may_be_gone = self.is_tight && revision + 1 < self.revisions.len();
            let is_gone =
                || serde_json::from_slice(&found).is_ok_and(|it: Value| it["code"] == "history_gone");
            assert!(
                found == content.bytes() || may_be_gone && is_gone(),
                "{path} at {revision}: {:.300}",
                String::from_utf8_lossy(&found)
            );
        }
    }
}

impl Store for Blobs {
    /// With the files afterwards.
    type Step = (Call, Files);

    fn new(seed: u64) -> Self {
        let is_tight = seed % 2 == 1;
        let desk = Desk::with(if is_tight { "max_bytes = 1048576" } else { "max_bytes = 1073741824" });
        let bearer = format!("Bearer {}", desk.home.token("ann"));
        Self { desk, bearer, revisions: vec![Files::new()], checked: 0, is_tight }
    }

    fn gateway(&mut self) -> (&mut Server, &TestHome) {
        (&mut self.desk.server, &self.desk.home)
    }

    fn plan(&mut self, dice: &mut TestRng) -> Self::Step {
        let (mut files, count) = (self.files().clone(), self.revisions.len());
        let [path, other] = [(); 2].map(|()| PATHS[dice.random_range(0..PATHS.len())]);
        let revision = dice.random_range(0..count);
        let (was, earlier) = (files.remove(path), self.revisions[revision].get(other).copied());
        let call = match (dice.random_range(0..8), was) {
            (0, Some(_)) => Call::Tool("remove", json!({"path": path})),
            (1 | 2, Some(content)) if !self.files().contains_key(other) => {
                files.insert(other, content);
                Call::Tool("move", json!({"from": path, "to": other}))
            }
            (3, _) if !self.is_tight => {
                files = self.revisions[revision].clone();
                Call::Tool("restore", json!({"revision": revision}))
            }
            (roll, _) => {
                let new = Content(count, SIZES[dice.random_range(0..SIZES.len())]);
                let content = earlier.filter(|_| roll == 4).unwrap_or(new);
                files.insert(path, content);
                Call::Put(path, content.bytes())
            }
        };
        (call, files)
    }

    fn take(&mut self, (call, files): &Self::Step) -> bool {
        let is_done = match call {
            Call::Tool(verb, arguments) => acknowledged(self.desk.call(verb, arguments.clone())).is_some(),
            Call::Put(path, bytes) => {
                let answer =
                    http_agent().put(self.url(path)).header("authorization", &self.bearer).send(bytes);
                answer
                    .map(|mut it| assert_eq!(it.status(), 200, "{:?}", it.body_mut().read_to_string()))
                    .is_ok()
            }
        };
        self.revisions.extend(is_done.then(|| files.clone()));
        is_done
    }

    fn check(&mut self, (_, cut_off): Self::Step, dice: &mut TestRng) -> bool {
        let listed = self.desk.list();
        let is_new = listed["data_revision"] == self.revisions.len();
        self.revisions.extend(is_new.then_some(cut_off));
        assert_eq!(listed["data_revision"], self.revisions.len() - 1);
        assert_eq!(column(&listed["files"], "path"), Vec::from_iter(self.files().keys().copied()));
        for ((path, content), hash) in self.files().iter().zip(column(&listed["files"], "sha256")) {
            assert_eq!(hash, sha256_hex(content.bytes()), "{path}");
            assert!(fs::read(self.desk.data().join(path)).unwrap() == content.bytes(), "{path}");
        }
        assert_eq!(files_below(&self.desk.data()).len(), self.files().len());
        let newest = self.revisions.len() - 1;
        (self.checked.min(newest)..=newest)
            .chain([dice.random_range(0..=newest)])
            .for_each(|it| self.read_back(it));
        self.checked = newest + 1;
        assert_eq!(self.desk.attach()["bytes_used"], self.files().values().map(|it| it.1).sum::<usize>());
        is_new
    }

    fn check_all(&mut self) {
        (0..self.revisions.len()).for_each(|revision| self.read_back(revision));
        let blobs = self.desk.data().with_file_name("blobs");
        wait_until("each blob to be named by its hash, and the drafts to go", || {
            let mut all = fs::read_dir(&blobs).into_iter().flatten().map(|entry| entry.unwrap().path());
            all.all(|blob| fs::read(&blob).is_ok_and(|bytes| blob.ends_with(sha256_hex(bytes))))
        });
    }
}

#[test]
fn acknowledged_files_and_their_history_survive_sigkill() {
    survives_kills::<Blobs>(4);
}
