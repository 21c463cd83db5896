//! Finds the decision that an operator asks about, in the log or by rehearsing a call, and has it explained.

use std::fmt::Display;

use crate::analysis::{self, Explanation, Logged, Question, Subject};
use crate::audit::{DecisionEntry, Entry, Log};
use crate::domain::locale::Language;
use crate::domain::{Code, Operator, Refusal};
use crate::gateway::Gateway;
use crate::policy::{Builtin, Verdict};
use crate::say;

/// How far back the last refusal is looked for.
const MAX_ROWS_SEARCHED: usize = 100_000;

impl Gateway {
    /// Explains by the policies in force.
    pub fn explain(
        &self,
        operator: &Operator,
        question: &Question,
        language: Language,
    ) -> Result<Explanation, Refusal> {
        let subject = Subject::new(&Builtin::embedded().schema, self.engine()).map_err(unexplained)?;
        self.explain_with(&subject, operator, question, language)
    }

    pub fn explain_with(
        &self,
        subject: &Subject,
        operator: &Operator,
        question: &Question,
        language: Language,
    ) -> Result<Explanation, Refusal> {
        self.may_review(operator)?;
        let logged = match question {
            Question::Live { agent, action, workspace, path } => {
                let (requests, assumed) =
                    self.rehearse(agent, action, workspace.as_deref(), path.as_deref(), language)?;
                let mut explanation =
                    analysis::explain(subject, &requests, None, language).map_err(unexplained)?;
                explanation.notes.extend(assumed);
                return Ok(explanation);
            }
            Question::Logged { id } => self.logged(id.trim()).map_err(unreadable)?.ok_or_else(|| {
                Refusal::new(Code::NotFound, say!(language, "explain-no-decision", id = id.as_str()))
            }),
            Question::LastRefusal { agent } => (self.last_refusal(agent.as_deref()).map_err(unreadable)?)
                .ok_or_else(|| Refusal::new(Code::NotFound, say!(language, "explain-no-refusal"))),
        }?;
        analysis::explain(subject, &logged.record.requests, Some(&logged), language).map_err(unexplained)
    }

    fn logged(&self, id: &str) -> std::io::Result<Option<Logged>> {
        self.audit.read(Log::Decisions)?.find(id)?.map(|row| row.parse()).transpose()
    }

    fn last_refusal(&self, agent: Option<&str>) -> std::io::Result<Option<Logged>> {
        for row in self.audit.read(Log::Decisions)?.newest_first(None).take(MAX_ROWS_SEARCHED) {
            let row = row?;
            let is_wanted = |entry: DecisionEntry| {
                entry.verdict != Verdict::Allow
                    && entry.principal.kind == "Employee"
                    && agent.is_none_or(|agent| agent == entry.principal.id)
                    // A refused heartbeat follows the refused call that ends a session, and would hide it.
                    && !entry.actions.iter().all(|action| action == "keep" || action == "hold")
            };
            if DecisionEntry::of(&row).is_ok_and(is_wanted) {
                return row.parse().map(Some);
            }
        }
        Ok(None)
    }
}

fn unreadable(cause: impl Display) -> Refusal {
    Refusal::storage("read the decision log", cause)
}

fn unexplained(cause: analysis::Error) -> Refusal {
    Refusal::new(Code::Internal, cause.to_string())
}
