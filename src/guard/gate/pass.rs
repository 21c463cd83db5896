//! The way through the gate: redeem the request's card, find it, or file it.

use std::sync::{Arc, OnceLock, Weak};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::actions::FileCard;
use super::card::{Binding, Card, CardKind, CardNews, CardState, Matter};
use super::host::{Approvals, Inbox};
use super::notify::ration_notice;
use super::presented::{Asker, NeedsApproval, Presented};
use crate::base::{Code, EmployeeName, Faults, Refusal, WorkspaceId};
use crate::guard::action::MovesTheHome;
use crate::guard::operators::Operator;
use crate::guard::pipeline::{Guard, Permit};
use crate::home::Home;
use crate::sql::Sql;

/// Each asker has its own share, so that a flood from one cannot shut the others out.
const MAX_WAITING_FROM_TERMINALS: i64 = 100;
const MAX_WAITING_PER_EMPLOYEE: i64 = 20;
/// How long a terminal's request waits for an answer.
const TERMINAL_CARD_LIFETIME: SignedDuration = SignedDuration::from_hours(24);
/// A command that used a card and has not reported back within this time is taken to have died.
const COMMAND_BUDGET: SignedDuration = SignedDuration::from_secs(30);
const STATE_CHANGED: &str = "state_changed";
const TOKEN_REPLACED: &str = "token_replaced";

/// A workspace as it is now, if that can be read.
type Bindings = Box<dyn Fn(&WorkspaceId) -> Option<Binding> + Send + Sync>;

/// Hears of each yes, with the Admin who gave it.
type AfterYes = Box<dyn Fn(&Operator, &Matter) + Send + Sync>;

/// The sessions that a grant can be for.
pub trait LiveSessions: Send + Sync {
    fn computer_session_of(&self, employee: &EmployeeName) -> Option<String>;

    /// False whenever there is doubt.
    fn has_ended(&self, session: &str) -> bool;
}

/// A call that gave up waiting for its card.
pub(super) struct Unheard {
    pub employee: EmployeeName,
    pub tool: &'static str,
    /// Its digest.
    pub call: String,
    pub card: String,
}

pub struct Gate {
    pub(super) guard: Arc<Guard>,
    pub(super) inbox: Approvals,
    admin_exists: fn(&Home) -> Result<bool, Refusal>,
    bindings: OnceLock<Bindings>,
    pub(super) after_yes: OnceLock<AfterYes>,
    sessions: OnceLock<Weak<dyn LiveSessions>>,
    pub(super) unheard: Mutex<Vec<Unheard>>,
}

/// Which run of a request this is.
#[derive(Clone, Copy)]
pub(super) enum Run<'a> {
    /// A new one. A command gives the time it was started, so that it can be told from a later repetition.
    Fresh { began: Option<Timestamp> },
    /// One that has waited for this card. It files no other.
    After { card: &'a str },
}

/// What the inbox had for a request.
#[expect(clippy::large_enum_variant, reason = "one is returned and taken apart at once")]
pub(super) enum Passage<A> {
    /// The card was good and is now used up.
    Through(Permit<Presented<A>>, Card),
    /// `notify` is set if it has just been filed and is to be announced.
    Waiting {
        card: Card,
        notify: bool,
    },
    Denied(Card),
    /// Another run of the same request used the card.
    Taken,
    /// The card that was waited for expired or was withdrawn.
    Void,
}

impl Gate {
    /// Creates nothing in the home.
    pub fn open(
        guard: Arc<Guard>,
        faults: Faults,
        admin_exists: fn(&Home) -> Result<bool, Refusal>,
    ) -> Result<Self, Refusal> {
        let inbox = Approvals::new(guard.home(), faults);
        inbox.refuse_newer()?;
        let (bindings, after_yes, sessions, unheard) = Default::default();
        Ok(Self { guard, inbox, admin_exists, bindings, after_yes, sessions, unheard })
    }

    /// Lets the gate withdraw the cards whose workspace has changed.
    pub fn follow_workspaces(&self, bindings: Bindings) {
        self.bindings.get_or_init(|| bindings);
    }

    /// For what must not wait until the command that asked is run again.
    pub fn follow_yeses(&self, after_yes: AfterYes) {
        self.after_yes.get_or_init(|| after_yes);
    }

    /// Lets the gate tie grants to sessions.
    pub fn follow_sessions(&self, sessions: Weak<dyn LiveSessions>) {
        self.sessions.get_or_init(|| sessions);
    }

    pub(super) fn sessions(&self) -> Option<Arc<dyn LiveSessions>> {
        self.sessions.get()?.upgrade()
    }

    /// For the permit that moves a home into a fleet.
    pub fn move_into(&self, _: &Permit<impl MovesTheHome>, to: Sql) -> Result<(), Refusal> {
        self.inbox.move_into(to)
    }

    pub fn admin_exists(&self) -> Result<bool, Refusal> {
        (self.admin_exists)(self.guard.home())
    }

