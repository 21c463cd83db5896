//! A card as an operator reads it, in their language.

use jiff::Timestamp;
use serde::Serialize;

use crate::base::locale::{Language, say};
use crate::base::masking::{mask, mask_named};
use crate::base::{Refusal, WorkspaceId};
use crate::gateway::Gateway;
use crate::guard::{Card, CardKind, CardState, Operator, Role, Scope};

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
    /// The warning that goes with a terminal's request, with Full access, or with a protected file.
    pub notice: Option<String>,
    /// A yes needs `acknowledge`.
    pub full_access: bool,
    /// For how long it can be approved, while it is pending.
    pub scopes: Vec<Scope>,
    /// What a lasting yes would cover: the paths and hosts among the fields, these actions, and this very call.
    pub widens: bool,
    pub targets: Vec<String>,
    pub whole_call: bool,
    /// The answer's.
    pub scope: Option<Scope>,
    pub admin_note: Option<String>,
    /// `state_changed`, `employee_removed`, `employee_suspended`, `token_replaced`, `granted` or `action_failed`.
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

impl FieldView {
    pub(super) fn all(fields: &[(String, String)], language: Language) -> Vec<Self> {
        let field = |(name, value): (String, String)| {
            // An argument without a label goes by the name that the tool gives it.
            let label = language.lookup(&format!("card-field-{name}"), &[]).unwrap_or_else(|| name.clone());
            Self { name, label, value }
        };
        fields.iter().cloned().map(field).collect()
    }

    pub(super) fn masked(self) -> Self {
        Self { value: mask_named(&self.name, &self.value).into_owned(), ..self }
    }
}

impl CardView {
    fn of(card: Card, scopes: Vec<Scope>, language: Language, now: Timestamp) -> Self {
        let (state, action) = (card.state_at(now), card.matter.shown_action().to_owned());
        let matter = card.matter;
        let from_terminal = matter.kind.is_from_terminal();
        let wish = matter.wish.as_ref();
        let full_access = wish.is_some_and(|wish| wish.full_access);
        let widens = wish.is_some_and(|wish| !wish.cover.reach.is_empty());
        let title_key = match matter.kind {
            _ if from_terminal => action.clone(),
            _ if widens && !full_access => "reach".to_owned(),
            kind => kind.to_string(),
        };
        let unlocks = matter.field("policies").contains("protected-files-need-a-person");
        let notice = [
            (from_terminal, "notice-unverified"),
            (full_access, "notice-full-access"),
            (unlocks, "notice-protected"),
        ];
        let names = [("subject", matter.subject.as_str().into()), ("tool", action.as_str().into())];
        Self {
            id: card.id,
            kind: matter.kind,
            state,
            title: language.format(&format!("card-title-{title_key}"), &names),
            action,
            employee: matter.employee,
            workspace_id: matter.workspace.map(|bound| bound.id),
            fields: FieldView::all(&matter.fields, language),
            notice: notice.into_iter().find(|(applies, _)| *applies).map(|(_, key)| say!(language, key)),
            full_access,
            scopes,
            widens,
            targets: wish.iter().flat_map(|wish| wish.cover.targets.clone()).collect(),
            whole_call: wish.is_some_and(|wish| !wish.cover.calls.is_empty()),
            scope: card.answer.as_ref().map(|answer| answer.scope),
            admin_note: card.answer.as_ref().and_then(|answer| answer.note.clone()),
            note_text: card.note.as_ref().map(|note| language.format(&format!("card-note-{note}"), &[])),
            note: card.note,
            created_at: card.created_at,
            expires_at: card.expires_at,
            decided_at: card.answer.as_ref().map(|answer| answer.at),
            decided_by: card.answer.map(|answer| answer.by),
        }
    }

    /// Only whoever has to judge a card sees the secrets in it.
    fn seen_by(self, operator: &Operator) -> Self {
        if operator.role == Role::Admin && self.state == CardState::Pending {
            return self;
        }
        let targets = self.targets.iter().map(|target| mask(target).into_owned()).collect();
        Self { fields: self.fields.into_iter().map(FieldView::masked).collect(), targets, ..self }
    }
}

/// The open cards and the latest closed ones; pending first, then the newest first.
pub fn card_views(
    gateway: &Gateway,
    operator: &Operator,
    language: Language,
) -> Result<Vec<CardView>, Refusal> {
    Ok(views_of(&gateway.gate.cards(operator)?, gateway, operator, language))
}

/// Each takes some decisions, so a page asks only for those that it shows.
pub(super) fn views_of(
    cards: &[Card],
    gateway: &Gateway,
    operator: &Operator,
    language: Language,
) -> Vec<CardView> {
    let view =
        |card: &Card| CardView::of(card.clone(), gateway.gate.scopes(card), language, gateway.guard.now());
    cards.iter().map(|card| view(card).seen_by(operator)).collect()
}
