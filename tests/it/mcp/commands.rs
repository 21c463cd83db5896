//! `up`, `gateway`, `call`, `connect`, and the help that ships with them.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{LIST, Office, START, WRITE, note};
use crate::support::{Client, Server, TestHome, finish};

/// Starts a server entry of a client's configuration as that client would: from anywhere, with no environment.
fn launch(entry: &Value) -> Client {
    let mut command = Command::new(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    Client::stdio(command.env_clear().current_dir("/")).initialized()
}

fn first_json(text: &str) -> Value {
    serde_json::Deserializer::from_str(&text[text.find('{').unwrap()..]).into_iter().next().unwrap().unwrap()
}

#[test]
fn one_command_and_one_paste_lead_to_a_saved_note() {
    let home = TestHome::empty();
    let server = Server::start(home.command(&["up", "--runtime", "none"]));
    let said = server.output();
    assert!(said.contains("config.toml") && said.contains("agents/assistant/agent.toml"), "{said}");
    assert!(said.contains(&format!("{}/setup?", server.url)), "{said}");
    assert!(!said.contains(&home.token("assistant")));
    let mode = |path: &str| home.path().join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("config.toml")), (0o700, 0o600));
    assert!(!home.path().join("computer_workspaces.db").exists());

    let mut assistant = launch(&first_json(&said)["mcpServers"]["cedarchest"]);
    let id = assistant.new_workspace();
    assert_eq!(assistant.ok(WRITE, note(&id, "hello"))["data_revision"], 1);
}

#[test]
fn up_chooses_no_browser_when_docker_is_not_there_and_says_so() {
    let home = TestHome::empty();
    let mut up = home.command(&["up"]);
    up.env("DOCKER_HOST", format!("unix://{}/absent.sock", home.beside("run").display()));
    let server = Server::start(up);
    assert!(home.read("config.toml").contains(r#"runtime = "none""#));
    assert!(server.output().contains("no browser"), "{}", server.output());
}

#[test]
fn up_never_changes_an_existing_configuration() {
    let home = TestHome::empty().with_employee("ann");
    home.write("config.toml", "# mine\r\n[computer_use]\r\nruntime = \"none\"");
    let server = Server::start(home.command(&["up", "--runtime", "docker"]));
    assert_eq!(home.read("config.toml"), "# mine\r\n[computer_use]\r\nruntime = \"none\"");
    assert!(!home.path().join("agents/assistant").exists());
    assert!(server.output().contains("--runtime was not applied"), "{}", server.output());
    launch(&first_json(&server.output())["mcpServers"]["cedarchest-ann"]).refused(
        START,
        json!({"workspace": "new"}),
        "disabled",
    );
}

#[test]
fn a_port_in_use_or_a_missing_home_is_explained_and_nothing_is_written() {
    let (taken, home) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), TestHome::empty());
    home.cli(&["up", "--listen", &taken.local_addr().unwrap().to_string()]).exits(1).says("--listen");
    home.cli(&["gateway", "--listen", "127.0.0.1:0"]).exits(1).says("cedarchest up");
    assert!(!home.path().exists());
}

#[test]
fn sigint_and_sigterm_release_leases() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut office = Office::open();
        let [mut ann, _idle] = office.both();
        ann.new_workspace();
        // The registry itself is read: to the tools, a dead gateway's lease looks just like a released one.
        let registry = rusqlite::Connection::open(office.home.path().join("computer_workspaces.db")).unwrap();
        let holders = || {
            registry.query_one("SELECT count(lease_holder) FROM workspaces", [], |row| row.get::<_, i64>(0))
        };
        assert_eq!(holders().unwrap(), 1);
        assert!(office.server.stop(signal).success());
        assert_eq!(holders().unwrap(), 0);
    }
}

#[test]
fn call_prints_the_result_and_exits_by_it() {
    let mut office = Office::open();
    let home = &office.home;
    let call = |args: &[&str]| home.cli(&[&["call", "--agent", "ann"], args].concat());
    let id = call(&[START, r#"{"workspace": "new"}"#]).exits(0).json()["workspace_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let text = "\u{1b}[2J\u{9b}\u{202e}界";
    finish(&mut home.command(&["call", "--agent", "ann", WRITE, "-"]), note(&id, text).to_string()).exits(0);
    let read =
        call(&["computer_workspace_read", &json!({"workspace_id": id, "path": "note.md"}).to_string()])
            .exits(0);
    assert!(!read.stdout.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_eq!(crate::support::unfence(&read.json()["content"]), text);

    assert_eq!(call(&[WRITE]).exits(1).json()["code"], "invalid_arguments");
    call(&["no_such_tool"]).exits(1).says("There is no tool");
    call(&[LIST, "{nope"]).exits(2).says("one JSON object");
    call(&[]).exits(0).says("computer_workspace_write(workspace_id, path, content, expected_revision?)");
    office.server.kill();
    assert_eq!(call(&[LIST]).exits(1).json()["code"], "gateway_unavailable");
}

#[test]
fn every_clients_configuration_starts_a_working_bridge_and_holds_no_token() {
    let awkward = TestHome::empty();
    let home =
        TestHome::empty_in(&awkward.beside("it's 我的 \"home\"")).with_workspaces("").with_employee("ann");
    let (_server, token) = (home.serve(), home.token("ann"));
    for (client, key) in [
        ("claude-code", "mcpServers"),
        ("claude-desktop", "mcpServers"),
        ("cursor", "mcpServers"),
        ("vscode", "servers"),
        ("codex", "mcp_servers"),
    ] {
        let printed = home.cli(&["connect", client, "--agent", "ann"]).exits(0).stdout;
        assert!(!printed.contains(&token));
        let config = if client == "codex" { toml::from_str(&printed).unwrap() } else { first_json(&printed) };
        launch(&config[key]["cedarchest-ann"]).ok(LIST, json!({}));
    }
    home.cli(&["connect", "cursor", "--agent", "anne"]).exits(1).says("no employee anne");

    let files = home.cli(&["connect", "claude-code", "--agent", "ann", "--json"]).exits(0).json();
    let hook =
        &first_json(files["files"][1]["content"].as_str().unwrap())["hooks"]["PreToolUse"][0]["hooks"][0];
    let read = |path| json!({"hook_event_name": "PreToolUse", "cwd": "/", "tool_name": "Read", "tool_input": {"file_path": path}});
    let mut shell = Command::new("sh");
    shell.args(["-c", hook["command"].as_str().unwrap()]);
    finish(&mut shell, read(home.path().join("config.toml")).to_string()).exits(2);
    finish(&mut shell, read(home.beside("project").join("a.md")).to_string()).exits(0);
}

#[test]
fn every_command_has_examples_a_manual_page_and_completions() {
    let home = TestHome::empty();
    let help = home.cli(&["--help"]).exits(0).stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let verbs =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let verbs: Vec<_> = verbs.filter(|verb| *verb != "help").collect();
    assert!(verbs.contains(&"up") && verbs.contains(&"restore"), "{verbs:?}");
    let pages = home.beside("man");
    home.cli(&["man", "--dir", pages.to_str().unwrap()]).exits(0);
    home.cli(&["man"]).exits(0).says(".TH cedarchest 1");
    let completions = home.cli(&["completions", "bash"]).exits(0).stdout;
    for verb in verbs {
        home.cli(&[verb, "--help"]).exits(0).says("Example");
        assert!(pages.join(format!("cedarchest-{verb}.1")).exists() && completions.contains(verb), "{verb}");
    }
    home.cli(&["no-such-command"]).exits(2);
}
