//! The reviewer's tools, and the evidence that the policies do what they claim.

mod check;
mod diff;
mod engine;
mod examples;
mod explain;
mod install;
mod matrix;
mod model;
mod other_ways;
mod proofs;
mod replay;
mod slips;
mod spellings;
mod via;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cedarchest::internals::{Matrix, MatrixRow, Subject, matrix};
use cedarchest::policy::{Builtin, Engine};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::TestHome;

const NO_DRAFTS: &str = r#"@id("no-drafts") @reason("Write under notes/ instead.")
forbid (principal == Employee::"ann", action == Action::"write", resource)
when { context.path like "drafts/*" };
"#;

/// The built-in policies, with no site's.
pub static BUILTIN: LazyLock<Subject> = LazyLock::new(|| {
    Subject::new(&Builtin::embedded().schema, Arc::new(Engine::builtin().unwrap())).unwrap()
});

static MATRIX: LazyLock<Matrix> = LazyLock::new(|| matrix(&BUILTIN).unwrap());

fn matrix_rows() -> impl Iterator<Item = &'static MatrixRow> {
    MATRIX.tables.iter().flat_map(|table| &table.rows)
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Makes a folder beside the home, and returns its path as an argument.
fn folder(home: &TestHome, name: &str, files: &[(&str, &str)]) -> String {
    let folder = home.beside(name);
    for (name, text) in files {
        fs::write(folder.join(name), text).unwrap();
    }
    folder.display().to_string()
}

fn file(home: &TestHome, name: &str, text: &str) -> String {
    format!("{}/{name}", folder(home, "proposed", &[(name, text)]))
}

/// The messages of `policy check` about one policy or list.
fn warnings_of(home: &TestHome, policy: &str) -> Vec<String> {
    let report = home.cli(&["policy", "check", "--json"]).exits(0).json();
    let warnings = report["warnings"].as_array().unwrap().iter().filter(|one| one["policy"] == policy);
    warnings.map(|one| one["message"].as_str().unwrap().to_owned()).collect()
}

fn forbid(id: &str, actions: &[&str], clauses: &str) -> String {
    let actions: Vec<String> = actions.iter().map(|action| format!("Action::{action:?}")).collect();
    format!("@id({id:?}) forbid (principal, action in [{}], resource) {clauses};\n", actions.join(", "))
}

fn note(workspace: &str, path: &str) -> Value {
    json!({ "workspace_id": workspace, "path": path, "content": "text" })
}

/// The same cases on every run. `tests/long` asks for more of them.
fn seeded(cases: u32) -> TestRunner {
    TestRunner::new(Config { rng_seed: RngSeed::Fixed(6), ..crate::support::cases(cases, cases * 20) })
}
