//! The real Claude Code, Codex and agent frameworks, set up from what is printed and driven by a scripted model.
//!
//! Each test has a network with nothing but loopback, a scratch `HOME` and a dummy key.

mod annotations;
mod claude;
mod codex;
mod frameworks;
mod printed;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::shell::rig::Rig;
use crate::support::{BINARY, Finished, Server, finish};

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
const KEY: &str = "dummy-key";

/// A process of the test's, which ends with it.
struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A user in `~/code/app`, with the home at `~/.cedarchest` and the employee `dev`, who has workspaces and a shell.
struct Desk {
    gateway: Option<Server>,
    _model: Started,
    /// The model's process, whose network everything else joins.
    network: String,
    model_url: String,
    project: PathBuf,
    rig: Rig,
}

impl Desk {
    /// `settings` continues `[capabilities.shell_config]`.
    fn new(settings: &str) -> Self {
        let rig = Rig::new();
        let (project, programs) = (rig.outside.join("code/app"), rig.outside.join(".local/bin"));
        [&project, &programs].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink(rig.home.path(), rig.outside.join(".cedarchest")).unwrap();
        symlink(BINARY, programs.join("cedarchest")).unwrap();

        let mut model = Command::new("bwrap");
        model.args(["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]);
        model
            .arg(format!("{REPOSITORY}/target/clients/bin/python"))
            .arg(format!("{REPOSITORY}/tests/python/model.py"));
        let mut model = Started(model.env_clear().stdout(Stdio::piped()).spawn().unwrap());
        let line = BufReader::new(model.0.stdout.take().unwrap()).lines().next();
        let line = line.expect("the model did not start: run tests/setup/clients").unwrap();
        let (network, port) = line.split_once(' ').unwrap();
        let routes = fs::read_to_string(format!("/proc/{network}/net/route")).unwrap();
        assert!(routes.lines().count() <= 1, "there is a way out: {routes}");

        let (address, roots) = (format!("127.0.0.1:{port}"), json!([project]));
        rig.home.write(
            "agents/dev/agent.toml",
            format!(
                "[capabilities]\ncomputer_use = true\nshell = true\n[capabilities.computer_use_config]\nworkspace = true\n\
                 [capabilities.shell_config]\nroots = {roots}\nallowed_domains = [\"{address}\"]\n{settings}\n"
            ),
        );
        let (network, model_url) = (network.to_owned(), format!("http://{address}"));
        let mut desk = Self { gateway: None, _model: model, network, model_url, project, rig };
        desk.types("git init -q").exits(0);
        desk.gateway = Some(Server::start(desk.command(&["cedarchest", "gateway"])));
        desk
    }

    fn command(&self, words: &[&str]) -> Command {
        let user = &self.rig.outside;
        let path = format!("{}/.local/bin:{REPOSITORY}/target/clients/bin:/usr/bin:/bin", user.display());
        let mut command = Command::new("nsenter");
        command.args(["--target", &self.network, "--user", "--net", "--preserve-credentials"]).args(words);
        command.current_dir(&self.project).env_clear();
        command.env("HOME", user).envs([("PATH", &*path), ("LANG", "C.UTF-8"), ("TERM", "xterm")]);
        command
    }

    fn types(&self, line: &str) -> Finished {
        finish(&mut self.command(&["timeout", "300", "sh", "-c", line]), "")
    }

    /// Adds what `connect` prints to the files that it names.
    fn pastes(&self, connect: &str) {
        for file in self.types(&format!("{connect} --json")).exits(0).json()["files"].as_array().unwrap() {
            let path = file["path"].as_str().unwrap();
            let append = format!("mkdir -p $(dirname {path}) && cat >> {path}");
            finish(&mut self.command(&["sh", "-c", &append]), file["content"].as_str().unwrap()).exits(0);
        }
    }

    /// Starts an agent with a task that the model takes for its script, and gives what the model was told of each call.
    #[track_caller]
    fn plays(&self, agent: &str, calls: &[(String, Value)]) -> Vec<String> {
        let finished = self.types(&format!("{agent} {}", task(calls))).exits(0);
        let results = finished.stdout.split_once("RESULTS ").unwrap_or_else(|| panic!("{finished:?}")).1;
        serde_json::from_str(results).unwrap()
    }

    /// Has the agent save a note, then make the calls in `more`, and gives the results of those.
    #[track_caller]
    fn saves_a_note(&self, agent: &str, prefix: &str, more: &[(String, Value)]) -> Vec<String> {
        let note = json!({"workspace_id": "$workspace", "path": "note.md", "content": "記得 the milk"});
        let calls = [
            (format!("{prefix}computer_session_start"), json!({"workspace": "new"})),
            (format!("{prefix}computer_workspace_write"), note),
            (format!("{prefix}computer_session_stop"), json!({})),
        ];
        let mut results = self.plays(agent, &[&calls, more].concat());
        let id = regex::Regex::new("ws-[0-9a-f]{32}").unwrap().find(&results[0]);
        let id = id.unwrap_or_else(|| panic!("{results:?}")).as_str();
        let file = self.rig.home.path().join(format!("computer_workspaces/{id}/data/note.md"));
        assert_eq!(fs::read_to_string(file).unwrap_or_default(), "記得 the milk", "{results:?}");
        results.split_off(calls.len())
    }

    /// The line of `run --help` that starts this program. The manual has the same.
    fn run_line(&self, program: &str) -> String {
        let help = self.types("cedarchest run --help").exits(0).stdout;
        let line = help.lines().find(|line| line.contains(&format!(" -- {program}"))).unwrap().trim();
        assert!(include_str!("../../../docs/shell.md").replace("\\\n    ", "").contains(line), "{line}");
        line.to_owned()
    }

    /// With `ask_client` and nobody at the client, a call that needs a yes waits for an Admin's, and then runs.
    fn asks_the_inbox(&self, agent: &str, prefix: &str) {
        let outside = self.rig.outside.join("approved");
        let command = format!("touch {}", outside.display());
        let call =
            json!({"command": command, "sandbox_permissions": "danger-full-access", "justification": "j"});
        let results = std::thread::scope(|scope| {
            let agent = scope.spawn(|| self.plays(agent, &[(format!("{prefix}bash"), call)]));
            self.rig.card("pending");
            assert!(!outside.exists());
            self.rig.answer_card(true);
            agent.join().unwrap()
        });
        assert!(outside.exists(), "{results:?}");
        let rows = self.rig.home.rows("security_audit.jsonl");
        let asked = rows.iter().rfind(|row| row["event_type"] == "approval_client_asked").unwrap();
        assert_eq!((&asked["agent_id"], &asked["details"]["answer"]), (&json!("dev"), &json!("dismissed")));
    }
}

fn task(calls: &[(String, Value)]) -> String {
    shlex::try_quote(&format!("PLAY {}", json!(calls))).unwrap().into_owned()
}

fn call(tool: &str, arguments: Value) -> (String, Value) {
    (tool.to_owned(), arguments)
}
