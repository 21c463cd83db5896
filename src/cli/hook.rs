//! `hook`. Claude Code goes ahead on every status but 2, so every failure here has to exit 2.

use std::io::{self, Read, Write};

use super::outcome::{Exit, Outcome};
use super::{hook_relay, terminal};
use crate::base::{Refusal, refusal};
use crate::gateway::Gateway;
use crate::home::Home;
use crate::home::fleet::Membership;
use crate::hook::HostToolCall;

const MAX_INPUT_BYTES: u64 = 8 << 20;
const BLOCK: Exit = Exit::Status(2);

/// Answer a coding agent's hook
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest hook agent-file-guard --agent assistant < event.json")]
pub struct Args {
    #[command(subcommand)]
    hook: Which,
}

#[derive(clap::Subcommand)]
enum Which {
    /// Keep Claude Code's own tools away from the home and from operator commands
    ///
    /// A PreToolUse hook: it reads the event as JSON on stdin, and exits 0 to allow the call or 2, with the
    /// reason on stderr, to block it. It is a speed bump; `cedarchest run` is the boundary.
    #[command(after_help = "Examples:
  cedarchest connect claude-code --agent assistant     # print the settings that register this hook
  echo '{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"ls\"}}' | cedarchest hook agent-file-guard --agent assistant")]
    AgentFileGuard {
        /// The employee that Claude Code works as
        #[arg(long, value_name = "NAME")]
        agent: String,
    },
}

pub fn run(home: io::Result<Home>, args: Args) -> Outcome {
    let Which::AgentFileGuard { agent } = args.hook;
    let refusal = match guard(home, &agent) {
        Ok(()) => return Ok(Exit::Done),
        Err(refusal) => refusal,
    };
    let policies = refusal.policies.iter().map(|id| format!(" [{id}]")).collect::<String>();
    let _ = writeln!(io::stderr(), "Blocked by cedarchest: {}{policies}", terminal::block(&refusal.message));
    Ok(BLOCK)
}

fn guard(home: io::Result<Home>, agent: &str) -> Result<(), Refusal> {
    let home = home.map_err(|cause| Refusal::storage("find the home", cause))?;
    let mut input = Vec::new();
    io::stdin()
        .take(MAX_INPUT_BYTES + 1)
        .read_to_end(&mut input)
        .map_err(|error| Refusal::invalid(format!("The hook's input cannot be read: {error}.")))?;
    if input.len() as u64 > MAX_INPUT_BYTES {
        return Err(Refusal::invalid("This call is over 8 MiB, too large to check. Split it."));
    }
    let call = HostToolCall::read(&input, home.root())?;
    if let Ok(address) = std::env::var(hook_relay::VARIABLE) {
        return hook_relay::ask(&address, &call);
    }
    if Home::database_url().is_none() && Membership::of(home.root())?.is_some() {
        return Err(refusal!(DatabaseUnavailable, "fleet-no-hook", name = agent));
    }
    Gateway::on(home.joined()?)?.hook.guard_host_tool(&agent.parse()?, call).map(|_go_ahead| ())
}
