//! Which containers a gateway removes, and which it must leave.

use cedarchest::internals::Home;
use serde_json::json;

use super::{AGENT_TOML, IMAGE, containers, docker, docker_home, try_docker};
use crate::support::{TestHome, wait_until};

const FUTURE: &str = "2100-01-01T00:00:00Z";

/// A container with our labels that a gateway, now dead, created and never started.
struct Planted(String);

impl Planted {
    fn new(home: &TestHome, deadline: &str, more: &[&str]) -> Self {
        let zeros = "0".repeat(32);
        let ours = [
            "labels=1".to_owned(),
            format!("home={}", home.path().display()),
            format!("gateway=gw-{zeros}"),
            format!("session=cs-{zeros}"),
            format!("deadline={deadline}"),
        ];
        let labels = ours.iter().map(String::as_str).chain(more.iter().copied());
        let labels: Vec<String> = labels.map(|label| format!("--label=cedarchest.{label}")).collect();
        let labels: Vec<&str> = labels.iter().map(String::as_str).collect();
        Self(docker(&[&["create", "--network=none"], &labels[..], &[IMAGE, "true"]].concat()))
    }

    fn exists(&self) -> bool {
        try_docker(&["inspect", &self.0]).is_ok()
    }
}

impl Drop for Planted {
    fn drop(&mut self) {
        let _ = try_docker(&["rm", "--force", &self.0]);
    }
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_second_gateway_leaves_workspace_containers_to_the_first() {
    let home = docker_home(&[]);
    // Stands in for a first gateway.
    let instance_lock =
        std::fs::File::create(Home::locate(Some(home.path().into())).unwrap().instance_lock_file()).unwrap();
    instance_lock.lock().unwrap();
    let mounted = [&format!("workspace=ws-{}", "0".repeat(32)), "lease-epoch=1"];
    let overdue = Planted::new(&home, "2001-01-01T00:00:00Z", &mounted);
    let exited = Planted::new(&home, FUTURE, &mounted);
    docker(&["start", "--attach", &exited.0]);
    let bare = Planted::new(&home, FUTURE, &[]);
    let stale = Planted::new(&home, FUTURE, &mounted);
    let newer = Planted::new(&home, "2001-01-01T00:00:00Z", &["labels=2"]);

    let mut second = home.serve();
    wait_until("the second gateway's sweep", || {
        ![&overdue, &exited, &bare].iter().any(|planted| planted.exists())
    });
    let mut ann = home.http(&second.url, "ann");
    ann.new_workspace();
    assert!(stale.exists());

    drop(instance_lock);
    let _first = home.serve();
    wait_until("the first gateway's sweep", || !stale.exists());
    ann.ok("computer_screenshot", json!({}));
    second.terminate();
    assert_eq!(containers(&home), [newer.0.as_str()]);
}

#[test]
#[ignore = "needs Docker and the browser's image"]
fn a_gateway_killed_during_ten_starts_leaves_none_of_its_containers_and_touches_no_other() {
    let (home, other_home) = (docker_home(&[]), docker_home(&[]));
    let others = Planted::new(&other_home, "2001-01-01T00:00:00Z", &[]);
    let names: Vec<String> = (0..10).map(|number| format!("e{number}")).collect();
    for name in &names {
        home.write(&format!("agents/{name}/agent.toml"), home.read(AGENT_TOML));
    }
    let mut server = home.serve();
    let mut clients: Vec<_> = names.iter().map(|name| home.stdio(name)).collect();
    for client in &mut clients {
        client.begin("computer_session_start", json!({"workspace": "new"}));
    }
    wait_until("some containers", || containers(&home).len() >= 5);
    server.restart();
    wait_until("every container to go", || containers(&home).is_empty());
    assert!(others.exists());
}
