//! `run`: a whole agent program inside an employee's sandbox.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::termios::{SetArg, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp, tcsetpgrp};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::outcome::{Exit, Failure, Outcome, block_on};
use super::{hook_relay, ops, terminal};
use crate::base::EmployeeName;
use crate::base::locale::{Language, say};
use crate::home::{Home, running_gateways};
use crate::mcp::{TOKEN_VARIABLE, URL_VARIABLE};
use crate::shell::RunOptions;

/// Run a whole agent program in an employee's sandbox
///
/// The program and its own tools see what the employee's commands see, can change what --state names too, and reach
/// only the hosts that are listed or that --host names. Inside, `cedarchest mcp` works as this employee and no other. Exits with the program's status.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest agent add dev --shell ~/code/app    # once: `run` needs an employee with a shell
  cedarchest run --agent dev -- make test
  cedarchest run --agent dev --state ~/.claude --state ~/.claude.json --host api.anthropic.com --host platform.claude.com -- claude
  cedarchest run --agent dev --state ~/.codex --host api.openai.com --host chatgpt.com --host auth.openai.com -- codex --no-daemon --sandbox danger-full-access

Log in to Claude Code or Codex first, outside. A second sandbox cannot start inside this one, so Codex's own is off.")]
pub struct Args {
    /// The employee to run as
    #[arg(long, value_name = "NAME")]
    agent: EmployeeName,
    /// The folder to work in [default: this one if it is within the employee's roots, else the first of them]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A folder or file of the program's own that it may write too. A missing one is made: as a file if its name
    /// is like app.json or .apprc, else as a folder, which a final / insists on
    #[arg(long, value_name = "PATH")]
    state: Vec<PathBuf>,
    /// A host that it may connect to, besides the employee's allowed_domains
    #[arg(long, value_name = "HOST", value_parser = host)]
    host: Vec<String>,
    /// A variable to pass on, such as the program's API key, or to set
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    let mut variables: Vec<_> =
        args.env.iter().map(|given| variable(given, language)).collect::<Result<_, _>>()?;
    let url = running_gateways(&home).into_iter().next().map(|gateway| gateway.url);
    let address = url.as_ref().and_then(|url| url.strip_prefix("http://")?.parse().ok());
    match url {
        Some(url) => variables.push((URL_VARIABLE.to_owned(), url)),
        None => writeln!(io::stderr(), "cedarchest: {}", say!(language, "run-no-gateway"))?,
    }
    // A shell leaves the `~` of `--state=~/.app` as it is.
    let place = |path: PathBuf| if path.starts_with("~") { Ok(path) } else { std::path::absolute(path) };
    let terminal = tcgetattr(io::stdin());
    let gateway = ops::open(home)?;
    let cwd = std::env::current_dir()?;
    if let Some(root) = gateway.shells.root_instead_of(&args.agent, &cwd).filter(|_| args.root.is_none()) {
        let said = say!(language, "run-elsewhere", root = root.display().to_string());
        writeln!(io::stderr(), "cedarchest: {}", terminal::line(&said))?;
    }
    block_on(async {
        let hook = hook_relay::answer(Arc::clone(&gateway), args.agent.clone());
        variables.push((hook_relay::VARIABLE.to_owned(), hook.address.to_string()));
        let launch = RunOptions {
            employee: args.agent,
            root: args.root.map(std::path::absolute).transpose()?,
            cwd,
            arguments: args.command,
            state: args.state.into_iter().map(place).collect::<Result<_, _>>()?,
            hosts: args.host,
            gateway: address,
            hook,
            variables,
            token_variable: TOKEN_VARIABLE,
        };
        let ended = gateway.shells.run_agent(launch, stop_on_signals()?).await;
        // A program that was killed has had no chance to put the terminal's settings back.
        let killed = !ended.as_ref().is_ok_and(|(exit, _)| exit.code.is_some());
        if let (Ok(settings), Ok(true), true) = (&terminal, regain_terminal(), killed) {
            tcsetattr(io::stdin(), SetArg::TCSAFLUSH, settings).ok();
        }
        let (exit, refused) = ended?;
        if !refused.is_empty() {
            let flags =
                refused.iter().map(|endpoint| format!("--host {endpoint}")).collect::<Vec<_>>().join(" ");
            writeln!(io::stderr(), "cedarchest: {}", say!(language, "run-hosts-refused", flags = flags))?;
        }
        let status = exit.code.or(exit.signal.map(|signal| 128 + signal));
        Ok(status.and_then(|status| u8::try_from(status).ok()).map_or(Exit::Failed, Exit::Status))
    })
}

/// Takes the terminal back from a program that ended while it held it, and says whether it is ours.
/// A shell inside cannot hand it back: our process group has no number in its namespace.
fn regain_terminal() -> nix::Result<bool> {
    if killpg(tcgetpgrp(io::stdin())?, None) == Err(nix::Error::ESRCH) {
        SigSet::from(Signal::SIGTTOU).thread_block()?;
        tcsetpgrp(io::stdin(), getpgrp())?;
    }
    Ok(tcgetpgrp(io::stdin())? == getpgrp())
}

fn host(given: &str) -> Result<String, &'static str> {
    crate::network::pattern(given).ok_or("write example.com, *.example.com or host:port")
}

fn variable(given: &str, language: Language) -> Result<(String, String), Failure> {
    let set = given.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    set.or_else(|| Some((given.to_owned(), std::env::var(given).ok()?)))
        .ok_or_else(|| Failure::usage(say!(language, "run-no-variable", name = given)))
}

/// On a terminal the program gets Ctrl-C and Ctrl-\ by itself, and decides what they mean.
fn stop_on_signals() -> io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    let keys = [SignalKind::interrupt(), SignalKind::quit()];
    for kind in keys.into_iter().chain([SignalKind::terminate(), SignalKind::hangup()]) {
        let (mut received, stop) = (signal(kind)?, stop.clone());
        if !(keys.contains(&kind) && io::stdin().is_terminal()) {
            tokio::spawn(async move { received.recv().await.map(|()| stop.cancel()) });
        }
    }
    Ok(stop)
}
