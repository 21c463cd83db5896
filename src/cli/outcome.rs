//! How a command ends. The exit statuses are a promise to scripts.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::base::locale::{Language, say};
use crate::base::text::spell_out;
use crate::base::{Code, Refusal, with_causes};
use crate::guard::identity_variable;

/// What every verb returns.
pub type Outcome = Result<Exit, Failure>;

/// A command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// 0
    Done,
    /// 1: refused, failed, or found something.
    Failed,
    /// 2
    Usage,
    /// 3: waiting for an approval.
    Waiting,
    /// A status that another program defines: a child's own, or a hook's answer.
    Status(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage => 2,
            Exit::Waiting => 3,
            Exit::Status(status) => status,
        })
    }
}

/// Why a command stopped. Any error converts into it with `?`.
#[derive(Debug)]
pub struct Failure {
    message: Option<String>,
    exit: Exit,
}

impl Failure {
    /// A failure with status 1. The message names the cause and the next step.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), exit: Exit::Failed }
    }

    /// Wrong usage that the argument parser could not see: status 2.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), exit: Exit::Usage }
    }

    /// Whoever read our output has gone, as `| head` does. There is nobody to tell.
    pub(super) fn reader_gone() -> Self {
        Self { message: None, exit: Exit::Failed }
    }

    pub(super) fn report(self) -> Exit {
        if let Some(message) = self.message {
            let _ = writeln!(io::stderr(), "cedarchest: {}", spell_out(&message, &['\n', '\t']));
        }
        self.exit
    }
}

/// A refusal in the terminal's language.
pub fn sentence(refusal: &Refusal) -> String {
    let language = Language::of_terminal();
    let text = refusal.text(language);
    match identity_variable().filter(|_| refusal.code == Code::AgentIdentity) {
        Some(variable) => format!("{text} {}", say!(language, "gate-identity", variable = variable)),
        None => text,
    }
}

impl<E: Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        if let Some(refusal) = (&error as &dyn Error).downcast_ref() {
            return Self::new(sentence(refusal));
        }
        Self::new(with_causes(&error))
    }
}

/// Runs the async part of a verb.
pub fn block_on(work: impl Future<Output = Outcome>) -> Outcome {
    let runtime = crate::base::shared_runtime()?;
    let outcome = runtime.block_on(work);
    // A thread still blocked on stdin or a lock must not keep a finished command alive.
    runtime.shutdown_background();
    outcome
}
