//! An operator's command at the gate. An Admin in the dashboard needs no card; a terminal files one, and acts when
//! it is run again.

use jiff::Timestamp;
use serde::Serialize;

use super::card::Card;
use super::notify::send_notice;
use super::pass::{Gate, Passage, Run};
use super::presented::{NeedsApproval, Presented};
use crate::base::text::spell_out;
use crate::base::{Refusal, refusal};
use crate::guard::operators::Operator;
use crate::guard::pipeline::Permit;
use crate::guard::trail::{Backing, Trail};

/// One run of a command that may need an approval.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub operator: Operator,
    /// When the command was started. Of two that overlap, one gets the approval and the other files nothing.
    pub began: Option<Timestamp>,
    /// The card that this command has been waiting for.
    pub waited_for: Option<String>,
}

impl Attempt {
    pub fn new(operator: Operator) -> Self {
        Self { operator, began: None, waited_for: None }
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

impl Gate {
    /// Hands `act` the permit for `action`, unless that has to wait for an Admin. Every run leaves a row on `trail`.
    pub fn command<A: NeedsApproval, T>(
        &self,
        attempt: &Attempt,
        trail: &Trail<'_, impl Serialize>,
        action: &A,
        act: impl FnOnce(Permit<Presented<A>>) -> Result<T, Refusal>,
    ) -> Result<Gated<T>, Refusal> {
        let kind = action.matter().kind;
        match self.guard.authorize(self.present(action, kind, None)) {
            Err(refusal) if refusal.ask => {}
            decided => return trail.run(|| act(decided?)).map(Gated::Done),
        }
        let run = attempt
            .waited_for
            .as_deref()
            .map_or(Run::Fresh { began: attempt.began }, |card| Run::After { card });
        let refusal = match trail.check(self.pass(action, run))? {
            // The card is used up already, so that a crash can never leave it usable twice.
            Passage::Through(permit, card) => return self.finish(trail, card, act(permit)).map(Gated::Done),
            Passage::Waiting { card, notify } => {
                trail.requested(&card.id);
                if notify {
                    send_notice(&self.guard, &card);
                }
                return Ok(Gated::Waiting { card: card.id, minutes: self.usable_for(kind).as_mins() });
            }
            Passage::Denied(card) => {
                let (admin, note) = card.answer.map(|answer| (answer.by, answer.note)).unwrap_or_default();
                match note.map(|note| spell_out(&note, &[])) {
                    Some(note) => refusal!(
                        ApprovalRejected,
                        "gate-denied-with-note",
                        admin = &admin,
                        note = note.to_string()
                    ),
                    None => refusal!(ApprovalRejected, "gate-denied", admin = &admin),
                }
            }
            Passage::Taken => refusal!(Conflict, "gate-taken"),
            Passage::Void => refusal!(Conflict, "gate-void"),
        };
        trail.check(Err(refusal))
    }

    fn finish<T>(
        &self,
        trail: &Trail<'_, impl Serialize>,
        card: Card,
        done: Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let approved_by = card.answer.as_ref().map(|answer| answer.by.as_str());
        let done = trail.ended(done, Some(Backing { approval_id: &card.id, approved_by }));
        let note = done.is_err().then_some("action_failed");
        if let Err(refusal) = self.inbox.change(|inbox| inbox.finish(card, note, self.guard.now())) {
            tracing::warn!("{refusal}");
        }
        done.map_err(|cause| cause.within("gate-used"))
    }
}
