//! What clients rely on beyond calling a tool: schemas, probes, versions and the list of tools.

use cedarchest::internals::{Code, Language, Operator, ReadMetrics, Role, all_tools, card_views};
use serde_json::{Value, json};

use super::{LIST, Office, READ, START, WRITE, note};
use crate::support::{Client, Server, TestHome, finish, unfence, wait_for, wait_until};

const EVERYTHING: &str = "[capabilities]\ncomputer_use = true\nshell = true\n\
                          [capabilities.computer_use_config]\nworkspace = true\n";

pub fn newest(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
    });
    params
}

#[test]
fn every_schema_is_a_plain_object_of_described_scalars_and_lists_of_strings() {
    let home = TestHome::new().with_agent_toml("ann", EVERYTHING);
    home.edit("config.toml", "none", "docker");
    let _server = home.serve();
    let list = home.stdio("ann").request("tools/list", json!({}));
    let tools = list["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), all_tools().len(), "{list}");
    for tool in tools {
        let schema = tool["inputSchema"].as_object().unwrap();
        assert_eq!(schema["type"], "object");
        assert!(
            schema.keys().all(|key| ["type", "properties", "required"].contains(&key.as_str())),
            "{tool}"
        );
        assert!(tool["outputSchema"].is_null() && tool["annotations"]["readOnlyHint"].is_boolean(), "{tool}");
        for property in schema["properties"].as_object().unwrap().values() {
            let is_list = property["type"] == "array" && property["items"] == json!({"type": "string"});
            assert!(
                is_list || ["string", "integer", "boolean"].contains(&property["type"].as_str().unwrap()),
                "{tool}"
            );
            assert!(!property["description"].as_str().unwrap().is_empty(), "{tool}");
            let plain = ["type", "description", "enum", if is_list { "items" } else { "minimum" }];
            assert!(property.as_object().unwrap().keys().all(|key| plain.contains(&key.as_str())), "{tool}");
        }
    }
}

#[test]
fn the_manual_names_every_tool_and_every_code() {
    let manual = include_str!("../../../docs/tools.md");
    for tool in all_tools() {
        assert!(
            manual.contains(&format!("`{}`", tool.description.name)),
            "{} is not in docs/tools.md",
            tool.description.name
        );
    }
    for code in <Code as strum::IntoEnumIterator>::iter() {
        assert!(manual.contains(&format!("`{code}`")), "{code} is not in docs/tools.md");
    }
}

#[test]
fn a_files_text_is_in_the_content_and_nothing_stands_in_its_place() {
    let office = Office::open();
    let [mut stdio, http] = office.both();
    let id = stdio.new_workspace();
    stdio.ok(WRITE, note(&id, "第一行\r\nsecond"));
    for mut client in [stdio, http] {
        let read = client.call(READ, json!({"workspace_id": id, "path": "note.md"}));
        assert_eq!(unfence(&read.value["content"]), "第一行\r\nsecond");
        assert!(read.result.get("structuredContent").is_none());
    }
}

#[test]
fn probes_get_valid_answers_and_tools_work_afterwards() {
    let office = Office::open();
    for mut client in office.both() {
        assert_eq!(client.request("ping", json!({}))["result"], json!({}));
        for (method, key) in [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ] {
            assert_eq!(client.request(method, json!({}))["result"][key], json!([]), "{method}");
        }
        assert_eq!(client.request("no/such", json!({}))["error"]["code"], -32601);
        assert_eq!(client.request("tools/call", json!({"name": "no_such"}))["error"]["code"], -32602);
        client.ok(LIST, json!({}));
    }
}

#[test]
fn a_client_may_discover_before_it_shakes_hands() {
    let office = Office::open();
    let mut client = Client::stdio(&mut office.home.command(&["mcp", "--agent", "ann"]));
    assert_eq!(client.request("server/discover", json!({}))["error"]["code"], -32602);
    let found = client.request("server/discover", newest(json!({})));
    assert!(
        found["result"]["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")),
        "{found}"
    );
    assert!(client.initialize(json!({}))["instructions"].as_str().unwrap().contains(START));
    client.ok(LIST, json!({}));
}

#[test]
fn the_newest_protocol_needs_no_handshake_even_after_a_restart() {
    let mut office = Office::open();
    let mut client = Client::stdio(&mut office.home.command(&["mcp", "--agent", "ann"]));
    let mut lists =
        || client.request("tools/call", newest(json!({"name": LIST})))["result"]["isError"] == false;
    assert!(lists());
    office.server.restart();
    assert!(lists());
}

