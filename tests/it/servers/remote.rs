//! A server that speaks Streamable HTTP.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::{Calls, SECRET, Servers, UNRULY, of_servers, usual_tools};
use crate::shell::rig::{Rig, holds};
use crate::support::TestHome;

struct Remote(Child);

impl Drop for Remote {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs Python"]
fn a_call_is_a_connection_has_its_headers_and_is_never_sent_again() {
    let rig = Rig::new();
    rig.offer("lab", usual_tools());
    let mut python = Command::new("/usr/bin/python3");
    python.arg(rig.file("unruly.py", UNRULY)).arg("--http").arg(rig.folder("lab")).env_clear();
    let mut remote = Remote(python.stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(remote.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (url, header) = (format!("http://127.0.0.1:{port}/mcp"), format!("Authorization: Bearer {SECRET}"));
    rig.cli(&["server", "add", "lab", "--url", &url, "--header", &header]).exits(0);
    rig.give("ann", &["lab"], "");
    let (gateway, mut ann) = rig.start();
    assert_eq!(ann.does("env", ""), "you sent [masked]");
    assert!(
        fs::read_to_string(rig.folder("lab").join("headers"))
            .unwrap()
            .lines()
            .all(|line| line.contains(SECRET))
    );
    for fault in ["drop", "forget", "redirect", "huge"] {
        let refusal = ann.refused("lab__look", json!({"do": fault}), "server_unavailable");
        assert!(holds(&refusal["message"], "not sent again"), "{refusal}");
        assert_eq!(ann.does("say", "again"), "again");
        assert_eq!(rig.calls("lab").iter().filter(|call| call["do"] == fault).count(), 1);
    }
    rig.policy(
        r#"@id("inside") forbid (principal, action == Action::"connect", resource == Host::"127.0.0.1");"#,
    );
    ann.refused("lab__look", json!({}), "policy_denied");
    rig.policy("");
    rig.file("of-lab/locked", "");
    for _ in 0..2 {
        assert!(!ann.refused("lab__look", json!({}), "server_unavailable").to_string().contains(SECRET));
    }
    assert!(!rig.cli(&["server", "pin", "lab"]).exits(1).stderr.contains(SECRET));
    drop(remote);
    rig.cli(&["server", "pin", "lab"]).exits(1).says("Connection refused");
    ann.refused("lab__look", json!({}), "server_unavailable");
    assert!(!gateway.output().contains(SECRET));
}

#[test]
fn another_gateway_is_a_server_like_any_other_and_no_header_goes_in_the_clear() {
    let (rig, far) = (Rig::new(), TestHome::new().with_employee("bob"));
    let far_gateway = far.serve();
    let (url, header) =
        (format!("{}/mcp", far_gateway.url), format!("Authorization: Bearer {}", far.token("bob")));
    rig.cli(&["server", "add", "far", "--url", &url]).exits(1).says("could not be started");
    rig.cli(&["server", "add", "far", "--url", "http://mcp.example.test/mcp", "--header", &header])
        .exits(1)
        .says("https://");
    rig.cli(&["server", "add", "far", "--url", &url, "--header", &header]).exits(0);
    rig.give("ann", &["far"], "");
    let (_gateway, mut ann) = rig.start();
    assert!(of_servers(&mut ann).contains(&"far__computer_workspace_read".to_owned()));
    assert_eq!(ann.ok("far__computer_workspace_list", json!({}))["workspaces"], json!([]));
}
