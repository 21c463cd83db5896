//! A card: one request for an Admin's yes. What it asks never changes once it is filed.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::{Display, IntoStaticStr};

use crate::domain::secret::{random_hex, sha256_hex};
use crate::domain::{
    Action, Code, EmployeeName, Entity, Facts, Operator, Request, Role, State, Surface, Workspace,
    WorkspaceId, reference,
};
use crate::facts;

/// The arguments that hold a file's text or typed text. A closed card no longer keeps them.
const CONTENT_FIELDS: [&str; 4] = ["content", "old_string", "new_string", "text"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// A terminal's order about a workspace.
    Workspace,
    /// A terminal's change to the home.
    Home,
    /// An employee's call that a site policy allows only with an approval.
    Call,
    /// One shell call with more than its session's preset allows.
    Escalation,
    /// A wider preset for a shell session.
    Preset,
}

impl Kind {
    pub fn is_from_terminal(self) -> bool {
        matches!(self, Self::Workspace | Self::Home)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CardState {
    Pending,
    Approved,
    Denied,
    Used,
    Withdrawn,
    Expired,
}

/// A workspace as it was when the card was filed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub id: WorkspaceId,
    pub state: State,
    pub state_version: i64,
}

impl Binding {
    pub fn of(workspace: &Workspace) -> Self {
        Self { id: workspace.id.clone(), state: workspace.state, state_version: workspace.state_version }
    }
}

/// What is asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matter {
    pub kind: Kind,
    /// The Cedar action that redeems the card.
    pub action: String,
    /// The workspace, employee or file that it is about. Notifications are rationed by this.
    pub subject: String,
    /// The rest of what a yes is bound to.
    pub terms: String,
    pub workspace: Option<Binding>,
    /// The employee that asks, or that is affected.
    pub employee: Option<String>,
    /// What the Admin is shown, as names and values.
    pub fields: Vec<(String, String)>,
}

impl Matter {
    /// Equal for a request and its repetition. At most one card with a key is open.
    pub fn key(&self) -> String {
        sha256_hex(json!([self.action, self.subject, self.terms]).to_string())
    }

    /// Whose share of the inbox the card takes. No employee's name is empty.
    pub fn asker(&self) -> &str {
        if self.kind.is_from_terminal() { "" } else { &self.subject }
    }

    /// Whether a yes would go to, or act on, whoever carries this name.
    pub fn is_about(&self, employee: &EmployeeName) -> bool {
        let named = match self.action.as_str() {
            "reassign" | "remove_employee" => &self.terms,
            _ => self.asker(),
        };
        named == employee.as_str()
    }

    /// The first field of this name.
    pub fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|(found, _)| found == name).map_or("", |(_, value)| value)
    }

    /// The action in the asker's terms: a command, or a tool.
    pub fn shown_action(&self) -> &str {
        if self.kind.is_from_terminal() { &self.action } else { self.field("tool") }
    }

    /// The context of a request that has no approval: it describes the one that an Admin could give now.
    pub fn unapproved(&self, now: Timestamp, usable_for: SignedDuration) -> Facts {
        let ideal = Answer { by: String::new(), role: Role::Admin, surface: Surface::Dashboard, at: now };
        self.context(false, self.approval(&ideal, later(now, usable_for)), now)
    }

    /// The context of a request that presents `card`, which may have been filed for something else.
    /// A window that was shortened after the yes applies too.
    pub fn presenting(&self, card: &Card, now: Timestamp, usable_for: SignedDuration) -> Facts {
        let Some(answer) = &card.answer else { return self.unapproved(now, usable_for) };
        let approval = card.matter.approval(answer, card.expires_at.min(later(answer.at, usable_for)));
        self.context(card.state == CardState::Approved, approval, now)
    }

    fn context(&self, approved: bool, approval: Facts, now: Timestamp) -> Facts {
        facts! { "approved": approved, "approval": approval, "terms": self.terms, "now": now.as_millisecond() }
    }

    fn approval(&self, answer: &Answer, usable_until: Timestamp) -> Facts {
        let mut approval = facts! {
            "action": reference("Action", &self.action),
            "terms": self.terms,
            "role": reference("Role", <&str>::from(answer.role)),
            "surface": reference("Surface", <&str>::from(answer.surface)),
            "decidedAt": answer.at.as_millisecond(),
            "usableUntil": usable_until.as_millisecond(),
        };
        approval.extend(self.workspace.iter().map(|bound| {
            let workspace = json!({
                "id": reference("Workspace", bound.id.as_str()),
                "state": reference("State", <&str>::from(bound.state)),
                "stateVersion": bound.state_version,
            });
            ("workspace".to_owned(), workspace)
        }));
        approval
    }
}

