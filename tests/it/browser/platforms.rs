//! Engines other than this machine's, as far as a proxy before it can play them.

use std::process::Command;

use serde_json::{Value, json};

use super::engine_proxy::EngineProxy;
use super::{docker, docker_home};
use crate::support::{TestHome, finish};

fn through(proxy: &EngineProxy, home: &TestHome, arguments: &[&str]) -> Command {
    let mut command = home.command(arguments);
    command.env("DOCKER_HOST", format!("unix://{}", proxy.socket.display()));
    command
}

/// The report's findings about Docker, as text.
fn verdict(doctor: &mut Command) -> String {
    let report: Value = serde_json::from_str(&finish(doctor, "").stdout).unwrap();
    report["rows"].as_array().unwrap().iter().find(|row| row["id"] == "docker").unwrap().to_string()
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_session_asks_for_no_tmpfs_option_that_podman_refuses() {
    let home = docker_home(&[]);
    let proxy = EngineProxy::beside(&home);
    let _server = proxy.serve(&home);
    let mut ann = home.stdio("ann");
    for option in ["uid=0", "gid=0"] {
        proxy.refuse(option, "unknown mount option");
        ann.ok("computer_session_start", json!({"workspace": "new"}));
        ann.ok("computer_session_stop", json!({}));
    }
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn doctor_starts_a_container_and_names_why_it_fails() {
    let home = docker_home(&[]);
    let proxy = EngineProxy::beside(&home);
    let doctor = || verdict(&mut through(&proxy, &home, &["doctor", "--json"]));
    assert!(doctor().contains("started a container"), "{}", doctor());

    proxy.refuse("/start", "exec /usr/bin/tini: operation not permitted");
    let failed = doctor();
    assert!(failed.contains("no-container") && failed.contains("operation not permitted"), "{failed}");
    proxy.disguise(docker(&["info", "--format", "{{.DockerRootDir}}"]).trim(), "/var/snap/");
    assert!(doctor().contains("is a snap"), "{}", doctor());

    let names = std::fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().contains("trial")).count(), 0);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn the_engine_of_the_context_in_use_is_taken_unless_docker_host_names_one() {
    let home = docker_home(&[]);
    let (proxy, config) = (EngineProxy::beside(&home), home.beside("docker"));
    proxy.refuse("/info", "this is the context's engine");
    let address = format!("host=unix://{}", proxy.socket.display());
    let config = config.to_str().unwrap();
    let doctor = |variables: &[(&str, &str)]| {
        let mut command = home.command(&["doctor", "--json"]);
        verdict(
            command.env_remove("DOCKER_HOST").env("DOCKER_CONFIG", config).envs(variables.iter().copied()),
        )
    };
    docker(&["--config", config, "context", "create", "colima", "--docker", &address]);
    assert!(doctor(&[("DOCKER_CONTEXT", "colima")]).contains("the context's engine"));
    assert!(doctor(&[("DOCKER_CONTEXT", "gone")]).contains("no context"));
    docker(&["--config", config, "context", "use", "colima"]);
    assert!(doctor(&[]).contains("the context's engine"));
    assert!(doctor(&[("DOCKER_HOST", &format!("unix://{config}/none.sock"))]).contains("cannot be reached"));
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_fresh_build_pulls_its_base_unless_that_was_made_here() {
    let home = docker_home(&[]);
    let proxy = EngineProxy::beside(&home);
    let asks = |words: &'static str, flags: &[&str]| {
        let (seen, sight) = std::sync::mpsc::channel();
        proxy.before(words, move || seen.send(()).unwrap());
        proxy.refuse("/build?", "no build is wanted");
        finish(&mut through(&proxy, &home, &[&["image", "build"], flags].concat()), "").exits(1);
        sight.try_recv().is_ok()
    };
    assert!(asks("pull=true", &["--fresh"]));
    assert!(asks("pull=true", &["--fresh", "--base", "debian:never-pulled"]));
    assert!(asks("pull=false", &["--fresh", "--base", "cedarchest-test-base:latest"]));
    assert!(asks("pull=false", &[]));
}
