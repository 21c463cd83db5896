//! What a client is told of its tools, at the start and when they change.

use std::io::{BufRead, BufReader};

use cedarchest::internals::all_tools;
use serde_json::json;

use super::{Office, START, WRITE};
use crate::support::{Client, TestHome, http_agent};

const CHANGED: &str = "notifications/tools/list_changed";

#[test]
fn the_instructions_name_only_the_tools_that_the_employee_has() {
    let files = "computer_use = true\ncomputer_use_config.workspace = true\n";
    let reader = format!("{files}denied_tools = [\"{WRITE}\"]\n");
    let home = [("files", files), ("reader", &reader), ("shell", "shell = true\n"), ("none", "")]
        .into_iter()
        .fold(TestHome::new(), |home, (name, toml)| {
            home.with_agent_toml(name, &format!("[capabilities]\n{toml}"))
        });
    let _server = home.serve();
    for (name, said, unsaid) in [
        ("files", START, "browser"),
        ("reader", "earlier work", "attach"),
        ("shell", "sandbox", "orkspace"),
        ("none", "refusal", "sandbox"),
    ] {
        let mut client = Client::stdio(&mut home.command(&["mcp", "--agent", name]));
        let told = client.initialize(json!({}))["instructions"].as_str().unwrap().to_owned();
        assert!(told.contains(said) && !told.contains(unsaid), "{name}: {told}");
        let tools = client.tools();
        assert!(told.split('`').skip(1).step_by(2).all(|named| tools.contains(&named.to_owned())), "{told}");
    }
}

#[test]
fn every_name_in_the_instructions_is_a_tool_s() {
    let mut named = include_str!("../../../src/mcp/instructions.md").split('`').skip(1).step_by(2);
    assert!(named.all(|name| all_tools().iter().any(|tool| tool.description.name == name)));
}

#[test]
fn a_change_of_tools_is_announced_over_both_transports() {
    let office = Office::open();
    let [mut stdio, http] = office.both();
    let stream = http_agent()
        .get(format!("{}/mcp", office.server.url))
        .header("Authorization", format!("Bearer {}", office.home.token("ann")))
        .header("Accept", "text/event-stream")
        .header("Mcp-Session-Id", http.session_id());
    let mut events = BufReader::new(stream.call().unwrap().into_body().into_reader()).lines();
    let mut is_announced = |has_write: bool| {
        stdio.receive(|message| message["method"] == CHANGED);
        assert!(events.any(|line| line.unwrap().contains(CHANGED)));
        assert_eq!(stdio.tools().contains(&WRITE.to_owned()), has_write);
    };
    office.home.edit("agents/ann/agent.toml", "workspace = true", "workspace = false");
    is_announced(false);
    office.home.edit("agents/ann/agent.toml", "workspace = false", "workspace = true");
    is_announced(true);
    office
        .home
        .write("policies/a.cedar", r#"@id("a") forbid (principal, action == Action::"write", resource);"#);
    is_announced(false);
    office.home.write("policies/a.cedar", "");
    is_announced(true);
    office.home.edit("config.toml", "enabled = true", "enabled = false");
    is_announced(false);
}
