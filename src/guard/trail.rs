//! An operator's command in the security log: a row when it is requested, applied or refused.

use serde::Serialize;

use super::operators::{Operator, Surface};
use super::pipeline::Guard;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Code, Refusal};

/// What the rows of one command have in common. `D` is the rest of their `details`.
pub struct Trail<'a, D> {
    guard: &'a Guard,
    operator: &'a Operator,
    event_type: &'static str,
    action: &'static str,
    details: D,
    employee: Option<&'a str>,
}

/// The details of a command that is about one named thing.
#[derive(Serialize)]
pub struct About<'a> {
    pub subject: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "phase", rename_all = "snake_case")]
enum Phase<'a> {
    Requested { approval_id: &'a str },
    Applied,
    Refused { code: Code, policies: &'a [String] },
}

/// The card that a command acts on.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Backing<'a> {
    pub approval_id: &'a str,
    pub approved_by: Option<&'a str>,
}

#[derive(Serialize)]
struct CommandRow<'a, D> {
    #[serde(skip)]
    event_type: &'static str,
    #[serde(skip)]
    employee: Option<&'a str>,
    #[serde(flatten)]
    phase: Phase<'a>,
    surface: Surface,
    action: &'static str,
    #[serde(flatten)]
    details: &'a D,
    #[serde(flatten)]
    backing: Option<Backing<'a>>,
}

impl<D: Serialize> SecurityEvent for CommandRow<'_, D> {
    fn heading(&self) -> (&'static str, Severity) {
        let is_refused = matches!(self.phase, Phase::Refused { .. });
        (self.event_type, if is_refused { Severity::Warning } else { Severity::Info })
    }

    fn employee<'a>(&'a self, _: &'a str) -> Option<&'a str> {
        self.employee
    }
}

impl<'a, D: Serialize> Trail<'a, D> {
    pub fn new(guard: &'a Guard, operator: &'a Operator, action: &'static str, details: D) -> Self {
        Self { guard, operator, event_type: "operator_action", action, details, employee: None }
    }

    /// Puts its rows in that employee's timeline.
    pub fn concerning(self, employee: &'a str) -> Self {
        Self { employee: Some(employee), ..self }
    }

    pub fn under(self, event_type: &'static str) -> Self {
        Self { event_type, ..self }
    }

    /// Runs `act` and logs it as applied or refused.
    pub fn run<T>(&self, act: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        self.ended(act(), None)
    }

    /// Logs a refusal that comes before there is anything to apply.
    pub fn check<T>(&self, result: Result<T, Refusal>) -> Result<T, Refusal> {
        result.or_else(|refusal| self.ended(Err(refusal), None))
    }

    pub(super) fn requested(&self, approval_id: &str) {
        self.log(Phase::Requested { approval_id }, None);
    }

    pub(super) fn ended<T>(
        &self,
        result: Result<T, Refusal>,
        backing: Option<Backing>,
    ) -> Result<T, Refusal> {
        let phase = match &result {
            Ok(_) => Phase::Applied,
            Err(refusal) => Phase::Refused { code: refusal.code, policies: &refusal.policies },
        };
        self.log(phase, backing);
        result
    }

    fn log(&self, phase: Phase, backing: Option<Backing>) {
        let Self { guard, operator, event_type, action, details, employee } = self;
        let row = CommandRow {
            event_type,
            employee: *employee,
            phase,
            surface: operator.surface,
            action,
            details,
            backing,
        };
        guard.record(operator.logged_name(), &row);
    }
}
