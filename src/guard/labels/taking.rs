//! An employee takes the labels of what it is about to be shown.

use std::sync::Weak;

use serde::Serialize;

use super::due::due_for;
use super::held::{Bearer, HeldLabels};
use super::host::{Flow, Flowed};
use super::reviewers::Reviewed;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{EmployeeName, LabelDue, Provenance, Refusal};
use crate::guard::action::Action;
use crate::guard::batch::weighed;
use crate::guard::callers::Employee;
use crate::guard::pipeline::Guard;
use crate::policy::{Engine, EntityType, Request};

#[derive(Serialize)]
struct LabelTaken<'a> {
    label: &'a str,
    tool: &'a str,
    target: &'a str,
    policy: Option<&'a str>,
}

impl SecurityEvent for LabelTaken<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("label_taken", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Employee {
    pub(super) fn bearer(&self) -> Bearer {
        Bearer { name: self.name.clone(), removed_at_ms: self.removed_at_ms }
    }
}

impl Guard {
    /// As they are now, which may be more than `employee` had.
    pub fn labels_by_now(&self, employee: &Employee) -> Result<HeldLabels, Refusal> {
        self.labels.of(&employee.name, employee.removed_at_ms)
    }

    /// For an action that [shows its content later](crate::guard::Seeing::Later), with the part that it does show.
    pub fn note_shown(&self, shown: &dyn Action) -> Result<(), Refusal> {
        let engine = self.engine();
        self.take_for(shown, &engine, &weighed(shown, &engine, &|_| Vec::new(), &[]), &[])
    }

    pub(crate) fn take_for(
        &self,
        action: &dyn Action,
        engine: &Engine,
        requests: &[Request],
        withheld: &[String],
    ) -> Result<(), Refusal> {
        let Some(first) = requests.first().filter(|first| first.principal.kind == EmployeeName::NAME) else {
            return Ok(());
        };
        let mut at_stake: Vec<String> = requests.iter().flat_map(|it| engine.labels_at_stake(it)).collect();
        at_stake.extend(action.carried().into_iter().map(|one| one.label));
        if at_stake.is_empty() {
            return Ok(());
        }
        let removed_at_ms = first.principal.attrs.get("removedAt").and_then(|at| at.as_i64()).unwrap_or(0);
        let bearer = Bearer { name: first.principal.id.parse()?, removed_at_ms };
        // An employee that has them all needs no policy evaluated.
        if at_stake.iter().all(|label| first.labels().any(|had| had == label))
            && self.has_all(&bearer, &at_stake)?
        {
            return Ok(());
        }
        let tool = first.context.get("tool").and_then(|tool| tool.as_str()).unwrap_or_default();
        self.take(&bearer, tool, &due_for(action, engine, requests, withheld))
    }

    /// For content that carries a label whatever the policies say. It blocks if a label is new.
    pub fn take_labels(&self, employee: &Employee, tool: &str, due: &[LabelDue]) -> Result<(), Refusal> {
        self.take(&employee.bearer(), tool, due)
    }

    pub fn review_on_labels(&self, employee: EmployeeName, reviewed: Weak<dyn Reviewed>) {
        self.reviewers.add(employee, reviewed);
    }

    fn take(&self, bearer: &Bearer, tool: &str, due: &[LabelDue]) -> Result<(), Refusal> {
        if due.is_empty() || self.has_all(bearer, due.iter().map(|one| &one.label))? {
            return Ok(());
        }
        self.flow(|flow| due.iter().try_for_each(|one| flow.mark(bearer, tool, one)))
    }

    /// By the store and not by the call's facts, since a clearing may have come between.
    fn has_all<'a>(
        &self,
        bearer: &Bearer,
        labels: impl IntoIterator<Item = &'a String>,
    ) -> Result<bool, Refusal> {
        let (held, now_ms) =
            (self.labels.of(&bearer.name, bearer.removed_at_ms)?, self.now().as_millisecond());
        Ok(labels.into_iter().all(|label| held.is_current(label, now_ms)))
    }

    /// Changes the store. Whoever has taken a label by that has its row in the log, and its connections reviewed.
    pub(super) fn flow<T>(&self, change: impl Fn(&mut Flow) -> Flowed<T>) -> Result<T, Refusal> {
        let (done, taken) = self.labels.write(self.now(), change)?;
        for (label, Provenance { employee, tool, target, policy, .. }) in &taken {
            self.record(employee, &LabelTaken { label, tool, target, policy: policy.as_deref() });
            self.reviewers.tell(employee);
        }
        Ok(done)
    }
}
