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
}

/// An event as its row has it.
#[derive(Serialize)]
pub(super) struct Stored<'a, E> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_through: Option<u64>,
    pub event_type: &'a str,
    pub agent_id: &'a str,
    pub severity: Severity,
    pub details: &'a E,
}

impl<'a, E: SecurityEvent> Stored<'a, E> {
    pub(super) fn of(agent_id: &'a str, event: &'a E) -> Self {
        let (event_type, severity) = event.heading();
        Self { dropped_through: None, event_type, agent_id, severity, details: event }
    }
}

/// The `agent_id` of whoever is at a terminal: "local command line, identity not verified".
pub const TERMINAL: &str = "本機指令列（身分未驗證）";
/// The same person's id as a principal.
pub const TERMINAL_PRINCIPAL: &str = "terminal";
