//! The command line: parses the arguments and hands over to one file per verb.
//!
//! Each verb has an `Args`, whose doc comment is its help, and a `run`. A verb starts an async runtime only
//! if it needs one, which keeps the stdio bridge small and quick. Results go to stdout and logs to stderr.

#[cfg(not(unix))]
compile_error!("cedarchest runs on Linux and macOS only: its guarantees rest on Unix files and processes");

mod agent;
mod audit;
mod backup;
mod call;
mod completions;
mod connect;
mod doctor;
mod fleet;
mod gateway;
mod hook;
mod hook_relay;
mod image;
mod mcp;
mod ops;
mod outcome;
mod policy;
mod run;
mod server;
mod shell;
pub mod terminal;
mod up;
mod user;

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

#[cfg(feature = "internals")]
pub use gateway::serve_routes;

use self::outcome::{Failure, Outcome};
use crate::audit::Courier;
use crate::home::Home;
use crate::shell::supervise_if_asked;
use std::cell::OnceCell;

const EXAMPLES: &str = "\
Examples:
  cedarchest up                                        # set up a home and run the gateway
  cedarchest connect claude-code --agent assistant     # print a client's configuration
  cedarchest call --agent assistant computer_workspace_list
  cedarchest doctor                                    # check the installation

Exit status: 0 done; 1 refused, failed or found something; 2 wrong usage; 3 waiting for an approval.
CEDARCHEST_LOG sets what is logged to stderr, for example `debug`.";

/// Durable workspaces, a browser and a shell for AI agents, with every action decided by Cedar.
#[derive(Parser)]
// Help is not wrapped, since an example that is broken over two lines cannot be pasted.
#[command(name = "cedarchest", version, after_help = EXAMPLES)]
struct Cli {
    /// The folder that holds the configuration, workspaces and logs [default: $CEDARCHEST_HOME, else ~/.cedarchest]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    Up(up::Args),
    Gateway(gateway::Args),
    Connect(connect::Args),
    Agent(agent::Args),
    Server(server::Args),
    Mcp(mcp::Args),
    Call(call::Args),
    Shell(shell::Args),
    Run(run::Args),
    Ops(ops::Args),
    User(user::Args),
    Policy(policy::Args),
    Audit(audit::Args),
    Fleet(fleet::Args),
    Doctor(doctor::Args),
    Hook(hook::Args),
    Image(image::Args),
    Backup(backup::Args),
    Restore(backup::RestoreArgs),
    Completions(completions::Args),
    Man(completions::ManArgs),
}

/// Runs the command named by the process's arguments.
pub fn main() -> ExitCode {
    // Every sandboxed command starts through here, so it skips the parser and the logger.
    if let Some(status) = supervise_if_asked() {
        return status;
    }
    let cli = Cli::parse();
    log_to_stderr();
    dispatch(cli).unwrap_or_else(Failure::report).into()
}

fn log_to_stderr() {
    let usual = || Targets::new().with_default(Level::ERROR).with_target("cedarchest", Level::INFO);
    let wanted = std::env::var("CEDARCHEST_LOG").ok().and_then(|targets| targets.parse().ok());
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).with_ansi(stderr().is_terminal());
    // The MCP SDK quotes what other servers say, which can hold their secrets.
    let keeps_secrets = filter_fn(|line| !line.target().starts_with("rmcp"));
    tracing_subscriber::registry().with(lines).with(wanted.unwrap_or_else(usual)).with(keeps_secrets).init();
}

fn dispatch(cli: Cli) -> Outcome {
    let joined = OnceCell::new();
    let located = || Home::locate(cli.home.clone());
    let home = || {
        let home = located()?.joined()?;
        Ok::<_, Failure>(joined.get_or_init(|| home).clone())
    };
    let outcome = run(cli.verb, located, home);
    // No gateway may be running on this machine to send this command's rows.
    if let Some((home, fleet)) = joined.get().and_then(|home| Some((home, home.fleet()?))) {
        let _ = Courier::new(home.root()).deliver(fleet);
    }
    outcome
}

/// `located` is for what may have to work without a fleet's database.
fn run(
    verb: Verb,
    located: impl Fn() -> std::io::Result<Home>,
    home: impl Fn() -> Result<Home, Failure>,
) -> Outcome {
    match verb {
        Verb::Fleet(args) => fleet::run(located()?, home, args),
        Verb::Up(args) => up::run(home()?, args),
        Verb::Gateway(args) => gateway::run(home()?, args),
        Verb::Connect(args) => connect::run(home()?, args),
        Verb::Agent(args) => agent::run(home()?, args),
        Verb::Server(args) => server::run(home()?, args),
        Verb::Mcp(args) => mcp::run(located()?, args),
        Verb::Call(args) => call::run(located()?, args),
        Verb::Shell(args) => shell::run(home()?, args),
        Verb::Run(args) => run::run(home()?, args),
        Verb::Ops(args) => ops::run(home()?, args),
        Verb::User(args) => user::run(home()?, args),
        Verb::Policy(args) => policy::run(home()?, args),
        Verb::Audit(args) => audit::run(home()?, args),
        Verb::Doctor(args) => doctor::run(home()?, args),
        Verb::Hook(args) => hook::run(located(), args),
        Verb::Image(args) => image::run(home()?, args),
        Verb::Backup(args) => backup::run(home()?, args),
        Verb::Restore(args) => backup::restore(home()?, args),
        Verb::Completions(args) => completions::run(Cli::command(), args),
        Verb::Man(args) => completions::man(Cli::command(), args),
    }
}