/// Who answered a card, where and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub by: String,
    pub role: Role,
    pub surface: Surface,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub id: String,
    pub matter: Matter,
    pub state: CardState,
    /// Whether a repeated request still finds this card. A no stays open until the asker has heard it.
    pub open: bool,
    pub created_at: Timestamp,
    /// When the request lapses; once answered, when the answer does.
    pub expires_at: Timestamp,
    pub answer: Option<Answer>,
    /// Why it was withdrawn, or that the action failed after the card was used.
    pub note: Option<String>,
    pub closed_at: Option<Timestamp>,
    /// When the command that used the card had done its work.
    pub finished_at: Option<Timestamp>,
}

impl Card {
    pub fn new(matter: Matter, now: Timestamp, lifetime: SignedDuration) -> Self {
        Self {
            id: format!("ap-{}", random_hex::<16>()),
            matter,
            state: CardState::Pending,
            open: true,
            created_at: now,
            expires_at: later(now, lifetime),
            answer: None,
            note: None,
            closed_at: None,
            finished_at: None,
        }
    }

    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.open && now >= self.expires_at
    }

    /// The state at `now`. Expiry shows here before it is recorded.
    pub fn state_at(&self, now: Timestamp) -> CardState {
        if self.has_lapsed(now) && self.state != CardState::Denied { CardState::Expired } else { self.state }
    }

    pub fn closed(mut self, state: CardState, note: Option<&str>, now: Timestamp) -> Self {
        for (name, value) in &mut self.matter.fields {
            if CONTENT_FIELDS.contains(&name.as_str()) {
                *value = format!("({} bytes)", value.len());
            }
        }
        Self { state, open: false, note: note.map(str::to_owned), closed_at: Some(now), ..self }
    }
}

/// Put a card in the inbox.
pub struct File {
    pub asker: Entity,
    pub card: Card,
    pub waiting: i64,
    pub max_waiting: i64,
}

impl Action for File {
    fn requests(&self) -> Vec<Request> {
        let context = facts! { "waiting": self.waiting, "maxWaiting": self.max_waiting };
        vec![Request::new(self.asker.clone(), "ask", Entity::gateway(), context)]
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::Busy).then(|| format!("The limit is {}.", self.max_waiting))
    }
}

/// Answer a card.
pub struct Decide {
    pub operator: Operator,
    pub card: Card,
    pub approve: bool,
    pub now: Timestamp,
    pub usable_for: SignedDuration,
}

impl Decide {
    /// The card with its answer.
    pub fn answered(self) -> Card {
        let Operator { name: by, role, surface, .. } = self.operator;
        Card {
            state: if self.approve { CardState::Approved } else { CardState::Denied },
            answer: Some(Answer { by, role, surface, at: self.now }),
            expires_at: later(self.now, self.usable_for),
            ..self.card
        }
    }
}

impl Action for Decide {
    fn requests(&self) -> Vec<Request> {
        let state = reference("CardState", <&str>::from(self.card.state_at(self.now)));
        let card = Entity::new("Card", &self.card.id, facts! { "state": state });
        vec![Request::new(self.operator.entity(), "decide", card, Facts::new())]
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::Conflict).then(|| format!("It is {}.", self.card.state_at(self.now)))
    }
}

fn later(at: Timestamp, by: SignedDuration) -> Timestamp {
    at.checked_add(by).unwrap_or(at)
}
