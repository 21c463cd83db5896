//! Taking labels away. It has two steps, and whatever may hold what they stood for ends between them.

use std::time::{Duration, Instant};

use super::outlook::Outlook;
use crate::base::{Code, Refusal};
use crate::guard::callers::Employee;
use crate::guard::pipeline::{Guard, Permit};

/// A command asks four times a second whether it may go on, and is killed five seconds after it was told to stop.
const PATIENCE: Duration = Duration::from_secs(10);

/// An action that takes labels away.
pub trait EndsLabels {
    fn employee(&self) -> &Employee;

    fn labels(&self) -> Vec<String>;

    /// The files that lose theirs too.
    fn folders(&self) -> Option<&Outlook> {
        None
    }
}

impl Guard {
    /// From now on, the employee's earlier commands and servers are refused when they ask to go on. This waits for
    /// their end, in every process.
    pub fn end_what_runs(&self, permit: &Permit<impl EndsLabels>) -> Result<(), Refusal> {
        let (bearer, began) = (permit.action().employee().bearer(), Instant::now());
        let cleared_ms = self.flow(|flow| flow.note_clearing(&bearer))?;
        while self.flow(|flow| flow.runs_from_before(&bearer, cleared_ms))? {
            if began.elapsed() > PATIENCE {
                let message = "One of the employee's commands has not ended, so it keeps its labels. Stop its sessions, and try again.";
                return Err(Refusal::new(Code::Busy, message));
            }
            std::thread::sleep(Duration::from_millis(25));
        }
        Ok(())
    }

    /// A program that goes on, and still sees a labelled file, takes that label again at once.
    pub fn remove_labels(&self, permit: Permit<impl EndsLabels>) -> Result<(), Refusal> {
        let action = permit.into_action();
        self.flow(|flow| flow.remove(&action.employee().bearer(), &action.labels(), action.folders()))
    }
}
