//! The gate for an operator's command. An Admin in the dashboard passes straight through; a terminal files a
//! card and acts when it is run again. Whether requested, applied or refused, each run leaves a security row.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Gateway, Kind, Run, Step};
use crate::audit::Severity;
use crate::domain::locale::Language;
use crate::domain::operator::{Card, Matter, logged_name, on_gateway};
use crate::domain::{Action, Facts, Operator, Refusal, Request, refusal};
use crate::policy::Permit;
use crate::say;

/// One run of a command that may need an approval.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub operator: Operator,
    /// The language of the gate's own messages.
    pub language: Language,
    /// When the command was started. Of two that overlap, one gets the approval and the other files nothing.
    pub began: Option<Timestamp>,
    /// The card that this command has been waiting for.
    pub waited_for: Option<String>,
}

impl Attempt {
    pub fn new(operator: Operator) -> Self {
        Self { operator, language: Language::English, began: None, waited_for: None }
    }

    fn run(&self) -> Run<'_> {
        self.waited_for.as_deref().map_or(Run::Fresh { began: self.began }, |card| Run::After { card })
    }
}

/// How a command that was not refused ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gated<T> {
    Done(T),
    /// Nothing was done. `card` is in the inbox, and a yes to it can be used for `minutes`.
    Waiting {
        card: String,
        minutes: i64,
    },
}

/// A change to the home that needs an approval once an Admin exists.
#[derive(Clone, Debug)]
pub struct HomeChange {
    /// Its name in the schema.
    pub action: &'static str,
    /// The employee or file that it is about.
    pub subject: String,
    /// What else a yes is bound to, such as the digest of a file's text.
    pub terms: String,
    pub fields: Vec<(String, String)>,
}

/// The fixed part of a command's security rows.
pub(in crate::gateway) struct Trail<'a> {
    pub operator: &'a Operator,
    pub event: &'static str,
    pub details: Value,
}

impl<'a> Trail<'a> {
    pub fn of_home(operator: &'a Operator, action: &str, subject: &str) -> Self {
        Self { operator, event: "operator_action", details: json!({ "action": action, "subject": subject }) }
    }
}

impl Gateway {
    /// Puts `change` through the gate. `action` wraps the request, and `act` gets its permit.
    pub fn change_home<A: Action, T>(
        &self,
        attempt: &Attempt,
        change: HomeChange,
        action: impl Fn(Request) -> A,
        act: impl FnOnce(Permit<A>) -> Result<T, Refusal>,
    ) -> Result<Gated<T>, Refusal> {
        let HomeChange { action: name, subject, terms, fields } = change;
        let trail = Trail::of_home(&attempt.operator, name, &subject);
        let admin_exists = self.admin_exists().inspect_err(|refusal| self.log_refused(&trail, refusal))?;
        let matter = Matter {
            kind: Kind::Home,
            action: name.to_owned(),
            subject,
            terms,
            workspace: None,
            employee: None,
            fields,
        };
        let action = |mut facts: Facts| {
            facts.insert("adminExists".to_owned(), admin_exists.into());
            action(on_gateway(&attempt.operator, name, facts))
        };
        self.pass(attempt, &trail, &matter, action, act)
    }

    pub(in crate::gateway) fn pass<A: Action, T>(
        &self,
        attempt: &Attempt,
        trail: &Trail<'_>,
        matter: &Matter,
        action: impl Fn(Facts) -> A,
        act: impl FnOnce(Permit<A>) -> Result<T, Refusal>,
    ) -> Result<Gated<T>, Refusal> {
        let usable_for = self.usable_for(matter.kind);
        let step = match self.authorize(action(matter.unapproved(self.now(), usable_for))) {
            Err(refusal) if refusal.ask => {
                self.consult(attempt.operator.entity(), matter, attempt.run(), action)
            }
            decided => return self.audited(trail, || act(decided?)).map(Gated::Done),
        };
        let refusal = match step {
            Ok(Step::Go(permit, card)) => {
                return self.apply_approved(trail, card, || act(permit)).map(Gated::Done);
            }
            Ok(ref step @ (Step::Filed { ref card, .. } | Step::Pending(ref card))) => {
                self.log_phase(trail, "requested", json!({ "approval_id": card.id }));
                if matches!(step, Step::Filed { notify: true, .. }) {
                    self.notify(card);
                }
                return Ok(Gated::Waiting { card: card.id.clone(), minutes: usable_for.as_mins() });
            }
            Ok(Step::Denied(card)) => {
                let admin = card.answer.map(|answer| answer.by).unwrap_or_default();
                refusal!(ApprovalRejected, "gate-denied", admin = &admin)
            }
            Ok(Step::Taken) => refusal!(Conflict, "gate-taken"),
            Ok(Step::Void) => refusal!(Conflict, "gate-void"),
            Err(refusal) => refusal,
        };
        self.log_refused(trail, &refusal);
        Err(refusal)
    }

    /// Acts on a card that is already used up, so that a crash can never leave it usable twice.
    fn apply_approved<T>(
        &self,
        trail: &Trail<'_>,
        card: Card,
        act: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut details = trail.details.clone();
        details["approval_id"] = json!(card.id);
        details["approved_by"] = json!(card.answer.as_ref().map(|answer| &answer.by));
        let done = self.audited(&Trail { details, ..*trail }, act);
        let note = done.is_err().then_some("action_failed");
        if let Err(refusal) = self.cards().change(|inbox| inbox.finish(card, note, self.now())) {
            tracing::warn!("{refusal}");
        }
        done.map_err(|cause| {
            Refusal::worded(cause.code, |language| say!(language, "gate-used", cause = cause.text(language)))
        })
    }

    /// Runs `act` and logs it as applied or refused.
    pub(in crate::gateway) fn audited<T>(
        &self,
        trail: &Trail<'_>,
        act: impl FnOnce() -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        act()
            .inspect(|_| self.log_phase(trail, "applied", json!({})))
            .inspect_err(|refusal| self.log_refused(trail, refusal))
    }

    pub(in crate::gateway) fn log_refused(&self, trail: &Trail<'_>, refusal: &Refusal) {
        self.log_phase(trail, "refused", json!({ "code": refusal.code, "policies": refusal.policies }));
    }

    /// What is reported here has happened, so a row that cannot be written is only warned of. The decision
    /// log, without whose row nothing but a brake goes ahead, has it too.
    fn log_phase(&self, trail: &Trail<'_>, phase: &str, mut details: Value) {
        details["phase"] = json!(phase);
        details["surface"] = json!(trail.operator.surface);
        for (key, value) in trail.details.as_object().into_iter().flatten() {
            details[key] = value.clone();
        }
        let severity = if phase == "refused" { Severity::Warning } else { Severity::Info };
        self.record(trail.event, logged_name(trail.operator), severity, details);
    }
}
