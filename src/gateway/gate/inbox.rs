//! The Admin's side of the gate: seeing the cards and answering them.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::{Gateway, Kind, Trail, card_details};
use crate::audit::Severity;
use crate::domain::locale::Language;
use crate::domain::operator::{Card, CardState, Decide, on_gateway};
use crate::domain::{EmployeeName, Facts, Operator, Refusal, WorkspaceId, refusal};
use crate::host::approvals::Inbox;
use crate::say;

/// A card as a person reads it. Every value is somebody else's text.
#[derive(Clone, Debug, Serialize)]
pub struct CardView {
    pub id: String,
    pub kind: Kind,
    pub state: CardState,
    /// The command or the tool.
    pub action: String,
    pub title: String,
    pub employee: Option<String>,
    pub workspace_id: Option<WorkspaceId>,
    pub fields: Vec<FieldView>,
    /// The warning that goes with a terminal's request.
    pub notice: Option<String>,
    /// `state_changed`, `employee_removed` or `action_failed`.
    pub note: Option<String>,
    /// The note as a sentence.
    pub note_text: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub decided_at: Option<Timestamp>,
    pub decided_by: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FieldView {
    pub name: String,
    pub label: String,
    pub value: String,
}

/// Differs whenever the inbox would look different.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pulse {
    pub pending: i64,
    pub revision: i64,
}

impl Gateway {
    /// The open cards and the latest closed ones; pending first, then the newest first.
    pub fn approvals(&self, operator: &Operator, language: Language) -> Result<Vec<CardView>, Refusal> {
        drop(self.authorize(on_gateway(operator, "list_approvals", Facts::new()))?);
        self.tidy_inbox()?;
        let now = self.now();
        Ok(self.cards().look(Inbox::all)?.into_iter().map(|card| CardView::of(card, language, now)).collect())
    }

    /// Says nothing of any card, so it takes no decision and can be polled.
    pub fn inbox_pulse(&self) -> Result<Pulse, Refusal> {
        self.cards().look(|inbox| {
            Ok(Pulse { pending: inbox.waiting(None, self.now())?, revision: inbox.revision()? })
        })
    }

    /// Answers a pending card. The answer is kept only if it could be logged.
    pub fn decide(&self, operator: &Operator, id: &str, approve: bool) -> Result<(), Refusal> {
        let decide = |inbox: &mut Inbox| {
            let gone = || refusal!(NotFound, "gate-no-card");
            let card = inbox.card(id)?.ok_or_else(gone)?;
            let (now, usable_for) = (self.now(), self.usable_for(card.matter.kind));
            let card = inbox.decide(self.authorize(Decide {
                operator: operator.clone(),
                card,
                approve,
                now,
                usable_for,
            })?)?;
            let details = card_details(&card, json!({ "state": card.state }));
            self.log_or_refuse("approval_decided", &operator.name, Severity::Info, details)
        };
        self.tidy_inbox().and_then(|()| self.cards().change(decide)).inspect_err(|refusal| {
            self.log_refused(&Trail::of_home(operator, "decide", &id[..id.floor_char_boundary(64)]), refusal);
        })
    }

    /// Closes what has lapsed or is outdated. It takes the write lock only if there is such a card.
    pub fn tidy_inbox(&self) -> Result<(), Refusal> {
        let now = self.now();
        if self
            .cards()
            .look(Inbox::open_cards)?
            .iter()
            .any(|card| card.has_lapsed(now) || self.is_outdated(card))
        {
            self.cards().change(|inbox| self.close_stale(inbox, now))?;
        }
        Ok(())
    }

    /// So that a later employee of the same name inherits no yes.
    pub(in crate::gateway) fn withdraw_cards_of(&self, employee: &EmployeeName) -> Result<(), Refusal> {
        let theirs = |inbox: &Inbox| {
            let mut cards = inbox.open_cards()?;
            cards.retain(|card| card.matter.is_about(employee));
            Ok(cards)
        };
        if self.cards().look(theirs)?.is_empty() {
            return Ok(());
        }
        self.cards().change(|inbox| {
            theirs(inbox)?
                .into_iter()
                .try_for_each(|card| self.withdraw_card(inbox, card, "employee_removed"))
        })
    }
}

impl CardView {
    fn of(card: Card, language: Language, now: Timestamp) -> Self {
        let (state, action) = (card.state_at(now), card.matter.shown_action().to_owned());
        let matter = card.matter;
        let from_terminal = matter.kind.is_from_terminal();
        let title_key = if from_terminal { action.clone() } else { matter.kind.to_string() };
        let names = [("subject", matter.subject.as_str().into()), ("tool", action.as_str().into())];
        let field = |(name, value): (String, String)| {
            // An argument without a label goes by the name that the tool gives it.
            let label = language.lookup(&format!("card-field-{name}"), &[]).unwrap_or_else(|| name.clone());
            FieldView { name, label, value }
        };
        Self {
            id: card.id,
            kind: matter.kind,
            state,
            title: language.format(&format!("card-title-{title_key}"), &names),
            action,
            employee: matter.employee,
            workspace_id: matter.workspace.map(|bound| bound.id),
            fields: matter.fields.into_iter().map(field).collect(),
            notice: from_terminal.then(|| say!(language, "notice-unverified")),
            note_text: card.note.as_ref().map(|note| language.format(&format!("card-note-{note}"), &[])),
            note: card.note,
            created_at: card.created_at,
            expires_at: card.expires_at,
            decided_at: card.answer.as_ref().map(|answer| answer.at),
            decided_by: card.answer.map(|answer| answer.by),
        }
    }
}
