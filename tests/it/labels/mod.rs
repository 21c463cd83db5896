//! Labels, budgets and secrets as facts, and the policies that are learned from the log.

mod asking;
mod budgets;
mod clearing;
mod kills;
mod learning;
mod model;
mod payroll;
mod proofs;
mod shell;
mod workspaces;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::browser::site::Site;
use crate::dashboard::{PASSWORD, Visitor};
use crate::shell::rig::{Rig, Shell};
use crate::support::{Client, Server, finish};

const PAYROLL: &str = r#"
@id("payroll-is-confidential") @label("confidential")
permit (principal, action == Action::"read", resource) when { context.path like "payroll/*" };
"#;
const STAYS_INSIDE: &str = r#"
@id("confidential-stays-inside") @reason("You have read confidential files, so nothing goes out.")
forbid (principal, action in [Action::"connect", Action::"call_tool", Action::"exec"], resource)
when { principal.labels.contains("confidential") }
unless { context has mode && context.mode != Preset::"danger-full-access" };
"#;
const CONFIDENTIAL: [&str; 1] = ["confidential"];
const NONE: [&str; 0] = [];

/// `ann`, `bob` and `cy` have workspaces, a browser's and a shell's way to `site`, and a root each. Fields drop in order.
struct Office {
    ada: Visitor,
    server: Server,
    site: Site,
    rig: Rig,
}

/// An employee's client, attached to a workspace of its own.
struct Desk {
    client: Client,
    id: String,
}

impl Office {
    fn new(policy: &str) -> Self {
        Self::on(Rig::new(), Site::serve(&[("/", "<title>Outside</title><p>Hello")]), policy)
    }

    fn on(rig: Rig, site: Site, policy: &str) -> Self {
        finish(&mut rig.command(&["user", "add", "ada", "--password-stdin"]), PASSWORD).exits(0);
        let server = rig.serve();
        let office = Self { ada: Visitor::login(&server.url, "ada"), server, site, rig };
        ["ann", "bob", "cy"].iter().for_each(|name| office.employ(name, name, ""));
        office.policy(policy);
        office
    }

    fn root(&self, name: &str) -> PathBuf {
        self.rig.home.beside(&format!("root-{name}"))
    }

    /// `more` continues `[capabilities]`.
    fn employ(&self, name: &str, root: &str, more: &str) {
        let (hosts, roots) = (json!([self.site.endpoint()]), json!([self.root(root)]));
        let toml = format!(
            "[capabilities]\ncomputer_use = true\nshell = true\n{more}\n\
             [capabilities.computer_use_config]\nworkspace = true\nallowed_domains = {hosts}\n\
             [capabilities.shell_config]\nroots = {roots}\nallowed_domains = {hosts}\n"
        );
        self.rig.home.write(&format!("agents/{name}/agent.toml"), toml);
    }

    fn policy(&self, text: &str) {
        self.rig.home.write("policies/site.cedar", text);
    }

    fn client(&self, name: &str) -> Client {
        self.rig.home.stdio(name)
    }

    /// Its workspace has `payroll/june.csv` and `notes/plan.md`, and it has read neither.
    fn desk(&self, name: &str) -> Desk {
        let mut client = self.client(name);
        let mut desk = Desk { id: client.new_workspace(), client };
        desk.write("payroll/june.csv", "ann,5100\n");
        desk.write("notes/plan.md", "ann plans\n");
        desk
    }

    fn share(&self, id: &str, employee: &str) {
        self.ada.ok(
            "computer_workspaces.share",
            json!({"workspace_id": id, "employee": employee, "access": "read"}),
        );
    }

    fn row(&self, name: &str) -> Value {
        let all = self.ada.ok("employees.list", json!({}));
        all["employees"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone()
    }

    fn labels(&self, name: &str) -> Vec<String> {
        serde_json::from_value(self.row(name)["labels"].take()).unwrap()
    }

    fn clear(&self, name: &str) {
        self.ada.ok("employees.clear_labels", json!({"name": name}));
    }

    fn crash(&mut self) {
        self.server.kill();
        self.server.restart();
        self.ada = Visitor::login(&self.server.url, "ada");
    }

    /// Whether a command of this client gets through to the site.
    fn reaches(&self, client: &mut Client) -> bool {
        client.bash(&format!("curl -sf {}", self.site.url("/")))["exit_code"] == 0
    }
}

impl Desk {
    #[track_caller]
    fn does(&mut self, tool: &str, mut arguments: Value) -> Value {
        arguments["workspace_id"] = arguments.get("workspace_id").cloned().unwrap_or(json!(self.id));
        self.client.ok(&format!("computer_workspace_{tool}"), arguments)
    }

    #[track_caller]
    fn write(&mut self, path: &str, content: &str) -> i64 {
        self.does("write", json!({"path": path, "content": content}))["data_revision"].as_i64().unwrap()
    }

    #[track_caller]
    fn read(&mut self, path: &str) {
        self.does("read", json!({"path": path}));
    }

    #[track_caller]
    fn labels_of(&mut self, path: &str) -> Vec<String> {
        let listed = self.does("list", json!({}));
        let file =
            listed["workspaces"][0]["files"].as_array().unwrap().iter().find(|file| file["path"] == path);
        serde_json::from_value(file.unwrap()["labels"].clone()).unwrap()
    }
}
