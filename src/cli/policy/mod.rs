//! `policy`: the reviewer's commands. All but `install` leave the policies as they are.

mod check;
mod diff;
mod explain;
mod install;
mod invocation;
mod learn;
mod matrix;
mod prove;
mod replay;
mod sources;

use std::path::PathBuf;

use self::invocation::Invocation;
use self::sources::Sources;
use super::outcome::{Failure, Outcome};
use crate::base::locale::{Language, say};
use crate::home::Home;

const EXAMPLES: &str = "\
Examples:
  cedarchest policy prove                              # prove what is claimed of the policies
  cedarchest policy explain --agent assistant          # why its last refused call was refused
  cedarchest policy replay new.cedar --since 24h       # what a new rule would have broken
  cedarchest policy diff ~/.cedarchest/policies draft  # whether a change allows more
  cedarchest policy learn --agent assistant            # a rule that allows just what it has done
  cedarchest policy install new.cedar                  # check a rule, then put it in force";

/// Check, explain, prove and install policies
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Read the built-in policies from a folder laid out like the repository's `policies/`
    #[arg(long, global = true, value_name = "DIR")]
    builtin: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    Matrix(matrix::Args),
    Explain(explain::Args),
    Prove(prove::Args),
    Diff(diff::Args),
    Replay(replay::Args),
    Learn(learn::Args),
    Install(install::Args),
}

pub fn run(home: Home, args: Args) -> Outcome {
    if args.builtin.is_some() && matches!(args.command, Command::Install(_)) {
        return Err(Failure::usage(say!(Language::of_terminal(), "install-no-builtin")));
    }
    let sources = match Sources::load(&home, args.builtin.as_deref()) {
        Err(flaw) if args.json && matches!(args.command, Command::Check(_)) => return check::report(&flaw),
        loaded => loaded?,
    };
    let invocation = Invocation { home, sources, json: args.json, language: Language::of_terminal() };
    match args.command {
        Command::Check(args) => check::run(&invocation, args),
        Command::Matrix(args) => matrix::run(&invocation, args),
        Command::Explain(args) => explain::run(&invocation, args),
        Command::Prove(args) => prove::run(&invocation, args),
        Command::Diff(args) => diff::run(&invocation, args),
        Command::Replay(args) => replay::run(&invocation, args),
        Command::Learn(args) => learn::run(&invocation, args),
        Command::Install(args) => install::run(&invocation, args),
    }
}
