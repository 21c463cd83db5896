//! A shell session: a root and a preset, pinned when it starts and kept across restarts.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{EmployeeName, ShellSessionId};
use crate::home::Preset;
use crate::policy::{EntityType, Reference, TypedEntity};

/// A session as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShellSession {
    pub id: ShellSessionId,
    pub employee: EmployeeName,
    /// Absolute, and free of links when the session started.
    pub root: PathBuf,
    pub preset: Preset,
    pub started_at: Timestamp,
    /// Stored only by the first release. Every session of a paused employee is read as paused.
    pub paused: bool,
    /// A stopped session cannot be resumed.
    pub stopped: bool,
    /// For a session of `cedarchest run`, the digest of the token that its program holds.
    pub run_token: Option<String>,
    /// For such a session, that program, as operators are shown it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// Names the employee's token that started it.
    #[serde(default)]
    pub token_id: Option<String>,
    /// The preset that its employee last asked for. It binds whoever takes the session up.
    #[serde(default)]
    pub chosen: Option<Preset>,
    /// How often a new connection has taken it up.
    #[serde(default)]
    pub taken_up: u64,
    /// The id that the key of the bridge which last took it up stands for. That bridge resumes it after a restart.
    #[serde(default)]
    pub taken_by: Option<ShellSessionId>,
}

impl ShellSession {
    /// What a grant for this session is tied to. It changes when the session is taken up, which ends those grants.
    pub fn tenure(&self) -> String {
        match self.taken_up {
            0 => self.id.to_string(),
            times => format!("{}+{times}", self.id),
        }
    }

    /// The preset in force, which follows `max_preset` down if that was lowered after it was pinned.
    pub fn preset_within(&self, max_preset: Preset) -> Preset {
        self.preset.min(max_preset)
    }

    pub(super) fn entity(&self, max_preset: Preset) -> TypedEntity<ShellSessionAttributes> {
        let attributes = ShellSessionAttributes {
            employee: Reference::to(&self.employee),
            started_at: self.started_at.as_millisecond(),
            running: !self.stopped,
            paused: self.paused,
            under_run: self.run_token.is_some(),
            root: self.root.to_string_lossy().into_owned(),
            preset: Reference::to(&self.preset_within(max_preset)),
            max_preset: Reference::to(&max_preset),
        };
        TypedEntity::new(&self.id, attributes)
    }
}

/// Whether a call may ask for more than its preset. Full access leaves nothing to ask for.
pub fn approval_policy(preset: Preset) -> &'static str {
    if preset == Preset::DangerFullAccess { "never" } else { "ask" }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShellSessionAttributes {
    employee: Reference<EmployeeName>,
    started_at: i64,
    running: bool,
    paused: bool,
    under_run: bool,
    root: String,
    preset: Reference<Preset>,
    max_preset: Reference<Preset>,
}

impl EntityType for ShellSessionAttributes {
    const NAME: &'static str = "ShellSession";
}