    pub(super) fn pass<A: NeedsApproval>(&self, action: &A, run: Run<'_>) -> Result<Passage<A>, Refusal> {
        let (matter, waited) = (action.matter(), matches!(run, Run::After { .. }));
        self.inbox.change(|inbox| {
            let now = self.guard.now();
            let found = match run {
                Run::Fresh { .. } => inbox.latest(&matter.key())?,
                Run::After { card } => inbox.card(card)?,
            };
            match found {
                Some(card) if card.open && self.has_lost_its_token(&card) => {
                    self.withdraw(inbox, card, TOKEN_REPLACED)?;
                    return Ok(Passage::Void);
                }
                Some(card) if card.state == CardState::Approved => {
                    match self.guard.authorize(self.present(action, matter.kind, Some(card.clone()))) {
                        Ok(permit) => {
                            let card = inbox.spend(&permit)?;
                            self.log(&card, CardNews::Used {})?;
                            return Ok(Passage::Through(permit, card));
                        }
                        Err(refusal) if refusal.code != Code::ApprovalRequired => return Err(refusal),
                        Err(_) if card.matter.workspace != matter.workspace => {
                            self.withdraw(inbox, card, STATE_CHANGED)?
                        }
                        Err(_) => drop(inbox.close(card, CardState::Expired, None, now)?),
                    }
                }
                Some(card) if card.state_at(now) == CardState::Pending => {
                    if card.matter.workspace == matter.workspace {
                        return Ok(Passage::Waiting { card, notify: false });
                    }
                    self.withdraw(inbox, card, STATE_CHANGED)?;
                }
                Some(card)
                    if card.state == CardState::Denied && (waited || card.open && !card.has_lapsed(now)) =>
                {
                    // A person at a terminal may ask again at once. An agent would, without end.
                    if !matter.kind.is_from_terminal() {
                        return Ok(Passage::Denied(card));
                    }
                    return inbox.close(card, CardState::Denied, None, now).map(Passage::Denied);
                }
                Some(card) if card.state == CardState::Used && overlaps(run, &card, now) => {
                    return Ok(Passage::Taken);
                }
                _ => {}
            }
            if waited { Ok(Passage::Void) } else { self.file(inbox, action.asker(), matter, now) }
        })
    }

    pub(super) fn present<A: Clone>(&self, action: &A, kind: CardKind, card: Option<Card>) -> Presented<A> {
        Presented { action: action.clone(), card, now: self.guard.now(), usable_for: self.usable_for(kind) }
    }

    fn file<A>(
        &self,
        inbox: &mut Inbox,
        asker: Asker,
        matter: Matter,
        now: Timestamp,
    ) -> Result<Passage<A>, Refusal> {
        self.close_stale(inbox, now)?;
        let (lifetime, max_waiting) = if matter.kind.is_from_terminal() {
            (TERMINAL_CARD_LIFETIME, MAX_WAITING_FROM_TERMINALS)
        } else {
            (self.usable_for(matter.kind), MAX_WAITING_PER_EMPLOYEE)
        };
        let waiting = inbox.waiting(Some(matter.asker()), now)?;
        let teams = matter.about().map(|name| self.guard.settings.teams_of(name)).unwrap_or_default();
        let card = Card::new(matter, teams, now, lifetime);
        let card = inbox.file(self.guard.authorize(FileCard { asker, card, waiting, max_waiting })?)?;
        self.log(&card, CardNews::Requested {})?;
        let notify = ration_notice(&self.guard, inbox, &card, now)?;
        Ok(Passage::Waiting { card, notify })
    }

    /// Whether a card is still unanswered. Cheap, for those who wait.
    pub fn is_pending(&self, card: &str) -> Result<bool, Refusal> {
        let card = self.inbox.look(|inbox| inbox.card(card))?;
        Ok(card.is_some_and(|card| {
            card.state_at(self.guard.now()) == CardState::Pending && !self.is_outdated(&card)
        }))
    }

    /// Closes the cards that have lapsed, or whose token or workspace has changed.
    pub(super) fn close_stale(&self, inbox: &mut Inbox, now: Timestamp) -> Result<(), Refusal> {
        for card in inbox.open_cards()? {
            if card.has_lapsed(now) {
                let state = card.state_at(now);
                inbox.close(card, state, None, now)?;
            } else if self.has_lost_its_token(&card) {
                self.withdraw(inbox, card, TOKEN_REPLACED)?;
            } else if self.is_outdated(&card) {
                self.withdraw(inbox, card, STATE_CHANGED)?;
            }
        }
        Ok(())
    }

    /// Only for keeping the inbox honest: a workspace that cannot be read leaves its card to Cedar.
    pub(super) fn is_outdated(&self, card: &Card) -> bool {
        let bound = card.matter.workspace.as_ref().filter(|_| card.state != CardState::Denied);
        let has_changed = bound
            .zip(self.bindings.get())
            .is_some_and(|(bound, now)| now(&bound.id).is_some_and(|now| now != *bound));
        has_changed || self.has_lost_its_token(card)
    }

    /// Bookkeeping too: the token is among a card's terms, so Cedar lets no other redeem it.
    fn has_lost_its_token(&self, card: &Card) -> bool {
        card.matter.wish.as_ref().filter(|_| card.state != CardState::Denied).is_some_and(|wish| {
            wish.token_id.as_ref().is_some_and(|id| *id != self.guard.settings.token_id(&wish.employee))
        })
    }

    pub(super) fn withdraw(&self, inbox: &mut Inbox, card: Card, reason: &str) -> Result<(), Refusal> {
        let card = inbox.close(card, CardState::Withdrawn, Some(reason), self.guard.now())?;
        self.log(&card, CardNews::Withdrawn { reason })
    }

    /// How long a yes can be used. An invalid section gives the shortest time that it could have said.
    pub(super) fn usable_for(&self, kind: CardKind) -> SignedDuration {
        let config = self.guard.settings.config();
        if kind.is_from_terminal() {
            SignedDuration::from_mins(config.limits().admin_approval_minutes.max(1))
        } else {
            SignedDuration::from_secs(
                config.permission.as_ref().map_or(1, |section| section.approval_seconds),
            )
        }
    }

    fn log(&self, card: &Card, news: CardNews) -> Result<(), Refusal> {
        self.guard.record(card.matter.logged_asker(), &card.event(news)).or_refuse()
    }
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
