//! Finds the decision that an operator asks about, in the log or by rehearsing a call, and has it explained.

use std::fmt::Display;
use std::io;

use super::Oversight;
use super::actions::{ReadLogs, ReviewPolicies};
use crate::analysis::{self, Explanation, Logged, Question, Subject};
use crate::audit::{DecisionEntry, Entry, Log, Snapshot};
use crate::base::locale::{Language, say};
use crate::base::{Code, Refusal, refusal};
use crate::guard::{Operator, Permit};
use crate::policy::{Builtin, Request, Verdict};

/// How far back the last refusal is looked for.
const MAX_ROWS_SEARCHED: usize = 100_000;

impl Oversight {
    /// Explains by the policies in force.
    pub fn explain(
        &self,
        operator: &Operator,
        question: &Question,
        language: Language,
    ) -> Result<Explanation, Refusal> {
        let subject = Subject::new(&Builtin::embedded().schema, self.guard.engine()).map_err(unexplained)?;
        self.explain_with(&subject, operator, question, language)
    }

    pub fn explain_with(
        &self,
        subject: &Subject,
        operator: &Operator,
        question: &Question,
        language: Language,
    ) -> Result<Explanation, Refusal> {
        let review = ReviewPolicies { operator, policies: subject };
        let in_the_log = |find: &dyn Fn(Snapshot) -> io::Result<Option<Logged>>, review, missing: Refusal| {
            let (review, read) = self.guard.authorize((review, ReadLogs(operator)))?.split();
            let log = self.shelf.open(read, &self.guard).read(Log::Decisions);
            let logged = log.and_then(find).map_err(unreadable)?.ok_or(missing)?;
            explained(review, &logged.record.requests, Some(&logged), language)
        };
        match question {
            Question::Live { agent, action, workspace, path } => {
                let review = self.guard.authorize(review)?;
                let (requests, assumed) =
                    self.rehearse(agent, action, workspace.as_deref(), path.as_deref())?;
                let mut explanation = explained(review, &requests, None, language)?;
                explanation.notes.extend(assumed.into_iter().map(|key| say!(language, key)));
                Ok(explanation)
            }
            Question::Logged { id } => {
                let find = |log: Snapshot| log.find(id.trim())?.map(|row| row.parse_masked()).transpose();
                in_the_log(&find, review, refusal!(NotFound, "explain-no-decision", id = id))
            }
            Question::LastRefusal { agent } => in_the_log(
                &|log| last_refusal(&log, agent.as_deref()),
                review,
                refusal!(NotFound, "explain-no-refusal"),
            ),
        }
    }
}

fn unreadable(cause: impl Display) -> Refusal {
    Refusal::storage("read the decision log", cause)
}

fn unexplained(cause: analysis::Error) -> Refusal {
    Refusal::new(Code::Internal, cause.to_string())
}

fn explained(
    permit: Permit<ReviewPolicies<&Subject>>,
    requests: &[Request],
    logged: Option<&Logged>,
    language: Language,
) -> Result<Explanation, Refusal> {
    analysis::explain(permit.into_action().policies, requests, logged, language).map_err(unexplained)
}

fn last_refusal(log: &Snapshot, agent: Option<&str>) -> io::Result<Option<Logged>> {
    for row in log.newest_first(None).take(MAX_ROWS_SEARCHED) {
        let row = row?;
        let is_wanted = |entry: DecisionEntry| {
            entry.verdict != Verdict::Allow
                    && entry.principal.kind == "Employee"
                    && agent.is_none_or(|agent| agent == entry.principal.id)
                    // A refused heartbeat follows the refused call that ends a session, and would hide it.
                    && !entry.actions.iter().all(|action| action == "keep" || action == "hold")
        };
        if DecisionEntry::of(&row).is_ok_and(is_wanted) {
            return row.parse_masked().map(Some);
        }
    }
    Ok(None)
}
