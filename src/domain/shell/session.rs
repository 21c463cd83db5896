//! A shell session: a root and a preset, pinned when it starts and kept across restarts.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::secret::{random_hex, sha256_hex};
use crate::domain::text::excerpt;
use crate::domain::{EmployeeName, Entity, Preset, Refusal, reference};
use crate::facts;

/// `sh-` and 32 hex digits, which makes it safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ShellSessionId(String);

impl ShellSessionId {
    pub fn random() -> Self {
        Self(format!("sh-{}", random_hex::<16>()))
    }

    /// The same id whenever this employee presents this key.
    pub fn for_key(employee: &EmployeeName, key: &str) -> Self {
        Self(format!("sh-{:.32}", sha256_hex(format!("{employee}/{key}"))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ShellSessionId {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        let is_hex = |digits: &str| digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        if text.strip_prefix("sh-").is_some_and(|digits| digits.len() == 32 && is_hex(digits)) {
            return Ok(Self(text));
        }
        Err(Refusal::invalid(format!(
            "{} is not a shell session's id, which is `sh-` and 32 hex digits. The `permission` tool shows it.",
            excerpt(&text)
        )))
    }
}

impl FromStr for ShellSessionId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for ShellSessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A session as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShellSession {
    pub id: ShellSessionId,
    pub employee: EmployeeName,
    /// Absolute, and free of links when the session started.
    pub root: PathBuf,
    pub preset: Preset,
    pub started_at: Timestamp,
    pub paused: bool,
    /// A stopped session cannot be resumed.
    pub stopped: bool,
    /// Whether the root was a git repository already, whose configuration is then a person's.
    pub found_repository: bool,
    /// For a session of `cedarchest run`, the digest of the token that its program holds.
    pub run_token: Option<String>,
}

impl ShellSession {
    /// The preset in force, which follows `max_preset` down if that was lowered after it was pinned.
    pub fn preset_within(&self, max_preset: Preset) -> Preset {
        self.preset.min(max_preset)
    }

    pub(super) fn entity(&self, max_preset: Preset) -> Entity {
        let attrs = facts! {
            "employee": reference("Employee", self.employee.as_str()),
            "startedAt": self.started_at.as_millisecond(),
            "running": !self.stopped,
            "paused": self.paused,
            "underRun": self.run_token.is_some(),
            "root": self.root.to_string_lossy(),
            "preset": preset_fact(self.preset_within(max_preset)),
            "maxPreset": preset_fact(max_preset),
        };
        Entity::new("ShellSession", self.id.as_str(), attrs)
    }
}

pub(super) fn preset_fact(preset: Preset) -> Value {
    reference("Preset", <&str>::from(preset))
}

/// Whether a call may ask for more than its preset. Full access leaves nothing to ask for.
pub fn approval_policy(preset: Preset) -> &'static str {
    if preset == Preset::DangerFullAccess { "never" } else { "ask" }
}
