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

    /// Whether anyone who can reach the gateway can cause it. Only so many of these a minute get a row each.
    fn is_anonymous(&self) -> bool {
        false
    }

    /// The employee whose timeline it belongs in, and whose teams' viewers may see it.
    fn employee<'a>(&'a self, _agent_id: &'a str) -> Option<&'a str> {
        None
    }

    /// False for the outcome of an everyday call, which should not wait for the disk.
    fn is_synced(&self) -> bool {
        true
    }
}

/// The `agent_id` of whoever is at a terminal: "local command line, identity not verified".
pub const TERMINAL: &str = "本機指令列（身分未驗證）";
/// The same person's id as a principal.
pub const TERMINAL_PRINCIPAL: &str = "terminal";