#[test]
fn an_employee_with_a_shell_is_steered_to_a_protocol_with_sessions() {
    let home = TestHome::new().with_agent_toml("ann", EVERYTHING);
    let _server = home.serve();
    let mut client = Client::stdio(&mut home.command(&["mcp", "--agent", "ann"]));
    let found = client.request("server/discover", newest(json!({})));
    assert_eq!(found["result"]["supportedVersions"].as_array().unwrap().last().unwrap(), "2025-11-25");
}

#[test]
fn an_employee_is_shown_only_what_it_could_be_allowed() {
    let office = Office::open();
    let mut ann = office.home.stdio("ann");
    let all = ann.tools();
    assert_eq!(all.len(), 11, "no browser and no shell: {all:?}");

    // Rules that depend on the moment or on the arguments hide nothing.
    office.home.write("threat_level", "YELLOW");
    office.home.write(
        "policies/notes.cedar",
        r#"@id("only-notes") forbid (principal, action == Action::"write", resource) unless { context.path like "notes/*" };"#,
    );
    assert_eq!(ann.tools(), all);

    office.home.write(
        "policies/notes.cedar",
        r#"@id("ann-reads") forbid (principal == Employee::"ann", action == Action::"write", resource);"#,
    );
    assert!(!ann.tools().contains(&WRITE.to_owned()));
    assert_eq!(office.home.stdio("bob").tools(), all);

    office.home.edit(
        "agents/bob/agent.toml",
        "[capabilities]\n",
        &format!("[capabilities]\ndenied_tools = [\"{READ}\"]\n"),
    );
    let mut bob = office.home.stdio("bob");
    assert!(!bob.tools().contains(&READ.to_owned()));
    bob.refused(START, json!({}), "threat_level");
}

#[test]
fn stdout_carries_only_json_rpc_however_much_is_logged() {
    let home = TestHome::new().with_employee("ann");
    // With no gateway yet the bridge has something to log. The client fails on any line that is not JSON-RPC.
    let mut bridge = verbose(&home, &["mcp", "--agent", "ann"]);
    let mut ann = Client::stdio(bridge.stderr(std::process::Stdio::null())).initialized();
    let server = Server::start(verbose(&home, &["gateway"]));
    ann.ok(LIST, json!({}));
    assert!(!server.output().contains(&home.token("ann")));
}

#[test]
fn a_call_that_is_cancelled_while_it_waits_for_a_person_does_not_run_on_their_yes() {
    let home = TestHome::new().with_employee("ann");
    finish(&mut home.command(&["user", "add", "root", "--password-stdin"]), "a long enough password")
        .exits(0);
    home.write(
        "policies/ask.cedar",
        r#"@id("ask") forbid (principal, action == Action::"write", resource) unless { context.approved };"#,
    );
    let (server, admin) = (home.embed(), Operator::dashboard("root", Role::Admin));
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    let call = ann.begin(WRITE, note(&id, "once"));
    let card = wait_for("the card", || card_views(&server.gateway, &admin, Language::English).unwrap().pop());
    ann.cancel(call);
    let ended = r#"tool="computer_workspace_write",outcome="cancelled""#;
    wait_until("the call to end", || {
        server.gateway.oversight.metrics(ReadMetrics::Scraper).unwrap().contains(ended)
    });

    server.gateway.gate.decide(&admin, &card.id.to_string(), true).unwrap();
    assert_eq!(ann.ok(LIST, json!({}))["workspaces"][0]["data_revision"], 0);
    assert_eq!(ann.ok(WRITE, note(&id, "once"))["data_revision"], 1, "the yes is kept for the repeat");
}

#[test]
#[ignore = "needs a sandbox runner"]
fn a_commands_output_stays_inside_its_result_however_much_is_logged() {
    let home = TestHome::empty_in(env!("CARGO_TARGET_TMPDIR").as_ref()).with_workspaces("");
    let roots = format!("[capabilities.shell_config]\nroots = [{:?}]", home.beside("root"));
    let home = home.with_agent_toml("ann", &format!("{EVERYTHING}{roots}"));
    let _server = Server::start(verbose(&home, &["gateway"]));
    let mut ann = Client::stdio(&mut verbose(&home, &["mcp", "--agent", "ann"])).initialized();
    assert!(ann.ok("bash", json!({"command": "echo hi"}))["stdout"].as_str().unwrap().contains("hi\n"));
}

fn verbose(home: &TestHome, args: &[&str]) -> std::process::Command {
    let mut command = home.command(args);
    command.env("CEDARCHEST_LOG", "trace");
    command
}
