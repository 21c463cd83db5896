//! A card: one request for an Admin's yes. What it asks never changes once it is filed.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::{Display, IntoStaticStr, VariantNames};

use super::grant::{Scope, Wish};
use crate::audit::{SecurityEvent, Severity, TERMINAL};
use crate::base::masking::{mask, mask_named};
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{TeamName, WorkspaceId, fit};
use crate::guard::operators::{Role, Surface};
use crate::home::Preset;

pub(super) const TARGETS: [&str; 9] =
    ["command", "path", "file_path", "from", "to", "read_paths", "write_paths", "hosts", "preset"];
const TARGET_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CardKind {
    /// A terminal's order about a workspace.
    Workspace,
    /// A terminal's change to the home.
    Home,
    /// An employee's call that a site policy allows only with an approval.
    Call,
    /// A shell call with more than its session's preset and its employee's settings allow.
    Escalation,
    /// A wider preset for a shell session.
    Preset,
}

impl CardKind {
    pub fn is_from_terminal(self) -> bool {
        matches!(self, Self::Workspace | Self::Home)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantNames)]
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
    pub state: String,
    pub state_version: i64,
}

/// What is asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matter {
    pub kind: CardKind,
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
    /// The fields that hold a file's text or typed text. A card that can no longer be used drops that.
    pub contents: Vec<String>,
    /// The name that a yes would go to, or act on. The card is withdrawn when that employee is removed.
    pub concerns: Option<String>,
    /// For an employee's call, what it asks.
    pub wish: Option<Wish>,
}

impl Matter {
    /// A change to the home.
    pub fn of_home(action: &str, subject: String, terms: String, fields: Vec<(String, String)>) -> Self {
        Self {
            kind: CardKind::Home,
            action: action.to_owned(),
            subject,
            terms,
            workspace: None,
            employee: None,
            fields,
            contents: Vec::new(),
            concerns: None,
            wish: None,
        }
    }

    /// Equal for a request and its repetition. At most one card with a key is open.
    pub fn key(&self) -> String {
        sha256_hex(json!([self.action, self.subject, self.terms]).to_string())
    }

    /// Whose share of the inbox the card takes. No employee's name is empty.
    pub fn asker(&self) -> &str {
        if self.kind.is_from_terminal() { "" } else { &self.subject }
    }

    /// The asker's `agent_id` in the security log.
    pub fn logged_asker(&self) -> &str {
        if self.kind.is_from_terminal() { TERMINAL } else { &self.subject }
    }

    /// What is kept once nobody has to judge it: no file's text, and no secret.
    pub fn without_contents(mut self) -> Self {
        let contents = std::mem::take(&mut self.contents);
        for (name, value) in &mut self.fields {
            *value = if contents.contains(name) {
                format!("({} bytes)", value.len())
            } else {
                mask_named(name, value).into_owned()
            };
        }
        self
    }

    /// The employee that it is about. An ownerless workspace is not that of whoever has its owner's name now.
    pub fn about(&self) -> Option<&str> {
        let is_ownerless = self.workspace.as_ref().is_some_and(|workspace| workspace.state == "ownerless");
        self.employee.as_deref().or(self.concerns.as_deref()).filter(|_| !is_ownerless)
    }

    /// A call's command or path, and what it wants beyond its settings.
    fn target(&self) -> String {
        let named = self.fields.iter().filter(|(name, _)| TARGETS.contains(&name.as_str()));
        let all = named.map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(" | ");
        fit::start(&mask(&all), TARGET_BYTES).to_owned()
    }

    /// The first field of this name.
    pub fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|(found, _)| found == name).map_or("", |(_, value)| value)
    }

    /// The action in the asker's terms: a command, or a tool.
    pub fn shown_action(&self) -> &str {
        if self.kind.is_from_terminal() { &self.action } else { self.field("tool") }
    }
}

/// Who answered a card, where and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub by: String,
    pub role: Role,
    pub surface: Surface,
    pub at: Timestamp,
    #[serde(default)]
    pub scope: Scope,
    /// For the asker.
    pub note: Option<String>,
    /// The id of the grant that it made.
    pub grant: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub id: String,
    pub matter: Matter,
    /// Those of the employee that it is about, when it was filed.
    #[serde(default)]
    pub teams: Vec<TeamName>,
    pub state: CardState,
    /// Whether a repeated request still finds this card. A no stays open until a terminal has heard it, and for
    /// an employee until it lapses.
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
    pub fn new(matter: Matter, teams: Vec<TeamName>, now: Timestamp, lifetime: SignedDuration) -> Self {
        Self {
            id: format!("ap-{}", random_hex::<16>()),
            matter,
            teams,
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

    pub(super) fn event<'a>(&'a self, news: CardNews<'a>) -> CardEvent<'a> {
        let Matter { kind, subject, wish, .. } = &self.matter;
        CardEvent {
            news,
            employee: self.matter.about(),
            approval_id: &self.id,
            kind: *kind,
            action: self.matter.shown_action(),
            subject,
            target: Some(self.matter.target()).filter(|target| !target.is_empty()),
            policies: wish.iter().flat_map(|wish| &wish.cover.policies).collect(),
            mode: wish.as_ref().filter(|wish| wish.full_access).map(|_| Preset::DangerFullAccess),
        }
    }

    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.open && now >= self.expires_at
    }

    /// The state at `now`. Expiry shows here before it is recorded.
    pub fn state_at(&self, now: Timestamp) -> CardState {
        if self.has_lapsed(now) && self.state != CardState::Denied { CardState::Expired } else { self.state }
    }

    pub fn closed(self, state: CardState, note: Option<&str>, now: Timestamp) -> Self {
        let (matter, note) = (self.matter.without_contents(), note.map(str::to_owned));
        Self { matter, state, open: false, note, closed_at: Some(now), ..self }
    }
}

pub(super) fn later(at: Timestamp, by: SignedDuration) -> Timestamp {
    at.checked_add(by).unwrap_or(at)
}

/// A step in a card's life, for the security log. It never holds a text that a call would write or type.
#[derive(Serialize)]
pub(super) struct CardEvent<'a> {
    #[serde(flatten)]
    news: CardNews<'a>,
    approval_id: &'a str,
    kind: CardKind,
    action: &'a str,
    subject: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    policies: Vec<&'a String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<Preset>,
    #[serde(skip)]
    employee: Option<&'a str>,
}

#[derive(Serialize, IntoStaticStr)]
#[serde(untagged)]
#[strum(serialize_all = "snake_case", prefix = "approval_")]
pub(super) enum CardNews<'a> {
    Requested {},
    Decided {
        state: CardState,
        scope: Scope,
        #[serde(skip_serializing_if = "Option::is_none")]
        grant_id: Option<&'a str>,
    },
    Used {},
    Withdrawn {
        reason: &'a str,
    },
    NotificationSuppressed {
        per_hour: i64,
    },
    NotificationFailed {
        cause: &'a str,
    },
}

impl SecurityEvent for CardEvent<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ((&self.news).into(), Severity::Info)
    }

    fn employee<'a>(&'a self, _: &'a str) -> Option<&'a str> {
        self.employee
    }
}
