//! A card as an operator reads it, in their language.

use jiff::Timestamp;
use serde::Serialize;

use crate::base::locale::{Language, say};
use crate::base::{Refusal, WorkspaceId};
use crate::gateway::Gateway;
use crate::guard::{Card, CardKind, CardState, Operator};

/// A card as a person reads it. Every value is somebody else's text.
#[derive(Clone, Debug, Serialize)]
pub struct CardView {
    pub id: String,
    pub kind: CardKind,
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

/// The open cards and the latest closed ones; pending first, then the newest first.
pub fn card_views(
    gateway: &Gateway,
    operator: &Operator,
    language: Language,
) -> Result<Vec<CardView>, Refusal> {
    let (cards, now) = (gateway.gate.cards(operator)?, gateway.guard.now());
    Ok(cards.into_iter().map(|card| CardView::of(card, language, now)).collect())
}
