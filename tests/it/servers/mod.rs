//! Other MCP servers behind the gateway: real ones from PyPI, and one that misbehaves on request.

mod faults;
mod git;
mod pinning;
mod remote;
mod rules;
mod sandbox;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::shell::rig::Rig;
use crate::support::{Client, Finished, finish};

const UNRULY: &str = include_str!("../../python/unruly.py");
const SECRET: &str = "dummy-4f9Qz7-secret";

fn tool(name: &str, read_only: bool) -> Value {
    let properties = json!({
        "do": {"type": "string"}, "what": {"type": "string"}, "count": {"type": "integer"}, "amount": {"type": "number"},
        "password": {"type": "string"}, "description": {"type": "string"}, "tags": {"type": "array", "items": {"type": "string"}},
    });
    let schema = json!({"type": "object", "properties": properties});
    json!({"name": name, "description": "Does it.", "inputSchema": schema, "annotations": {"readOnlyHint": read_only}})
}

fn usual_tools() -> Value {
    json!([tool("look", true), tool("createIssue", false), tool("peek", true)])
}

/// The servers of a rig. Each has a folder beside the home, in which it finds its tools and notes its calls.
pub trait Servers {
    fn folder(&self, server: &str) -> PathBuf;
    fn offer(&self, server: &str, tools: Value);
    fn cli(&self, args: &[&str]) -> Finished;
    /// `server add` of the unruly server.
    fn add(&self, server: &str, flags: &[&str]) -> Finished;
    /// `more` continues `[capabilities]`.
    fn give(&self, employee: &str, servers: &[&str], more: &str);
    fn policy(&self, text: &str);
    fn calls(&self, server: &str) -> Vec<Value>;
    /// With the server `lab`, which `ann` has.
    fn with_lab(self, flags: &[&str]) -> Self;
}

impl Servers for Rig {
    fn folder(&self, server: &str) -> PathBuf {
        self.home.beside(&format!("of-{server}"))
    }

    fn offer(&self, server: &str, tools: Value) {
        fs::rename(self.file("draft", tools.to_string()), self.folder(server).join("tools.json")).unwrap();
        self.uid.inspect(|uid| std::os::unix::fs::chown(self.folder(server), Some(*uid), None).unwrap());
    }

    fn cli(&self, args: &[&str]) -> Finished {
        finish(self.command(args).env("API_TOKEN", SECRET).env("NOT_GIVEN", "1"), "")
    }

    fn add(&self, server: &str, flags: &[&str]) -> Finished {
        let (program, folder) = (self.file("programs/unruly.py", UNRULY), self.folder(server));
        if !folder.join("tools.json").exists() {
            self.offer(server, usual_tools());
        }
        let [program, folder] = [&program, &folder].map(|path| path.to_str().unwrap());
        self.cli(
            &[&["server", "add", server, "--writable", folder], flags, &["--", "python3", program, folder]]
                .concat(),
        )
    }

    fn give(&self, employee: &str, servers: &[&str], more: &str) {
        let (servers, roots) = (json!(servers), json!([self.root]));
        let toml = format!(
            "[capabilities]\nshell = true\nshell_config.roots = {roots}\nservers = {servers}\n{more}\n"
        );
        self.home.write(&format!("agents/{employee}/agent.toml"), toml);
        self.hand_over();
    }

    fn policy(&self, text: &str) {
        self.home.write("policies/site.cedar", text);
        self.hand_over();
    }

    fn calls(&self, server: &str) -> Vec<Value> {
        let noted = fs::read_to_string(self.folder(server).join("calls")).unwrap_or_default();
        noted.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn with_lab(self, flags: &[&str]) -> Self {
        self.add("lab", flags).exits(0);
        self.give("ann", &["lab"], "");
        self
    }
}

pub trait Calls {
    fn result(&mut self, tool: &str, arguments: Value) -> Value;
    /// The first text of a call that must succeed.
    fn text(&mut self, tool: &str, arguments: Value) -> String;
    /// What `lab` answers when it is told to do this.
    fn does(&mut self, act: &str, what: &str) -> String;
}

impl Calls for Client {
    #[track_caller]
    fn result(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_ne!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{result}")).to_owned()
    }

    #[track_caller]
    fn does(&mut self, act: &str, what: &str) -> String {
        self.text("lab__look", json!({"do": act, "what": what}))
    }
}

fn of_servers(client: &mut Client) -> Vec<String> {
    client.tools().into_iter().filter(|name| name.contains("__")).collect()
}
