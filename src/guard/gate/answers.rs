//! The Admin's side of the gate: seeing the cards and answering them.

use jiff::SignedDuration;
use serde::Serialize;
use strum::IntoEnumIterator;

use super::actions::{DECIDE, DecideCard, ListCards, Ruling, UseGrant};
use super::card::{Card, CardNews, CardState, Matter};
use super::grant::{Grant, Scope};
use super::host::{Inbox, granting};
use super::pass::Gate;
use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::callers::{Call, Caller};
use crate::guard::operators::{Operator, Role};
use crate::guard::sight::Sight;
use crate::guard::trail::{About, Trail};

/// How long an employee that repeats a denied call gets the same no, and files no card.
const A_NO_STANDS_FOR: SignedDuration = SignedDuration::from_mins(5);
const MAX_NOTE_CHARS: usize = 1000;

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
        let (mut cards, sight) = (self.inbox.look(|inbox| inbox.all(permit))?, self.guard.sight(operator));
        cards.retain(|card| sight.covers_any(&card.teams));
        Ok(cards)
    }

    /// How many cards wait, of those that are in `sight`. Like the pulse, it takes no decision.
    pub fn waiting_in(&self, sight: &Sight) -> Result<usize, Refusal> {
        if sight.is_whole() {
            return Ok(self.pulse()?.pending.try_into().unwrap_or(0));
        }
        let (cards, now) = (self.inbox.look(Inbox::open_cards)?, self.guard.now());
        Ok(cards
            .iter()
            .filter(|card| card.state_at(now) == CardState::Pending && sight.covers_any(&card.teams))
            .count())
    }

    /// Says nothing of any card, so it takes no decision and can be polled.
    pub fn pulse(&self) -> Result<Pulse, Refusal> {
        self.inbox.look(|inbox| {
            Ok(Pulse { pending: inbox.waiting(None, self.guard.now())?, revision: inbox.revision()? })
        })
    }

    /// For how long Cedar would let an Admin approve this card.
    pub fn scopes(&self, card: &Card) -> Vec<Scope> {
        let is_allowed = |scope: &Scope| {
            let ruling = Ruling { approve: true, scope: *scope, note: None, acknowledged: true };
            self.guard.would_allow(&self.answer(&Operator::dashboard("", Role::Admin), card.clone(), ruling))
        };
        if card.state == CardState::Pending { Scope::iter().filter(is_allowed).collect() } else { Vec::new() }
    }

    /// Answers a pending card, and gives the id of the grant that this made. The answer is kept only if it could be
    /// logged.
    pub fn decide(
        &self,
        operator: &Operator,
        id: &str,
        ruling: impl Into<Ruling>,
    ) -> Result<Option<String>, Refusal> {
        let (mut ruling, mut given, mut approved) = (ruling.into(), None, None);
        ruling.note = ruling.note.map(|note| note.trim().to_owned()).filter(|note| !note.is_empty());
        let decide = |inbox: &mut Inbox| {
            if ruling.note.as_ref().is_some_and(|note| note.chars().count() > MAX_NOTE_CHARS) {
                return Err(refusal!(InvalidArguments, "gate-long-note", most = MAX_NOTE_CHARS));
            }
            let card = inbox.card(id)?.ok_or_else(|| refusal!(NotFound, "gate-no-card"))?;
            let permit = self.guard.authorize(self.answer(operator, card, ruling))?;
            let (card, grant) = (inbox.decide(&permit)?, permit.action().grant());
            let (scope, grant_id) =
                grant.as_ref().map_or((Scope::Once, None), |it| (it.scope, Some(&*it.id)));
            let news = CardNews::Decided { state: card.state, scope, grant_id };
            self.guard.record(&operator.name, &card.event(news)).or_refuse()?;
            given = grant;
            approved = (card.state == CardState::Approved).then_some(card.matter);
            granting::give(self.guard.home(), &permit)?;
            given.as_ref().map_or(Ok(()), |grant| self.withdraw_covered(inbox, grant))
        };
        let decided = self.tidy().and_then(|()| self.inbox.change(decide));
        if let Some(Err(refusal)) =
            given.take_if(|_| decided.is_err()).map(|it| granting::discard(self.guard.home(), &it))
        {
            tracing::error!("{refusal}");
        }
        if let (Ok(()), Some(matter), Some(after_yes)) = (&decided, approved, self.after_yes.get()) {
            after_yes(operator, &matter);
        }
        let about = About { subject: &id[..id.floor_char_boundary(64)] };
        Trail::new(&self.guard, operator, DECIDE.name, about)
            .check(decided)
            .map(|()| given.map(|grant| grant.id))
    }

    fn answer(&self, operator: &Operator, card: Card, ruling: Ruling) -> DecideCard {
        let kind = card.matter.kind;
        let stands_for =
            if ruling.approve || kind.is_from_terminal() { self.usable_for(kind) } else { A_NO_STANDS_FOR };
        DecideCard { operator: operator.clone(), card, ruling, now: self.guard.now(), stands_for }
    }

    /// Nobody need answer the cards that a new grant answers. Their calls then find it.
    fn withdraw_covered(&self, inbox: &mut Inbox, grant: &Grant) -> Result<(), Refusal> {
        let Call { employee, now, .. } = self.guard.gather(&Caller::new(grant.employee.clone(), ""))?.call;
        for card in inbox.open_cards()? {
            let wish = card.matter.wish.as_ref().filter(|wish| wish.employee == grant.employee);
            if card.state == CardState::Pending
                && wish.is_some_and(|wish| {
                    self.guard.would_allow(&UseGrant { employee: &employee, grant, wish, now })
                })
            {
                self.withdraw(inbox, card, "granted")?;
            }
        }
        Ok(())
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
        self.withdraw_cards("employee_removed", |matter| {
            matter.concerns.as_deref() == Some(employee.as_str())
        })
    }

    pub fn withdraw_cards(&self, reason: &str, is_void: impl Fn(&Matter) -> bool) -> Result<(), Refusal> {
        let theirs = |inbox: &Inbox| {
            let mut cards = inbox.open_cards()?;
            cards.retain(|card| is_void(&card.matter));
            Ok(cards)
        };
        if self.inbox.look(theirs)?.is_empty() {
            return Ok(());
        }
        self.inbox.change(|inbox| {
            theirs(inbox)?.into_iter().try_for_each(|card| self.withdraw(inbox, card, reason))
        })
    }
}
