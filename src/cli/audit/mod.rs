//! `audit`: checks and shows the two logs. It only reads, so it works beside a running gateway.

mod tail;
mod verify;
mod view;

use super::outcome::{Failure, Outcome};
use crate::base::locale::{Language, say};
use crate::guard::Operator;
use crate::home::Home;
use crate::oversight::LogReader;

/// Verify and read the logs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest audit verify
  cedarchest audit tail --follow --denied")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    Verify(verify::Args),
    Tail(tail::Args),
}

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    // A mistyped home has no logs, and must not pass for one whose logs are sound.
    if !home.exists() {
        return Err(Failure::new(say!(language, "upkeep-no-home", home = home.root().display().to_string())));
    }
    let reader = LogReader::open(home)?;
    let logs = reader.logbook(&Operator::at_terminal())?;
    match args.verb {
        Verb::Verify(args) => verify::run(&logs, language, args),
        Verb::Tail(args) => tail::run(&logs, language, args),
    }
}
