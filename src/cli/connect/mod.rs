//! `connect`: a client's configuration, with absolute paths and no secret in it.
//!
//! Stdout holds only what goes into the client's file; where to put it goes to stderr.

mod forms;

use std::path::PathBuf;

use serde_json::json;

pub use forms::{ClientCommand, FIRST_EMPLOYEE};

use self::forms::Client;
use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::EmployeeName;
use crate::base::locale::{Language, say};
use crate::gateway::Gateway;
use crate::guard::Operator;
use crate::home::{Home, Settings};

/// Print the configuration that connects an MCP client
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cedarchest connect claude-code --agent assistant
  mkdir -p ~/.codex && cedarchest connect codex --agent assistant >> ~/.codex/config.toml
  cedarchest connect pydantic-ai --agent assistant > agent.py
  cedarchest connect vscode --agent dev --root .")]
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

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    if Settings::new(home.clone()).agent(&args.agent).is_none() {
        let (name, home) = (args.agent.as_str(), home.root().display().to_string());
        return Err(Failure::new(say!(language, "connect-no-employee", name = name, home = home)));
    }
    leave_the_token(&home, &args.agent)?;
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
    if args.client == Client::ClaudeCode && home.fleet().is_some() {
        eprintln!("{}\n", say!(language, "fleet-no-hook", name = args.agent.as_str()));
    }
    if args.client.is_framework() {
        eprintln!("{}", say!(language, "connect-then-run"));
    } else {
        eprintln!("{}", say!(language, "connect-then"));
    }
    Ok(Exit::Done)
}

/// In a fleet, asking for a token at a terminal leaves it in the home, where the client's bridge looks for it.
pub fn leave_the_token(home: &Home, employee: &EmployeeName) -> Result<(), Failure> {
    if home.fleet().is_some() {
        Gateway::on(home.clone())?.people.employee_token(&Operator::at_terminal(), employee)?;
    }
    Ok(())
}
