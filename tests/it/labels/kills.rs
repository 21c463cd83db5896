//! SIGKILL while labelled content is shown and written. A label is ahead of its content, so wherever that has arrived,
//! the label must be there after the restart.

use std::fs;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use super::{CONFIDENTIAL, Desk, NONE, Office, PAYROLL};
use crate::dashboard::Visitor;
use crate::support::kills::{Store, acknowledged, survives_kills};
use crate::support::{Client, Server, TestHome, unfence};

const NAMES: [&str; 2] = ["ann", "bob"];
const ANN: usize = 0;
const BOB: usize = 1;
/// What the payroll says, and nothing else does.
const SECRET: &str = "5100";
const COPY: &str = "notes/plan.md";

enum Step {
    /// This employee is shown the secret.
    Sees(usize, &'static str, Value),
    /// `ann` puts it into [`COPY`], with this text.
    Copies(String),
    /// `ann` puts it into this file of the root.
    Leaves(String, &'static str, Value),
    Cleared(usize),
}

/// `bob` has `ann`'s root and may read her workspace. Each round begins with no label anywhere. Fields drop in order.
struct Labels {
    ann: Desk,
    bob: Client,
    office: Office,
    steps: usize,
    /// Whether each employee must have the label.
    labelled: [bool; 2],
    copy: String,
    left: Vec<String>,
}

impl Labels {
    fn has_label(&self, who: usize) -> bool {
        self.office.labels(NAMES[who]) == CONFIDENTIAL
    }

    fn in_workspace(&self, mut arguments: Value) -> Value {
        arguments["workspace_id"] = json!(self.ann.id);
        arguments
    }
}

impl Store for Labels {
    type Step = Step;

    fn new(_: u64) -> Self {
        let office = Office::new(PAYROLL);
        office.employ("bob", "ann", "");
        let (mut ann, bob) = (office.desk("ann"), office.client("bob"));
        office.share(&ann.id, "bob");
        ann.write(COPY, "plain");
        Self { ann, bob, office, steps: 0, labelled: [false; 2], copy: "plain".into(), left: Vec::new() }
    }

    fn gateway(&mut self) -> (&mut Server, &TestHome) {
        (&mut self.office.server, &self.office.rig.home)
    }

    fn plan(&mut self, dice: &mut TestRng) -> Step {
        self.steps += 1;
        let (file, text) = (format!("f{}", self.steps), format!("{SECRET} in step {}", self.steps));
        let read =
            |who, path| Step::Sees(who, "computer_workspace_read", self.in_workspace(json!({"path": path})));
        match (dice.random_range(0..9), self.labelled, self.left.last()) {
            (0 | 1, ..) => {
                let export = self.in_workspace(json!({"path": "payroll/june.csv", "file_path": file}));
                Step::Leaves(file, "computer_workspace_export", export)
            }
            (2 | 3, [_, false], Some(left)) => Step::Sees(BOB, "read", json!({"file_path": left})),
            (2..=4, [_, false], _) if self.copy.contains(SECRET) => read(BOB, COPY),
            (2, [_, true], _) => Step::Cleared(BOB),
            (2 | 3, [false, _], _) => {
                Step::Sees(ANN, "computer_workspace_search", self.in_workspace(json!({"query": SECRET})))
            }
            (_, [false, _], _) => read(ANN, "payroll/june.csv"),
            (2..=4, ..) => Step::Copies(text),
            (5, ..) => Step::Leaves(file.clone(), "write", json!({"file_path": file, "content": text})),
            (6 | 7, ..) => {
                Step::Leaves(file.clone(), "bash", json!({"command": format!("echo {text} > {file}")}))
            }
            _ => Step::Cleared(ANN),
        }
    }

    fn take(&mut self, step: &Step) -> bool {
        let done = match step {
            Step::Sees(who, tool, arguments) => {
                let client = if *who == ANN { &mut self.ann.client } else { &mut self.bob };
                acknowledged(client.call(tool, arguments.clone())).map(|shown| {
                    assert!(shown.to_string().contains(SECRET), "{shown}");
                    self.labelled[*who] = true;
                })
            }
            Step::Copies(text) => {
                let write = self.in_workspace(json!({"path": COPY, "content": text}));
                acknowledged(self.ann.client.call("computer_workspace_write", write))
                    .map(|_| self.copy.clone_from(text))
            }
            Step::Leaves(file, tool, arguments) => {
                acknowledged(self.ann.client.call(tool, arguments.clone())).map(|_| {
                    self.labelled[ANN] = true;
                    self.left.push(file.clone());
                })
            }
            Step::Cleared(who) => {
                let is_done =
                    self.office.ada.gets_through("employees.clear_labels", json!({"name": NAMES[*who]}));
                is_done.then(|| self.labelled[*who] = false)
            }
        };
        done.is_some()
    }

    fn check(&mut self, cut_off: Step, _: &mut TestRng) -> bool {
        self.office.ada = Visitor::login(&self.office.server.url, "ada");
        let (root, found) = (self.office.root("ann"), [ANN, BOB].map(|who| self.has_label(who)));
        let holds_it =
            |file: &String| fs::read_to_string(root.join(file)).is_ok_and(|it| it.contains(SECRET));
        assert!(self.left.iter().all(holds_it), "{:?}", self.left);
        let (mut expected, mut has_arrived) = (self.labelled, false);
        match &cut_off {
            Step::Sees(who, ..) => expected[*who] |= found[*who],
            Step::Cleared(who) => expected[*who] = found[*who],
            Step::Leaves(file, ..) => {
                has_arrived = holds_it(file);
                expected[ANN] |= found[ANN] || has_arrived;
            }
            Step::Copies(_) => {}
        }
        assert_eq!(found, expected);

        let copy = unfence(&self.ann.does("read", json!({"path": COPY}))["content"]).to_owned();
        has_arrived |= matches!(&cut_off, Step::Copies(text) if *text == copy);
        assert!(copy == self.copy || has_arrived && matches!(cut_off, Step::Copies(_)), "{copy}");
        assert_eq!(self.ann.labels_of(COPY), if copy.contains(SECRET) { &CONFIDENTIAL[..] } else { &NONE });

        // Whatever its name, so that a draft counts too.
        let files = fs::read_dir(&root).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        for file in files.collect::<Vec<_>>() {
            if holds_it(&file) {
                self.office.clear("bob");
                self.bob.ok("read", json!({"file_path": file}));
                assert!(self.has_label(BOB), "{file}");
            }
            fs::remove_file(root.join(file)).unwrap();
        }

        for name in NAMES {
            self.office.ada.ok("employees.clear_labels", json!({"name": name, "folders": true}));
        }
        self.ann.client.ok("computer_session_start", json!({"workspace": self.ann.id}));
        self.ann.write(COPY, "plain");
        let has_left_something = has_arrived || found != self.labelled;
        (self.labelled, self.copy, self.left) = ([false; 2], "plain".into(), Vec::new());
        has_left_something
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn after_sigkill_whatever_was_shown_or_written_has_its_label() {
    survives_kills::<Labels>(4);
}
