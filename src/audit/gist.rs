//! What a row has in common with others of its kind. Filters ask nothing else of it, apart from its time, so counting
//! the rows of each kind answers for all of them.

use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entry::StoredDecision;
use super::event::{Severity, TERMINAL, TERMINAL_PRINCIPAL};
use super::log::Log;
use super::position::Row;
use crate::base::moment::is_between;
use crate::home::Preset;
use crate::policy::Verdict;

/// A part of a digest's stored format, so the order of its fields counts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gist {
    /// A decision's principal, or an event's `agent_id`.
    pub principal: String,
    /// The employee that asked, or that an event is about.
    pub employee: Option<String>,
    /// That employee's, at the time.
    pub teams: Vec<String>,
    /// A decision's actions. An event's type, and then the actions that it names.
    pub actions: Vec<String>,
    /// An event has none.
    pub verdict: Option<Verdict>,
    /// A decision that was no allow, or an event above `info`.
    pub is_refused: bool,
    /// The workspaces, sessions or hosts. A connection's endpoint comes first.
    pub resources: Vec<String>,
    pub policies: Vec<String>,
    pub shadow: Vec<String>,
    /// It is about a command or a file tool outside any sandbox.
    pub is_unconfined: bool,
    /// An operator or a scraper asked.
    pub is_a_look: bool,
}

/// What some rows add up to. A part of a digest's stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sums {
    pub rows: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub paths_changed: u64,
}

impl std::ops::AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.rows = self.rows.saturating_add(other.rows);
        self.bytes_sent = self.bytes_sent.saturating_add(other.bytes_sent);
        self.bytes_received = self.bytes_received.saturating_add(other.bytes_received);
        self.paths_changed = self.paths_changed.saturating_add(other.paths_changed);
    }
}

impl Sums {
    /// Of one event. A connection's last row has its totals, of which earlier rows may have told a part.
    pub fn of(details: &Value) -> Self {
        let number = |name: &str| details[name].as_u64().unwrap_or(0);
        Self {
            rows: 1,
            bytes_sent: number("bytes_sent").saturating_sub(number("earlier_sent")),
            bytes_received: number("bytes_received").saturating_sub(number("earlier_received")),
            paths_changed: number("path_count"),
        }
    }
}

#[derive(Deserialize)]
struct StoredEvent {
    event_type: String,
    actor: Option<String>,
    employee: Option<String>,
    #[serde(default)]
    teams: Vec<String>,
    agent_id: String,
    severity: Severity,
    details: Value,
}

impl Gist {
    /// Fails for a damaged row.
    pub fn of(log: Log, row: &Row) -> io::Result<(Self, Sums)> {
        if log == Log::Security || row.is_event() {
            return row.parse().map(Self::of_event);
        }
        let stored: StoredDecision = row.parse()?;
        let (actions, is_unconfined) = (stored.actions(), stored.is_unconfined());
        let StoredDecision { verdict, policies, shadow, mut requests, .. } = stored;
        let (principal, resource) =
            requests.pop().map(|last| (last.principal, last.resource)).unwrap_or_default();
        let gist = Self {
            employee: (principal.kind == "Employee").then(|| principal.id.clone()),
            is_a_look: matches!(principal.kind.as_str(), "Operator" | "Scraper"),
            principal: principal.id,
            teams: principal.parents.into_iter().map(|team| team.id).collect(),
            actions,
            verdict: Some(verdict),
            is_refused: verdict != Verdict::Allow,
            resources: vec![resource.id],
            policies,
            shadow,
            is_unconfined,
        };
        Ok((gist, Sums { rows: 1, ..Sums::default() }))
    }

