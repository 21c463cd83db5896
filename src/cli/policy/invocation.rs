//! What every `policy` command works with, and how it prints.

use super::sources::Sources;
use crate::analysis::{self, Example};
use crate::base::locale::{Language, say};
use crate::cli::outcome::{Exit, Failure, Outcome};
use crate::cli::terminal;
use crate::home::Home;

pub(super) struct Invocation {
    pub home: Home,
    pub sources: Sources,
    pub json: bool,
    pub language: Language,
}

impl Invocation {
    /// Adds the way out to the errors that have one.
    pub(super) fn solver_failure(&self, error: analysis::Error) -> Failure {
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
pub(super) fn print(indent: usize, text: &str) -> Result<(), Failure> {
    terminal::say(format_args!("{:indent$}{}", "", terminal::line(text)))
}

pub(super) fn print_circumstances(indent: usize, example: &Example) -> Result<(), Failure> {
    example.circumstances.iter().try_for_each(|fact| print(indent, &format!("- {fact}")))
}

pub(super) fn exit(all_well: bool) -> Outcome {
    Ok(if all_well { Exit::Done } else { Exit::Failed })
}
