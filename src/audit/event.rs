//! What the security log is told.

use serde::{Deserialize, Serialize};

/// How much attention a security row deserves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    /// Something was done as intended.
    Info,
    /// Something was refused or looks wrong.
    Warning,
    /// Something needs a person now.
    Critical,
}

/// Something that happened. Its fields are the row's `details`.
pub trait SecurityEvent: Serialize {
    /// The row's `event_type`, and how much attention it deserves.
    fn heading(&self) -> (&'static str, Severity);
}

/// The `agent_id` of whoever is at a terminal: "local command line, identity not verified".
pub const TERMINAL: &str = "本機指令列（身分未驗證）";
/// The same person's id as a principal.
pub const TERMINAL_PRINCIPAL: &str = "terminal";
