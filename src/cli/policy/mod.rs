//! `policy`: the reviewer's commands. All but `install` leave the policies as they are.

mod check;
mod diff;
mod explain;
mod install;
mod matrix;
mod prove;
mod replay;
mod sources;

use std::path::PathBuf;

use super::{Exit, Failure, Home, Outcome, terminal};
use crate::analysis::{self, Example};
use crate::domain::locale::Language;
use crate::say;
use sources::Sources;

const EXAMPLES: &str = "\
Examples:
  cedarchest policy prove                              prove what is claimed of the policies
  cedarchest policy explain --agent assistant          why its last refused call was refused
  cedarchest policy replay new.cedar --since 24h       what a new rule would have broken
  cedarchest policy diff ~/.cedarchest/policies draft  whether a change allows more
  cedarchest policy install new.cedar                  check a rule, then put it in force";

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
    Install(install::Args),
}

/// What every subcommand works with.
struct Setting {
    home: Home,
    sources: Sources,
    json: bool,
    language: Language,
}

pub fn run(home: Home, args: Args) -> Outcome {
    if args.builtin.is_some() && matches!(args.command, Command::Install(_)) {
        return Err(Failure::usage(say!(Language::of_terminal(), "install-no-builtin")));
    }
    let sources = match Sources::load(&home, args.builtin.as_deref()) {
        Err(flaw) if args.json && matches!(args.command, Command::Check(_)) => return check::report(&flaw),
        loaded => loaded?,
    };
    let setting = Setting { home, sources, json: args.json, language: Language::of_terminal() };
    match args.command {
        Command::Check(args) => check::run(&setting, args),
        Command::Matrix(args) => matrix::run(&setting, args),
        Command::Explain(args) => explain::run(&setting, args),
        Command::Prove(args) => prove::run(&setting, args),
        Command::Diff(args) => diff::run(&setting, args),
        Command::Replay(args) => replay::run(&setting, args),
        Command::Install(args) => install::run(&setting, args),
    }
}

impl Setting {
    /// Adds the way out to the errors that have one.
    fn solver_failure(&self, error: analysis::Error) -> Failure {
        match error {
            analysis::Error::NoSolver(cause) => {
                Failure::new(say!(self.language, "prove-no-solver", cause = cause))
            }
            analysis::Error::ThirdEntity { policy, place } => {
                Failure::new(say!(self.language, "prove-third-entity", policy = policy, place = place))
            }
            other => other.into(),
        }
    }
}

/// Prints one line that may hold text from a policy or a log.
fn print(indent: usize, text: &str) -> Result<(), Failure> {
    terminal::say(format_args!("{:indent$}{}", "", terminal::line(text)))
}

fn print_circumstances(indent: usize, example: &Example) -> Result<(), Failure> {
    example.circumstances.iter().try_for_each(|fact| print(indent, &format!("- {fact}")))
}

fn exit(all_well: bool) -> Outcome {
    Ok(if all_well { Exit::Done } else { Exit::Failed })
}
