//! Workspaces: files, limits, owners, leases, history and what survives a crash.

mod blob_kills;
mod blobs;
mod churn;
mod crashes;
mod denied_tools;
mod editing;
mod faults;
mod files;
mod history;
mod host_edits;
mod kills;
mod leases;
mod model;
mod names;
mod on_postgres;
mod owners;
mod races;
mod results;
mod rig;
mod saboteur;
mod searching;
mod seeded;
mod site_policies;
mod stand_ins;
mod switches;
mod transfers;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Answer, Client, Server, TestHome, rounds, unfence};

const START: &str = "computer_session_start";
const STOP: &str = "computer_session_stop";

/// The real gateway, and `ann` in a session on a new workspace.
struct Desk {
    ann: Client,
    id: String,
    server: Server,
    home: TestHome,
}

impl Desk {
    fn new() -> Self {
        Self::with("")
    }

    /// `limits` continues `[computer_use.workspaces]`.
    fn with(limits: &str) -> Self {
        let home = TestHome::empty().with_workspaces(limits).with_employee("ann").with_employee("bob");
        let server = home.serve();
        let mut ann = home.stdio("ann");
        Self { id: ann.new_workspace(), ann, server, home }
    }

    /// `verb` completes `computer_workspace_`; the workspace's id is filled in.
    fn call(&mut self, verb: &str, arguments: Value) -> Answer {
        self.ann.call(&tool(verb), with_id(&self.id, arguments))
    }

    #[track_caller]
    fn ok(&mut self, verb: &str, arguments: Value) -> Value {
        self.ann.ok(&tool(verb), with_id(&self.id, arguments))
    }

    /// Returns the refusal's message.
    #[track_caller]
    fn refused(&mut self, verb: &str, arguments: Value, code: &str) -> String {
        self.ann.refused(&tool(verb), with_id(&self.id, arguments), code)["message"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    fn write(&mut self, path: &str, content: &str) -> Value {
        self.ok("write", json!({"path": path, "content": content}))
    }

    #[track_caller]
    fn read(&mut self, path: &str) -> String {
        unfence(&self.ok("read", json!({"path": path}))["content"]).to_owned()
    }

    #[track_caller]
    fn read_at(&mut self, path: &str, revision: i64) -> String {
        unfence(&self.ok("read", json!({"path": path, "revision": revision}))["content"]).to_owned()
    }

    #[track_caller]
    fn list(&mut self) -> Value {
        self.ok("list", json!({}))["workspaces"][0].take()
    }

    #[track_caller]
    fn paths(&mut self) -> Vec<String> {
        column(&self.list()["files"], "path")
    }

    #[track_caller]
    fn attach(&mut self) -> Value {
        self.ann.ok(START, json!({"workspace": self.id}))
    }

    fn data(&self) -> PathBuf {
        self.home.path().join("computer_workspaces").join(&self.id).join("data")
    }
}

fn tool(verb: &str) -> String {
    format!("computer_workspace_{verb}")
}

fn with_id(id: &str, mut arguments: Value) -> Value {
    arguments["workspace_id"] = id.into();
    arguments
}

fn column(rows: &Value, name: &str) -> Vec<String> {
    let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), String::from);
    rows.as_array().unwrap().iter().map(|row| text(&row[name])).collect()
}

/// Every regular file below `folder`.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The files of a home whose bytes include `needle`. Another process does the looking, because closing a
/// database's file would drop this process's SQLite locks on it.
fn files_holding(home: &TestHome, needle: &str) -> Vec<String> {
    let found = std::process::Command::new("grep")
        .args(["-rlF", needle, "."])
        .current_dir(home.path())
        .output()
        .unwrap();
    String::from_utf8(found.stdout).unwrap().lines().map(String::from).collect()
}
