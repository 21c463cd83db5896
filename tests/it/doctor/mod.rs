//! `doctor`, through the binary, on homes that are sound and homes that are damaged in one way each.

mod home;
mod sandbox;
mod workspaces;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{TestHome, finish};

/// A stopped home in which ann has written `a.md`, and her workspace's id.
pub fn used_home() -> (TestHome, String) {
    let home = TestHome::new().with_workspaces("min_free_bytes = 0").with_employee("ann");
    let gateway = home.embed();
    let mut ann = home.http(&gateway.url, "ann");
    let id = ann.new_workspace();
    ann.ok("computer_workspace_write", json!({ "workspace_id": id, "path": "a.md", "content": "筆記" }));
    drop((ann, gateway));
    (home, id)
}

/// Every file and folder below `root`, with its mode and content.
pub fn tree(root: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(root).into_iter().flatten() {
        let (path, found) = entry.map(|entry| (entry.path(), entry.metadata().unwrap())).unwrap();
        let content = if found.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
        if found.is_dir() {
            all.extend(tree(&path));
        }
        all.insert(path, (found.mode() & 0o777, content));
    }
    all
}

fn chmod(home: &TestHome, relative: &str, mode: u32) {
    fs::set_permissions(home.path().join(relative), fs::Permissions::from_mode(mode)).unwrap();
}

/// Docker is a socket of the test's own, on which nothing listens unless the test does.
fn command(home: &TestHome, args: &[&str]) -> Command {
    let mut command = home.command(&[&["doctor"], args].concat());
    command.env("DOCKER_HOST", format!("unix://{}", home.path().with_file_name("docker.sock").display()));
    command
}

struct Report(Value);

/// Also demands what holds for every report: the exit status, a way to mend each finding, and no lost message.
fn doctor(home: &TestHome) -> Report {
    let run = finish(&mut command(home, &["--json"]), "");
    let report = Report(run.json());
    assert_eq!(run.status, i32::from(report.0["status"] == "fail"));
    assert!(!run.stdout.contains("[doctor-"), "{}", run.stdout);
    report.findings().for_each(|(_, it)| assert_eq!(it["mend"].is_string(), it["status"] != "pass", "{it}"));
    report
}

impl Report {
    fn findings(&self) -> impl Iterator<Item = (&Value, &Value)> {
        let rows = self.0["rows"].as_array().unwrap().iter();
        rows.flat_map(|row| {
            row["findings"].as_array().unwrap().iter().map(move |finding| (&row["id"], finding))
        })
    }

    /// Each warning and failure, as `status row/code`.
    fn problems(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let problems = self.findings().filter(|(_, it)| it["status"] != "pass");
        problems
            .map(|(row, it)| format!("{} {}/{}", text(&it["status"]), text(row), text(&it["code"])))
            .collect()
    }

    #[track_caller]
    fn finding(&self, code: &str) -> &Value {
        self.findings()
            .find(|(_, it)| it["code"] == code)
            .unwrap_or_else(|| panic!("no {code}: {}", self.0))
            .1
    }

    #[track_caller]
    fn says(&self, code: &str, text: &str) {
        let message = self.finding(code)["message"].as_str().unwrap();
        assert!(message.contains(text), "no {text:?} in {message:?}");
    }
}