    fn of_event(event: StoredEvent) -> (Self, Sums) {
        let StoredEvent { event_type, actor, employee, teams, agent_id, severity, details } = event;
        let texts = |keys: &[&str]| -> Vec<String> {
            let found = keys.iter().map(|key| &details[key]);
            let each =
                found.flat_map(|found| found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice));
            each.filter_map(Value::as_str).map(String::from).collect()
        };
        let gist = Self {
            // A row without an actor is from before rows named their employee.
            employee: employee.or_else(|| actor.is_none().then(|| agent_id.clone())),
            principal: agent_id,
            teams,
            actions: [event_type].into_iter().chain(texts(&["action", "actions"])).collect(),
            is_refused: severity != Severity::Info,
            resources: texts(&["endpoint", "workspace_id", "session_id", "subject", "resource"]),
            policies: texts(&["policies"]),
            is_unconfined: details["mode"] == <&str>::from(Preset::DangerFullAccess),
            ..Self::default()
        };
        (gist, Sums::of(&details))
    }

    /// An event's type.
    pub fn event(&self) -> &str {
        self.actions.first().filter(|_| self.verdict.is_none()).map_or("", String::as_str)
    }

    /// Whether this is the hum of a running gateway: an allowed heartbeat, chore or look at the dashboard.
    /// What an operator changes is in the security log.
    pub fn is_routine(&self) -> bool {
        self.verdict == Some(Verdict::Allow) && (self.employee.is_none() || self.is_only(&["keep", "hold"]))
    }

    /// Whether it only files or redeems a yes, for a call that has a row of its own.
    fn is_bookkeeping(&self) -> bool {
        self.verdict == Some(Verdict::Allow) && self.is_only(&["ask", "use_approval", "use_grant"])
    }

    fn is_only(&self, actions: &[&str]) -> bool {
        self.actions.iter().all(|action| actions.contains(&action.as_str()))
    }
}

/// What a row must have. An empty field asks nothing.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The id of an employee or operator.
    pub principal: Option<String>,
    /// The employee that asked, or that an event is about.
    pub employee: Option<String>,
    /// A decision's action, or a security row's event type or action.
    pub action: Option<String>,
    /// Only events of these types.
    pub events: Vec<&'static str>,
    /// A decision's verdict.
    pub verdict: Option<Verdict>,
    /// Only decisions that were not allowed, and security rows above `info`.
    pub refused: bool,
    /// The id of a policy that decided, or that matched as a shadow.
    pub policy: Option<String>,
    /// The id of a workspace, session or host.
    pub resource: Option<String>,
    /// Whether [routine](Gist::is_routine) decisions count. Naming a principal that is no employee,
    /// an action or a policy shows them too.
    pub routine: bool,
    /// Whether filing a card and redeeming a yes count as routine.
    pub folds: bool,
    pub since: Option<Timestamp>,
    /// Only rows before this.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// The time is not looked at.
    pub fn admits(&self, gist: &Gist) -> bool {
        let asked_for = self.action.is_some()
            || self.policy.is_some()
            || (self.principal.is_some() && gist.employee.is_none());
        let is_principal =
            |id: &String| *id == gist.principal || is_terminal(id) && is_terminal(&gist.principal);
        (self.routine || asked_for || !(gist.is_routine() || self.folds && gist.is_bookkeeping()))
            && self.principal.as_ref().is_none_or(is_principal)
            && (self.employee.is_none() || self.employee == gist.employee)
            && self.action.as_ref().is_none_or(|action| gist.actions.contains(action))
            && (self.events.is_empty() || self.events.contains(&gist.event()))
            && (self.verdict.is_none() || self.verdict == gist.verdict)
            && (gist.is_refused || !self.refused)
            && self.policy.as_ref().is_none_or(|id| gist.policies.contains(id) || gist.shadow.contains(id))
            && self.resource.as_ref().is_none_or(|id| gist.resources.contains(id))
    }

    pub(super) fn is_in_time(&self, at: Timestamp) -> bool {
        is_between(at, self.since, self.until)
    }

    /// The minutes since 1970 that its time touches.
    pub(super) fn minutes(&self) -> std::ops::RangeInclusive<i64> {
        let last = self.until.map_or(i64::MAX, |until| (until.as_millisecond() - 1).div_euclid(60_000));
        self.since.map_or(i64::MIN, minute_of)..=last
    }

    /// Texts that stand in the bytes of every row that it admits.
    pub(super) fn needles(&self) -> Vec<String> {
        let is_plain =
            |text: &&String| text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.:".contains(&b));
        let named = [&self.principal, &self.employee, &self.action, &self.policy, &self.resource];
        let named = named.into_iter().flatten().filter(is_plain).filter(|text| !is_terminal(text)).cloned();
        named
            .chain(self.verdict.map(|verdict| verdict.to_string()))
            .map(|text| format!("\"{text}\""))
            .collect()
    }
}

pub(super) fn minute_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(60)
}

/// A terminal goes by one name in requests and by another in the rows of its commands.
fn is_terminal(name: &str) -> bool {
    name == TERMINAL || name == TERMINAL_PRINCIPAL
}
