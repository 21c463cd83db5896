//! The one approval gate, for terminal commands, employees' calls and the shell alike.
//!
//! The gate holds no rule. Cedar says when an approval is needed and whether a card is good; the gate files
//! cards, presents them as facts, and uses each one up in the transaction that judged it.

mod calls;
mod inbox;
mod notify;
mod orders;

use std::sync::OnceLock;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub use calls::Question;
pub use inbox::{CardView, FieldView, Pulse};
pub(super) use orders::Trail;
pub use orders::{Attempt, Gated, HomeChange};

use super::Gateway;
use crate::audit::Severity;
pub use crate::domain::operator::Kind;
use crate::domain::operator::{Binding, Card, CardState, File, Matter, TERMINAL};
use crate::domain::{Action, Code, Entity, Facts, Refusal};
use crate::host::approvals::{Approvals, Inbox};
use crate::policy::Permit;

/// Each asker has its own share, so that a flood from one cannot shut the others out.
const MAX_WAITING_FROM_TERMINALS: i64 = 100;
const MAX_WAITING_PER_EMPLOYEE: i64 = 20;
/// How long a terminal's request waits for an answer.
const TERMINAL_CARD_LIFETIME: SignedDuration = SignedDuration::from_hours(24);
/// A command that used a card and has not reported back within this time is taken to have died.
const COMMAND_BUDGET: SignedDuration = SignedDuration::from_secs(30);
const STATE_CHANGED: &str = "state_changed";

#[derive(Default)]
pub struct Gate(OnceLock<Approvals>);

/// Which run of a request this is.
#[derive(Clone, Copy)]
enum Run<'a> {
    /// A new one. A command gives the time it was started, so that it can be told from a later repetition.
    Fresh { began: Option<Timestamp> },
    /// One that has waited for this card. It files no other.
    After { card: &'a str },
}

/// What the inbox had for a request.
enum Step<A> {
    /// The card was good and is now used up.
    Go(Permit<A>, Card),
    Filed {
        card: Card,
        notify: bool,
    },
    Pending(Card),
    Denied(Card),
    /// Another run of the same request used the card.
    Taken,
    /// The card that was waited for expired or was withdrawn.
    Void,
}

impl Gateway {
    fn cards(&self) -> &Approvals {
        self.gate.0.get_or_init(|| Approvals::new(self.home(), self.options.faults.clone()))
    }

    /// Redeems, finds or files the card for `matter`. `action` builds the request from the approval's facts.
    fn consult<A: Action>(
        &self,
        asker: Entity,
        matter: &Matter,
        run: Run<'_>,
        action: impl FnOnce(Facts) -> A,
    ) -> Result<Step<A>, Refusal> {
        self.cards().change(|inbox| {
            let now = self.now();
            let found = match run {
                Run::Fresh { .. } => inbox.latest(&matter.key())?,
                Run::After { card } => inbox.card(card)?,
            };
            let waited = matches!(run, Run::After { .. });
            match found {
                Some(card) if card.state == CardState::Approved => {
                    let facts = matter.presenting(&card, now, self.usable_for(matter.kind));
                    match self.authorize(action(facts)) {
                        Ok(permit) => {
                            let card = inbox.spend(&permit, card, now)?;
                            self.log_card("approval_used", &card, json!({}))?;
                            return Ok(Step::Go(permit, card));
                        }
                        Err(refusal) if refusal.code != Code::ApprovalRequired => return Err(refusal),
                        Err(_) if card.matter.workspace != matter.workspace => {
                            self.withdraw_card(inbox, card, STATE_CHANGED)?
                        }
                        Err(_) => drop(inbox.close(card, CardState::Expired, None, now)?),
                    }
                }
                Some(card) if card.state_at(now) == CardState::Pending => {
                    if card.matter.workspace == matter.workspace {
                        return Ok(Step::Pending(card));
                    }
                    self.withdraw_card(inbox, card, STATE_CHANGED)?;
                }
                Some(card)
                    if card.state == CardState::Denied && (waited || card.open && !card.has_lapsed(now)) =>
                {
                    return inbox.close(card, CardState::Denied, None, now).map(Step::Denied);
                }
                Some(card) if card.state == CardState::Used && overlaps(run, &card, now) => {
                    return Ok(Step::Taken);
                }
                _ => {}
            }
            if waited { Ok(Step::Void) } else { self.file_card(inbox, asker, matter, now) }
        })
    }

