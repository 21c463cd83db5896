//! The Admin's side of the gate: seeing the cards and answering them.

use serde::Serialize;

use super::actions::{DECIDE, DecideCard, ListCards};
use super::card::{Card, CardNews};
use super::host::Inbox;
use super::pass::Gate;
use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::operators::Operator;
use crate::guard::trail::{About, Trail};

/// Differs whenever the inbox would look different.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pulse {
    pub pending: i64,
    pub revision: i64,
}

impl Gate {
    /// The open cards and the latest closed ones; pending first, then the newest first.
    pub fn cards(&self, operator: &Operator) -> Result<Vec<Card>, Refusal> {
        let permit = self.guard.authorize(ListCards(operator))?;
        self.tidy()?;
        self.inbox.look(|inbox| inbox.all(permit))
    }

    /// Says nothing of any card, so it takes no decision and can be polled.
    pub fn pulse(&self) -> Result<Pulse, Refusal> {
        self.inbox.look(|inbox| {
            Ok(Pulse { pending: inbox.waiting(None, self.guard.now())?, revision: inbox.revision()? })
        })
    }

    /// Answers a pending card. The answer is kept only if it could be logged.
    pub fn decide(&self, operator: &Operator, id: &str, approve: bool) -> Result<(), Refusal> {
        let decide = |inbox: &mut Inbox| {
            let card = inbox.card(id)?.ok_or_else(|| refusal!(NotFound, "gate-no-card"))?;
            let (now, usable_for) = (self.guard.now(), self.usable_for(card.matter.kind));
            let answer = DecideCard { operator: operator.clone(), card, approve, now, usable_for };
            let card = inbox.decide(self.guard.authorize(answer)?)?;
            self.guard
                .record(&operator.name, &card.event(CardNews::Decided { state: card.state }))
                .or_refuse()
        };
        let about = About { subject: &id[..id.floor_char_boundary(64)] };
        Trail::new(&self.guard, operator, DECIDE.name, about)
            .check(self.tidy().and_then(|()| self.inbox.change(decide)))
    }

    /// Closes what has lapsed or is outdated. It takes the write lock only if there is such a card.
    pub fn tidy(&self) -> Result<(), Refusal> {
        let now = self.guard.now();
        if self
            .inbox
            .look(Inbox::open_cards)?
            .iter()
            .any(|card| card.has_lapsed(now) || self.is_outdated(card))
        {
            self.inbox.change(|inbox| self.close_stale(inbox, now))?;
        }
        Ok(())
    }

    /// So that a later employee of the same name inherits no yes.
    pub fn withdraw_cards_of(&self, employee: &EmployeeName) -> Result<(), Refusal> {
        let theirs = |inbox: &Inbox| {
            let mut cards = inbox.open_cards()?;
            cards.retain(|card| card.matter.is_about(employee));
            Ok(cards)
        };
        if self.inbox.look(theirs)?.is_empty() {
            return Ok(());
        }
        self.inbox.change(|inbox| {
            theirs(inbox)?.into_iter().try_for_each(|card| self.withdraw(inbox, card, "employee_removed"))
        })
    }
}
