//! SIGKILL while the tools change a workspace.

use cedarchest::internals::sha256_hex;
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use super::model::{Change, Files, Model};
use super::{Desk, column};
use crate::support::kills::{Store, acknowledged, survives_kills};
use crate::support::{Server, TestHome};

struct Texts {
    desk: Desk,
    model: Model,
}

impl Store for Texts {
    /// A verb, its arguments, and the files afterwards.
    type Step = (&'static str, Value, Files);

    fn new(seed: u64) -> Self {
        Self { desk: Desk::new(), model: Model::seeded(seed) }
    }

    fn gateway(&mut self) -> (&mut Server, &TestHome) {
        (&mut self.desk.server, &self.desk.home)
    }

    fn plan(&mut self, _: &mut TestRng) -> Self::Step {
        loop {
            if let Change { verb, arguments, outcome: Ok(files) } = self.model.next_change() {
                return (verb, arguments, files);
            }
        }
    }

    fn take(&mut self, (verb, arguments, files): &Self::Step) -> bool {
        let answer = acknowledged(self.desk.call(verb, arguments.clone()));
        answer.inspect(|_| self.model.revisions.push(files.clone())).is_some()
    }

    fn check(&mut self, (_, _, cut_off): Self::Step, _: &mut TestRng) -> bool {
        let Self { desk, model } = self;
        // Listed before it is attached, which would bring the ledger in line with the disk.
        let listed = desk.list();
        let is_new = listed["data_revision"] == model.revisions.len();
        model.revisions.extend(is_new.then_some(cut_off));
        assert_eq!(listed["data_revision"], model.revisions.len() - 1);
        let paths = column(&listed["files"], "path").into_iter();
        let found: Files = paths.map(|path| (path.clone(), desk.read(&path))).collect();
        assert_eq!(&found, model.files());
        assert_eq!(column(&listed["files"], "sha256"), found.values().map(sha256_hex).collect::<Vec<_>>());
        assert_eq!(desk.attach()["bytes_used"], found.values().map(String::len).sum::<usize>());
        is_new
    }

    fn check_all(&mut self) {
        for (revision, files) in (0..).zip(&self.model.revisions) {
            for (path, text) in files {
                assert_eq!(&self.desk.read_at(path, revision), text, "{path} at {revision}");
            }
        }
        assert!(!self.desk.ok("history", json!({"limit": 100})).to_string().contains(r#""host""#));
    }
}

#[test]
fn whatever_was_acknowledged_survives_sigkill_under_load() {
    survives_kills::<Texts>(12);
}
