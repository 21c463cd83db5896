//! A workspace as plain maps, and a seeded stream of changes whose paths get in each other's way.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const PATHS: [&str; 9] = ["a", "A", "a/b", "a/B", "A/c", "a/c", "a/b/c/界", "d", "d/e"];

pub type Files = BTreeMap<String, String>;

pub struct Change {
    /// Completes `computer_workspace_`.
    pub verb: &'static str,
    pub arguments: Value,
    /// The files afterwards, or the refusal's code.
    pub outcome: Result<Files, &'static str>,
}

pub struct Model {
    /// The files of each revision so far.
    pub revisions: Vec<Files>,
    dice: u64,
}

impl Model {
    pub fn seeded(seed: u64) -> Self {
        Self { revisions: vec![Files::new()], dice: seed }
    }

    pub fn files(&self) -> &Files {
        self.revisions.last().unwrap()
    }

    /// A number below `sides`, from Knuth's MMIX generator.
    pub fn roll(&mut self, sides: usize) -> usize {
        self.dice = self.dice.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.dice >> 33) as usize % sides
    }

    pub fn next_change(&mut self) -> Change {
        let (mut files, count) = (self.files().clone(), self.revisions.len());
        let (any, revision) = (PATHS[self.roll(PATHS.len())], count - 1 - self.roll(count.min(40)));
        // Mostly a file that is there.
        let there = files.keys().nth(self.roll(files.len() + 1)).map_or(any, String::as_str).to_owned();
        let (verb, arguments, outcome) = match self.roll(9) {
            0..=2 => {
                let content = format!("{count}\r\n{}!", "文".repeat(self.roll(2000)));
                ("write", json!({"path": any, "content": content}), put(files, any, content))
            }
            3 => {
                let edited =
                    files.remove(&there).map(|text| text.replace('!', "?!")).ok_or(missing(&files, &there));
                let edit = json!({"path": there, "old_string": "!", "new_string": "?!"});
                ("edit", edit, edited.and_then(|text| put(files, &there, text)))
            }
            4 | 5 => {
                let (taken, text) =
                    (files.contains_key(any), files.remove(&there).ok_or(missing(&files, &there)));
                let moved =
                    text.and_then(|text| if taken { Err("path_conflict") } else { put(files, any, text) });
                ("move", json!({"from": there, "to": any}), moved)
            }
            6 => {
                let removed = files.remove(&there).ok_or(missing(&files, &there));
                ("remove", json!({"path": there}), removed.map(|_| files))
            }
            7 => {
                let text = self.revisions[revision].get(any).cloned().ok_or("not_found");
                (
                    "restore",
                    json!({"revision": revision, "path": any}),
                    text.and_then(|text| put(files, any, text)),
                )
            }
            _ => ("restore", json!({"revision": revision}), Ok(self.revisions[revision].clone())),
        };
        Change { verb, arguments, outcome }
    }
}

fn missing(files: &Files, path: &str) -> &'static str {
    let is_folder = files.keys().any(|other| other.starts_with(&format!("{path}/")));
    if is_folder { "path_conflict" } else { "not_found" }
}

/// Two paths can stand together only if they part at names that differ by more than letter case.
fn put(mut files: Files, path: &str, text: String) -> Result<Files, &'static str> {
    let apart = |other: &String| {
        let parting = path.split('/').zip(other.split('/')).find(|(ours, theirs)| ours != theirs);
        other == path || parting.is_some_and(|(ours, theirs)| !ours.eq_ignore_ascii_case(theirs))
    };
    if !files.keys().all(apart) {
        return Err("path_conflict");
    }
    files.insert(path.to_owned(), text);
    Ok(files)
}
