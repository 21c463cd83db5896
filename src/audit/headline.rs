//! Who did what, and how it went: the three fields that every row of both logs has at its top.

use serde::Serialize;
use serde_json::Value;

use super::event::{SecurityEvent, Severity, TERMINAL, TERMINAL_PRINCIPAL};
use crate::base::TeamName;
use crate::policy::Record;

/// The actor of what the gateway did or noticed by itself.
const GATEWAY: &str = "gateway";

#[derive(Serialize)]
pub(super) struct Headline<'a> {
    actor: &'a str,
    action: &'a str,
    /// `allow`, `ask` or `deny`; for what was no question, `done` or `failed`.
    outcome: &'a str,
}

/// A decision as its row has it.
#[derive(Serialize)]
pub struct DecisionRow<'a> {
    #[serde(flatten)]
    headline: Headline<'a>,
    #[serde(flatten)]
    record: &'a Record,
}

impl<'a> From<&'a Record> for DecisionRow<'a> {
    fn from(record: &'a Record) -> Self {
        let asked =
            record.requests.iter().map(|request| (request.principal.id.as_str(), request.action.as_str()));
        Self { headline: Headline::of_decision(record.decision.verdict.into(), asked), record }
    }
}

impl<'a> Headline<'a> {
    /// Of a batch, the last thing that its first principal asks says most, apart from the hosts that it names.
    fn of_decision(outcome: &'a str, mut asked: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let (actor, first) = asked.next().unwrap_or((GATEWAY, ""));
        let last = asked.filter(|(who, action)| *who == actor && *action != "connect").last();
        Self { actor, action: last.map_or(first, |(_, action)| action), outcome }
    }

    pub fn of_event(event_type: &'a str, agent_id: &'a str, details: &'a Value) -> Self {
        let actor = match operator_in(details).unwrap_or(agent_id) {
            "" if event_type.starts_with("dashboard_") => "unknown",
            "" => GATEWAY,
            TERMINAL => TERMINAL_PRINCIPAL,
            name => name,
        };
        let phase = details["phase"].as_str();
        let outcome = match (event_type, phase.or(details["state"].as_str())) {
            ("request_refused" | "policy_error" | "dashboard_sign_in_failed", _)
            | (_, Some("refused" | "denied")) => "deny",
            ("approval_requested", _) | (_, Some("requested")) => "ask",
            (_, Some("approved")) => "allow",
            ("approval_notification_failed" | "log_rows_lost", _) => "failed",
            _ => "done",
        };
        Self { actor, action: phase.and(details["action"].as_str()).unwrap_or(event_type), outcome }
    }

    /// For a row that was written without one.
    pub fn of_row(row: &'a Value) -> Self {
        let text = |value: &'a Value| value.as_str().unwrap_or_default();
        let Some(verdict) = row["verdict"].as_str() else {
            return Self::of_event(text(&row["event_type"]), text(&row["agent_id"]), &row["details"]);
        };
        let requests = row["requests"].as_array().into_iter().flatten();
        Self::of_decision(
            verdict,
            requests.map(|request| (text(&request["principal"]["id"]), text(&request["action"]))),
        )
    }
}

/// The operator behind an event whose `agent_id` is an employee's.
pub fn operator_in(details: &Value) -> Option<&str> {
    details["operator"].as_str().or_else(|| details["by"].as_str()?.strip_prefix("operator "))
}

/// An event as its row has it.
#[derive(Serialize)]
pub(super) struct EventRow<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_through: Option<u64>,
    event_type: &'a str,
    #[serde(flatten)]
    headline: Headline<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    employee: Option<&'a str>,
    /// The employee's, at this moment.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub teams: &'a [TeamName],
    agent_id: &'a str,
    severity: Severity,
    details: &'a Value,
}

impl<'a> EventRow<'a> {
    /// `details` is `event` as JSON.
    pub fn of(agent_id: &'a str, event: &'a impl SecurityEvent, details: &'a Value) -> Self {
        let ((event_type, severity), employee) = (event.heading(), event.employee(agent_id));
        let headline = Headline::of_event(event_type, agent_id, details);
        Self {
            dropped_through: None,
            event_type,
            headline,
            employee,
            teams: &[],
            agent_id,
            severity,
            details,
        }
    }
}
