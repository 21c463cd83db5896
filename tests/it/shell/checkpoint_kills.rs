//! SIGKILL while commands, file tools and restores change a root. A command that is cut off may leave half its work, so
//! what must be whole is the way back.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cedarchest::internals::sha256_hex;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use super::rig::Rig;
use crate::dashboard::{PASSWORD, Visitor};
use crate::support::kills::{Store, acknowledged, survives_kills};
use crate::support::{Client, Server, TestHome, finish, wait_until};

/// Each path's mode, and its content's hash or its target.
type State = BTreeMap<PathBuf, (u32, String)>;

/// `N` is the step's number. A content of over 1 MiB is kept as a blob.
const COMMANDS: [&str; 6] = [
    "echo N >> a",
    "mkdir -p d/e; echo N > d/b; echo N > d/e/c; chmod 751 d/b",
    "rm -rf d link large",
    "ln -sfn target-N link",
    "printf '%1100000s' N > large",
    "rm -rf moved; mkdir -p d; mv d moved",
];

/// Thinning leaves 200, of which up to half are of changes from outside.
const SURELY_KEPT: usize = 90;

/// A kill can leave a draft, which is no change. After a restore there must be none.
fn without_drafts(mut state: State) -> State {
    state.retain(|path, _| !path.to_string_lossy().contains("/.cedarchest-draft-"));
    state
}

fn state_of(folder: &Path) -> State {
    let mut all = State::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let found = path.symlink_metadata().unwrap();
        let content = match fs::read_link(&path) {
            Ok(target) => target.display().to_string(),
            Err(_) if found.is_dir() => (all.extend(state_of(&path)), String::new()).1,
            Err(_) => sha256_hex(fs::read(&path).unwrap()),
        };
        all.insert(path, (found.mode(), content));
    }
    all
}

enum Call {
    Tool(&'static str, Value),
    /// An Admin's.
    Restore(String),
}

/// Fields drop in order.
struct Checkpoints {
    ann: Client,
    ada: Visitor,
    server: Server,
    rig: Rig,
    steps: usize,
    /// The root before each step since the last kill, the latest last. Each has a checkpoint due.
    due: Vec<State>,
    /// What each checkpoint that has been listed must bring back, the oldest first.
    known: Vec<(String, State)>,
}

impl Checkpoints {
    /// The oldest first.
    fn listed(&self) -> Vec<String> {
        let listed = self.ada.ok("checkpoints.list", json!({"employee": "ann"}));
        assert_eq!(listed["uncovered"], json!([]));
        let all = listed["checkpoints"].as_array().unwrap().iter().rev();
        all.map(|it| it["id"].as_str().unwrap().to_owned()).collect()
    }

    /// Where those of `known` begin that are too new to have been thinned out.
    fn first_recent(&self) -> usize {
        self.known.len().saturating_sub(SURELY_KEPT)
    }

    /// Restores that one of `known`. Its own checkpoint becomes known too.
    #[track_caller]
    fn brings_back(&mut self, at: usize) {
        // So that there is something to bring back.
        fs::write(self.rig.root.join("a"), format!("before restore {}", self.known.len())).unwrap();
        let (before, (id, state)) = (without_drafts(state_of(&self.rig.root)), &self.known[at]);
        let done = self.ada.answer("checkpoints.restore", json!({"id": id, "acknowledge": true}));
        if done["code"] != "not_found" || at >= self.first_recent() {
            assert_eq!(state_of(&self.rig.root), *state, "{done}");
            self.known.push((done["undo"].as_str().unwrap().to_owned(), before));
        }
    }
}

impl Store for Checkpoints {
    /// With the root before it.
    type Step = (Call, State);

    fn new(_: u64) -> Self {
        let rig = Rig::new();
        rig.file("root/lock", "");
        finish(&mut rig.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
        let (server, ann) = rig.start();
        let (ada, due, known) = (Visitor::login(&server.url, "ada"), Vec::new(), Vec::new());
        Self { ann, ada, server, rig, steps: 0, due, known }
    }

    fn gateway(&mut self) -> (&mut Server, &TestHome) {
        (&mut self.server, &self.rig.home)
    }

    fn plan(&mut self, dice: &mut TestRng) -> Self::Step {
        self.steps += 1;
        let (number, before) = (self.steps.to_string(), without_drafts(state_of(&self.rig.root)));
        let earlier = self.known.get(dice.random_range(self.first_recent()..=self.known.len()));
        let call = match (dice.random_range(0..COMMANDS.len() + 3), earlier) {
            (roll, _) if roll < COMMANDS.len() => {
                let work = COMMANDS[roll].replace('N', &number);
                Call::Tool(
                    "bash",
                    json!({"command": format!("exec 9<lock; flock 9; echo {number} > last; {work}")}),
                )
            }
            (roll, Some((id, state))) if roll > COMMANDS.len() && *state != before => {
                Call::Restore(id.clone())
            }
            _ => Call::Tool("write", json!({"file_path": format!("d/{number}"), "content": number})),
        };
        (call, before)
    }

    fn take(&mut self, (call, before): &Self::Step) -> bool {
        let is_done = match call {
            Call::Tool(tool, arguments) => acknowledged(self.ann.call(tool, arguments.clone()))
                .inspect(|it| assert!(it["exit_code"].as_i64().is_none_or(|code| code == 0), "{it}"))
                .is_some(),
            Call::Restore(id) => {
                self.ada.gets_through("checkpoints.restore", json!({"id": id, "acknowledge": true}))
            }
        };
        self.due.extend(is_done.then(|| before.clone()));
        is_done
    }

    fn check(&mut self, (_, before): Self::Step, dice: &mut TestRng) -> bool {
        wait_until("the command to end with its gateway", || !self.rig.is_locked("lock"));
        self.ada = Visitor::login(&self.server.url, "ada");
        let (mut new, has_changed) = (self.listed(), without_drafts(state_of(&self.rig.root)) != before);
        assert!(
            self.known[self.first_recent()..].iter().all(|(id, _)| new.contains(id)),
            "a checkpoint has gone"
        );
        new.retain(|id| self.known.iter().all(|(known, _)| known != id));
        // The step that was cut off may have one though it changed nothing, and must have one if it did.
        let has_its_own = new.len() > self.due.len();
        self.due.extend((has_its_own || has_changed).then_some(before));
        assert_eq!(new.len(), self.due.len());
        let first_new = self.known.len();
        self.known.extend(new.into_iter().zip(self.due.drain(..)));
        (first_new..self.known.len())
            .chain([dice.random_range(0..self.known.len())])
            .for_each(|at| self.brings_back(at));
        has_its_own
    }

    fn check_all(&mut self) {
        // The oldest first, since those are what the restores' own checkpoints push out.
        (0..self.known.len()).for_each(|at| self.brings_back(at));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn after_sigkill_every_change_has_its_checkpoint_and_each_restores_what_it_recorded() {
    survives_kills::<Checkpoints>(4);
}
