//! `connect`: a client's configuration, with absolute paths and no secret in it.
//!
//! Stdout holds only what goes into the client's file; where to put it goes to stderr.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::EmployeeName;
use crate::base::locale::{Language, say};
use crate::home::{Home, Settings};
use crate::mcp::{TOKEN_VARIABLE, URL_VARIABLE};

/// Codex gives up on a call after a minute unless told otherwise, and a command may run for ten.
const CODEX_TIMEOUT_SECONDS: u32 = 660;

/// Print the configuration that connects an MCP client
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cedarchest connect claude-code --agent assistant
  cedarchest connect codex --agent assistant >> ~/.codex/config.toml
  cedarchest connect vscode --agent coder --root .")]
pub struct Args {
    client: Client,
    /// The employee that the client acts as
    #[arg(long, value_name = "NAME")]
    agent: EmployeeName,
    /// Pin the shell's root, for a client that starts its servers in some other folder
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Print one JSON object with each file's name and content
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Vscode,
}

/// How a client starts us as one employee.
pub struct ClientCommand {
    program: String,
    home: String,
    employee: String,
    root: Option<String>,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    if Settings::new(home.clone()).agent(&args.agent).is_none() {
        let (name, home) = (args.agent.as_str(), home.root().display().to_string());
        return Err(Failure::new(say!(language, "connect-no-employee", name = name, home = home)));
    }
    let launch = ClientCommand::new(&home, &args.agent, args.root.as_deref())?;
    let files = launch.files(args.client)?;
    if args.json {
        let files: Vec<_> =
            files.iter().map(|(path, content)| json!({"path": path, "content": content})).collect();
        terminal::say_json(&json!({"files": files}))?;
        return Ok(Exit::Done);
    }
    for (path, content) in files {
        eprintln!("{}\n", say!(language, "connect-add-to", file = path));
        terminal::say(content)?;
        eprintln!();
    }
    if args.client == Client::ClaudeCode {
        eprintln!("{}\n\n{}\n", say!(language, "connect-or-run"), terminal::line(&launch.claude_command()?));
    }
    eprintln!("{}", say!(language, "connect-then"));
    Ok(Exit::Done)
}

impl ClientCommand {
    pub fn new(home: &Home, employee: &EmployeeName, root: Option<&Path>) -> Result<Self, Failure> {
        let text = |path: &Path| {
            std::path::absolute(path)?.into_os_string().into_string().map_err(|path| {
                Failure::new(say!(
                    Language::of_terminal(),
                    "connect-not-utf8",
                    path = path.display().to_string()
                ))
            })
        };
        Ok(Self {
            program: text(&std::env::current_exe()?)?,
            home: text(home.root())?,
            employee: employee.to_string(),
            root: root.map(text).transpose()?,
        })
    }

    fn args(&self) -> Vec<&str> {
        let root = self.root.iter().flat_map(|root| ["--root", root]);
        ["--home", &self.home, "mcp", "--agent", &self.employee].into_iter().chain(root).collect()
    }

    /// The form that most clients take.
    pub fn mcp_servers(&self) -> Value {
        json!({"mcpServers": {"cedarchest": {"command": self.program, "args": self.args()}}})
    }

    pub fn claude_command(&self) -> Result<String, Failure> {
        let add = ["claude", "mcp", "add", "--scope", "user", "cedarchest", "--", &self.program];
        Ok(shlex::try_join(add.into_iter().chain(self.args()))?)
    }

    /// Each file that the client reads, and what to put in it.
    fn files(&self, client: Client) -> Result<Vec<(&'static str, String)>, Failure> {
        let server = json!({"type": "stdio", "command": self.program, "args": self.args()});
        let servers = |key: &str| format!("{:#}", json!({key: {"cedarchest": server}}));
        Ok(match client {
            Client::ClaudeCode => {
                vec![(".mcp.json", servers("mcpServers")), (".claude/settings.json", self.hook()?)]
            }
            Client::ClaudeDesktop => {
                vec![("claude_desktop_config.json", format!("{:#}", self.mcp_servers()))]
            }
            Client::Cursor => vec![("~/.cursor/mcp.json", servers("mcpServers"))],
            Client::Vscode => vec![(".vscode/mcp.json", servers("servers"))],
            Client::Codex => vec![("~/.codex/config.toml", self.codex())],
        })
    }

    fn hook(&self) -> Result<String, Failure> {
        let guard =
            [&self.program, "--home", &self.home, "hook", "agent-file-guard", "--agent", &self.employee];
        let hooks = [json!({"type": "command", "command": shlex::try_join(guard)?})];
        let matcher = "Bash|Read|Write|Edit|MultiEdit|NotebookEdit|Glob|Grep";
        Ok(format!("{:#}", json!({"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": hooks}]}})))
    }

    /// Codex hands a server only the variables that are named, and under `cedarchest run` the bridge needs two.
    fn codex(&self) -> String {
        let (command, args) = (toml::Value::from(self.program.as_str()), toml::Value::from(self.args()));
        let variables = toml::Value::from(vec![URL_VARIABLE, TOKEN_VARIABLE]);
        format!(
            "[mcp_servers.cedarchest]\ncommand = {command}\nargs = {args}\nenv_vars = {variables}\n\
             tool_timeout_sec = {CODEX_TIMEOUT_SECONDS}"
        )
    }
}
