//! `audit`: checks and shows the two logs. It only reads, so it works beside a running gateway.

mod tail;
mod verify;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use super::{Failure, Home, Outcome};
use crate::audit::Logs;
use crate::domain::locale::Language;
use crate::say;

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
    if !home.root().is_dir() {
        return Err(Failure::new(say!(language, "upkeep-no-home", home = home.root().display().to_string())));
    }
    let logs = Logs::new(home.root());
    match args.verb {
        Verb::Verify(args) => verify::run(&logs, language, args),
        Verb::Tail(args) => tail::run(&logs, language, args),
    }
}

/// A time, or a span back from now.
pub(super) fn since(text: &str) -> Result<Timestamp, &'static str> {
    let ago =
        |span: Span| -> Option<SignedDuration> { span.to_duration(SpanRelativeTo::days_are_24_hours()).ok() };
    let parsed =
        text.parse().ok().or_else(|| Timestamp::now().checked_sub(ago(text.parse().ok()?)?.abs()).ok());
    parsed.ok_or("give a time with its offset, such as 2030-01-31T09:00:00Z, or a span, such as 2h or 7d")
}
