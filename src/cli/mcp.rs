//! `mcp`: the stdio bridge. Nothing but JSON-RPC is ever written to stdout.

use std::path::PathBuf;

use super::outcome::{Exit, Outcome};
use crate::base::EmployeeName;
use crate::home::Home;
use crate::mcp::{Dialer, bridge};

/// Serve MCP on stdin and stdout, forwarding to the gateway
///
/// This is the command that an MCP client starts; `cedarchest connect` prints the configuration for it. It keeps
/// running while the gateway is down or restarts, and never sends a call twice.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cedarchest mcp --agent assistant
  cedarchest mcp --agent dev --root ~/code/app

With CEDARCHEST_URL and CEDARCHEST_AGENT_TOKEN set, it uses that gateway and token and does not read the home.")]
pub struct Args {
    #[command(flatten)]
    acting: ActingEmployee,
}

#[derive(clap::Args)]
pub struct ActingEmployee {
    /// The employee to act as
    #[arg(long, value_name = "NAME")]
    agent: EmployeeName,
    /// The shell's root [default: the working folder if the employee may use it, else its first root]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Resume this shell session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl ActingEmployee {
    pub fn target(self, home: Home) -> Dialer {
        Dialer::new(home, self.agent, self.root, self.session)
    }
}

pub fn run(home: Home, args: Args) -> Outcome {
    bridge::run(args.acting.target(home))?;
    Ok(Exit::Done)
}
