//! Asking the person at an employee's MCP client. Only a yes or a no is an answer; all else goes on to the inbox.

use std::sync::Arc;

use serde::Serialize;

use super::grant::Wish;
use super::pass::Gate;
use super::summary::CallSummary;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Refusal, blocking};
use crate::guard::callers::Caller;

/// What came of a question to the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientAnswer {
    Yes,
    No,
    /// The form was closed, or the client answered for want of a person.
    Dismissed,
    /// The form was accepted with its field left out.
    Empty,
    Failed,
    TimedOut,
    /// The call was cancelled first.
    Cancelled,
    /// The client takes no questions.
    Unsupported,
}

#[derive(Serialize)]
struct ClientAsked {
    answer: ClientAnswer,
    action: &'static str,
    /// Its digest. The arguments stay out of the security log.
    call: String,
}

impl SecurityEvent for ClientAsked {
    fn heading(&self) -> (&'static str, Severity) {
        ("approval_client_asked", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Gate {
    /// A call that has gone on to the inbox stays there, so that repeating it neither asks the user again nor gets
    /// around an Admin's no.
    pub(super) async fn is_in_the_inbox(
        self: &Arc<Self>,
        caller: &Caller,
        summary: &CallSummary,
        wish: &Wish,
    ) -> Result<bool, Refusal> {
        let Ok(matter) = summary.matter(caller, wish.clone()) else { return Ok(false) };
        let gate = Arc::clone(self);
        let card = blocking(move || gate.inbox.look(|inbox| inbox.latest(&matter.key()))).await?;
        Ok(card.is_some_and(|card| card.open && !card.has_lapsed(self.guard.now())))
    }

    /// An answer counts only once it is logged.
    pub(super) async fn log_answer(
        &self,
        caller: &Caller,
        summary: &CallSummary,
        answer: ClientAnswer,
    ) -> Result<(), Refusal> {
        let row = ClientAsked { answer, action: caller.tool, call: summary.digest(caller) };
        let (guard, employee) = (Arc::clone(&self.guard), caller.employee.clone());
        blocking(move || guard.record(employee.as_str(), &row).or_refuse()).await
    }
}
