//! What each client has to be given in order to start us as one employee, with nobody there to answer its prompts.

use std::path::Path;

use serde_json::{Value, json};

use crate::base::EmployeeName;
use crate::base::locale::{Language, say};
use crate::base::secret::sha256_hex;
use crate::cli::outcome::Failure;
use crate::home::Home;
use crate::mcp::{TOKEN_VARIABLE, URL_VARIABLE};

/// The employee of a new home.
pub const FIRST_EMPLOYEE: &str = "assistant";
/// A command may run for ten minutes.
const CALL_TIMEOUT_SECONDS: u32 = 660;
/// Codex and the MCP libraries hand a server only the variables that are named, and under `run` the bridge needs these.
const VARIABLES: [&str; 2] = [URL_VARIABLE, TOKEN_VARIABLE];
/// Models take a tool's name of 64 characters, and `mcp__cedarchest-NAME__computer_workspace_history` is one.
const MAX_NAME_BYTES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Vscode,
    OpenaiAgents,
    PydanticAi,
    Langchain,
}

impl Client {
    /// It gets a program of its own, not settings.
    pub(super) fn is_framework(self) -> bool {
        matches!(self, Self::OpenaiAgents | Self::PydanticAi | Self::Langchain)
    }
}

/// How a client starts us as one employee.
pub struct ClientCommand {
    /// What the client calls this server.
    name: String,
    program: String,
    home: String,
    employee: String,
    root: Option<String>,
    /// The hook would need a fleet's database, which no agent may have.
    has_hook: bool,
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
            name: server_name(employee.as_str()),
            program: text(&std::env::current_exe()?)?,
            home: text(home.root())?,
            employee: employee.to_string(),
            root: root.map(text).transpose()?,
            has_hook: home.fleet().is_none(),
        })
    }

    fn args(&self) -> Vec<&str> {
        let root = self.root.iter().flat_map(|root| ["--root", root]);
        ["--home", &self.home, "mcp", "--agent", &self.employee].into_iter().chain(root).collect()
    }

    /// The form that most clients take.
    pub fn mcp_servers(&self) -> Value {
        json!({"mcpServers": {&self.name: {"command": self.program, "args": self.args()}}})
    }

    pub fn claude_command(&self) -> Result<String, Failure> {
        let add = ["claude", "mcp", "add", "--scope", "user", &self.name, "--", &self.program];
        Ok(shlex::try_join(add.into_iter().chain(self.args()))?)
    }

    /// Each file that the client reads, and what to put in it.
    pub(super) fn files(&self, client: Client) -> Result<Vec<(&'static str, String)>, Failure> {
        let server = json!({"type": "stdio", "command": self.program, "args": self.args()});
        let servers = |key: &str| format!("{:#}", json!({key: {&self.name: server}}));
        let python = |template| vec![("agent.py", self.python(template))];
        Ok(match client {
            Client::ClaudeCode => vec![
                (".mcp.json", servers("mcpServers")),
                (".claude/settings.local.json", self.claude_settings()?),
            ],
            Client::ClaudeDesktop => {
                vec![("claude_desktop_config.json", format!("{:#}", self.mcp_servers()))]
            }
            Client::Cursor => vec![("~/.cursor/mcp.json", servers("mcpServers"))],
            Client::Vscode => vec![(".vscode/mcp.json", servers("servers"))],
            Client::Codex => vec![("~/.codex/config.toml", self.codex())],
            Client::OpenaiAgents => python(include_str!("openai_agents.py")),
            Client::PydanticAi => python(include_str!("pydantic_ai.py")),
            Client::Langchain => python(include_str!("langchain.py")),
        })
    }

    /// They are for the file that stays out of git: on a colleague's machine, the hook would block every call.
    fn claude_settings(&self) -> Result<String, Failure> {
        let guard =
            [&self.program, "--home", &self.home, "hook", "agent-file-guard", "--agent", &self.employee];
        // Versions without `onFailure` block on this status alone.
        let command = format!("{} || exit 2", shlex::try_join(guard)?);
        let hooks = [json!({"type": "command", "command": command, "onFailure": "block"})];
        let matcher = "Bash|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit|Glob|Grep";
        let mut settings = json!({
            "enabledMcpjsonServers": [self.name],
            "permissions": {"allow": [format!("mcp__{}", self.name)]},
        });
        if self.has_hook {
            settings["hooks"] = json!({"PreToolUse": [{"matcher": matcher, "hooks": hooks}]});
        }
        Ok(format!("{settings:#}"))
    }

    /// Codex begins without a server that is not `required` and takes a second to start. The first line break is for
    /// a file that does not end with one.
    fn codex(&self) -> String {
        let (command, args) = (toml::Value::from(self.program.as_str()), toml::Value::from(self.args()));
        let (name, variables) = (&self.name, toml::Value::from(VARIABLES.to_vec()));
        format!(
            "\n[mcp_servers.{name}]\ncommand = {command}\nargs = {args}\nenv_vars = {variables}\nrequired = true\n\
             default_tools_approval_mode = \"approve\"\ntool_timeout_sec = {CALL_TIMEOUT_SECONDS}"
        )
    }

    /// JSON's strings and lists are Python's too. Only the template is searched for `$`, never a path.
    fn python(&self, template: &str) -> String {
        let values = [
            ("COMMAND", json!(self.program)),
            ("ARGS", json!(self.args())),
            ("NAME", json!(self.name)),
            ("VARIABLES", json!(VARIABLES)),
            ("TIMEOUT", json!(CALL_TIMEOUT_SECONDS)),
        ];
        let fill = |piece: &str| {
            let filled =
                values.iter().find_map(|(key, value)| Some(format!("{value}{}", piece.strip_prefix(key)?)));
            filled.unwrap_or_else(|| piece.to_owned())
        };
        template.trim_end().split('$').map(fill).collect()
    }
}

/// One for each employee. Clients end a server's name at `__`, so a name that would bring one is cut like a long one.
fn server_name(employee: &str) -> String {
    if employee == FIRST_EMPLOYEE {
        "cedarchest".to_owned()
    } else if employee.len() <= MAX_NAME_BYTES && !employee.contains("__") && !employee.ends_with('_') {
        format!("cedarchest-{employee}")
    } else {
        format!("cedarchest-{:.13}-{:.6}", employee.replace('_', "-"), sha256_hex(employee))
    }
}
