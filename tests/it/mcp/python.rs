//! The programs beside the tests: the official Python client, and the benchmark with tiny counts.

use std::process::Command;

use crate::support::{BINARY, TestHome, finish};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main_job(transport: &str) {
    // The client's default asks for the newest protocol; `legacy` shakes hands as most agents still do.
    for mode in ["auto", "legacy"] {
        let home = TestHome::empty();
        let mut python = Command::new(format!("{ROOT}/target/python/bin/python"));
        python
            .arg(format!("{ROOT}/tests/python/main_job.py"))
            .arg(BINARY)
            .arg(home.path())
            .args([transport, mode]);
        let finished = finish(&mut python, "").exits(0).says("the notes survived");
        assert!(!finished.stderr.contains("termination failed"), "{finished:?}");
    }
}

#[test]
#[ignore = "needs the Python client: tests/setup/python"]
fn the_official_client_finds_its_notes_after_a_kill_over_stdio() {
    main_job("stdio");
}

#[test]
#[ignore = "needs the Python client: tests/setup/python"]
fn the_official_client_finds_its_notes_after_a_kill_over_http() {
    main_job("http");
}

#[test]
#[ignore = "needs the Python client: tests/setup/python"]
fn the_manuals_python_example_runs() {
    let manual = include_str!("../../../docs/clients.md");
    let example = manual.split("```python\n").nth(1).unwrap().split("```").next().unwrap();
    let office = super::Office::open();
    let mut python = Command::new(format!("{ROOT}/target/python/bin/python"));
    python.env("CEDARCHEST_URL", &office.server.url).env("CEDARCHEST_AGENT_TOKEN", office.home.token("ann"));
    finish(python.env("no_proxy", "*"), example).exits(0).says(r#"{"workspaces":[]}"#);
}

#[test]
#[ignore = "needs python3, bubblewrap, socat, chromium-headless-shell and PostgreSQL"]
fn the_benchmark_runs_its_rows_that_need_no_peer() {
    let scratch = tempfile::tempdir().unwrap();
    let mut bench = Command::new(format!("{ROOT}/tests/benches/run"));
    bench.args(["--quick", "--binary", BINARY, "--scratch"]).arg(scratch.path());
    bench.args(["write", "scale", "agents", "memory", "bridge", "shell", "shell-read", "download", "build"]);
    bench.args(["put", "restore", "checkpoint", "policy-files", "replay", "pages", "server-tools", "red"]);
    // PostgreSQL's own user has to get in.
    std::fs::set_permissions(scratch.path(), std::os::unix::fs::PermissionsExt::from_mode(0o711)).unwrap();
    bench.arg("database");
    finish(&mut bench, "").exits(0).says("| Durable 4 KiB write").says("| Bridge memory");
}