    fn file_card<A>(
        &self,
        inbox: &mut Inbox,
        asker: Entity,
        matter: &Matter,
        now: Timestamp,
    ) -> Result<Step<A>, Refusal> {
        self.close_stale(inbox, now)?;
        let (lifetime, max_waiting) = if matter.kind.is_from_terminal() {
            (TERMINAL_CARD_LIFETIME, MAX_WAITING_FROM_TERMINALS)
        } else {
            (self.usable_for(matter.kind), MAX_WAITING_PER_EMPLOYEE)
        };
        let waiting = inbox.waiting(Some(matter.asker()), now)?;
        let card = Card::new(matter.clone(), now, lifetime);
        let card = inbox.file(self.authorize(File { asker, card, waiting, max_waiting })?)?;
        self.log_card("approval_requested", &card, json!({}))?;
        let notify = self.ration_notification(inbox, &card, now)?;
        Ok(Step::Filed { card, notify })
    }

    /// Closes the cards that have lapsed or whose workspace has changed.
    fn close_stale(&self, inbox: &mut Inbox, now: Timestamp) -> Result<(), Refusal> {
        for card in inbox.open_cards()? {
            if card.has_lapsed(now) {
                let state = card.state_at(now);
                inbox.close(card, state, None, now)?;
            } else if self.is_outdated(&card) {
                self.withdraw_card(inbox, card, STATE_CHANGED)?;
            }
        }
        Ok(())
    }

    /// Only for keeping the inbox honest: a workspace that cannot be read leaves its card to Cedar.
    fn is_outdated(&self, card: &Card) -> bool {
        let bound = card.matter.workspace.as_ref().filter(|_| card.state != CardState::Denied);
        bound.is_some_and(|bound| {
            self.store.workspace(&bound.id).is_ok_and(|found| Binding::of(&found) != *bound)
        })
    }

    fn withdraw_card(&self, inbox: &mut Inbox, card: Card, reason: &str) -> Result<(), Refusal> {
        let card = inbox.close(card, CardState::Withdrawn, Some(reason), self.now())?;
        self.log_card("approval_withdrawn", &card, json!({ "reason": reason }))
    }

    /// How long a yes can be used. An invalid section gives the shortest time that it could have said.
    fn usable_for(&self, kind: Kind) -> SignedDuration {
        let config = self.settings.config();
        if kind.is_from_terminal() {
            SignedDuration::from_mins(config.limits().admin_approval_minutes.max(1))
        } else {
            SignedDuration::from_secs(
                config.permission.as_ref().map_or(1, |section| section.approval_seconds),
            )
        }
    }

    /// Whether a card is still unanswered. Cheap, for those who wait.
    pub fn is_pending(&self, card: &str) -> Result<bool, Refusal> {
        let card = self.cards().look(|inbox| inbox.card(card))?;
        Ok(card
            .is_some_and(|card| card.state_at(self.now()) == CardState::Pending && !self.is_outdated(&card)))
    }

    fn log_card(&self, event: &str, card: &Card, more: Value) -> Result<(), Refusal> {
        let who = if card.matter.kind.is_from_terminal() { TERMINAL } else { &card.matter.subject };
        self.log_or_refuse(event, who, Severity::Info, card_details(card, more))
    }

    fn log_or_refuse(
        &self,
        event: &str,
        who: &str,
        severity: Severity,
        details: Value,
    ) -> Result<(), Refusal> {
        self.audit.security(self.now(), event, who, severity, details).map_err(|cause| {
            let message =
                format!("Could not write to {cause}. An operator can look into it with `cedarchest doctor`.");
            Refusal::new(Code::LogUnavailable, message)
        })
    }
}

/// A card for the log, which never holds a call's arguments.
fn card_details(card: &Card, mut details: Value) -> Value {
    details["approval_id"] = json!(card.id);
    details["kind"] = json!(card.matter.kind);
    details["action"] = json!(card.matter.shown_action());
    details["subject"] = json!(card.matter.subject);
    details
}

/// Whether `run` was under way at the same time as the one that used `card`.
fn overlaps(run: Run<'_>, card: &Card, now: Timestamp) -> bool {
    match (run, card.finished_at) {
        (Run::After { .. }, _) => true,
        (Run::Fresh { began: None }, _) => false,
        (Run::Fresh { began: Some(began) }, Some(finished)) => began < finished && finished <= now,
        (Run::Fresh { began: Some(_) }, None) => {
            card.closed_at.is_some_and(|used| now.duration_since(used).abs() < COMMAND_BUDGET)
        }
    }
}
