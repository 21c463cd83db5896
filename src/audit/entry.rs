//! Rows as a person looks at them: summarised, filtered and in pages.

use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::{Severity, TERMINAL, TERMINAL_PRINCIPAL};
use super::log::Log;
use super::position::{Position, Row};
use super::read::Snapshot;
use crate::base::Code;
use crate::base::text::excerpt;
use crate::policy::Verdict;

/// A page ends early after this many bytes of rows that do not match, so a rare filter cannot stall a view.
const PAGE_SCAN_BYTES: u64 = 32 << 20;
const SHOWN_PATHS: usize = 20;

/// What a row must have. An empty field asks nothing.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The id of an employee or operator.
    pub principal: Option<String>,
    /// A decision's action, or a security row's event type or action.
    pub action: Option<String>,
    /// A decision's verdict.
    pub verdict: Option<Verdict>,
    /// Only decisions that were not allowed, and security rows above `info`.
    pub refused: bool,
    /// The id of a policy that decided, or that matched as a shadow.
    pub policy: Option<String>,
    /// The id of a workspace, session or host.
    pub resource: Option<String>,
    /// Whether [routine](DecisionEntry::is_routine) decisions count. Naming a principal that is no employee,
    /// an action or a policy shows them too.
    pub routine: bool,
}

/// A summary of a row of one log.
pub trait Entry: Sized {
    /// The log whose rows these are.
    const LOG: Log;

    /// Fails for a damaged row.
    fn of(row: &Row) -> io::Result<Self>;

    /// Whether `filter` lets the row through.
    fn matches(&self, filter: &Filter) -> bool;
}

/// A decision without its facts.
#[derive(Debug, Clone, Serialize)]
pub struct DecisionEntry {
    pub id: String,
    pub timestamp: Timestamp,
    pub verdict: Verdict,
    pub code: Option<Code>,
    pub reason: Option<String>,
    pub policies: Vec<String>,
    pub shadow: Vec<String>,
    pub principal: Named,
    /// Each action of the batch, once.
    pub actions: Vec<String>,
    /// The resource of the batch's last request, which is its most specific one.
    pub resource: Named,
    /// The first few of `path_count` paths.
    pub paths: Vec<String>,
    pub path_count: usize,
    /// The start of a shell command, quoted.
    pub command: Option<String>,
}

/// A principal or a resource.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Named {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: String,
}

#[derive(Deserialize)]
struct StoredDecision {
    id: String,
    timestamp: Timestamp,
    verdict: Verdict,
    code: Option<Code>,
    reason: Option<String>,
    #[serde(default)]
    policies: Vec<String>,
    #[serde(default)]
    shadow: Vec<String>,
    requests: Vec<StoredRequest>,
    #[serde(default)]
    cut: Vec<StoredCut>,
}

#[derive(Deserialize)]
struct StoredCut {
    at: String,
    length: usize,
}

#[derive(Deserialize)]
struct StoredRequest {
    principal: Named,
    action: String,
    resource: Named,
    context: StoredContext,
    #[serde(default)]
    paths: Vec<String>,
}

#[derive(Deserialize)]
struct StoredContext {
    path: Option<String>,
    command: Option<String>,
}

impl DecisionEntry {
    /// Whether this is the hum of a running gateway: an allowed heartbeat, chore or look at the dashboard.
    /// What an operator changes is in the security log.
    pub fn is_routine(&self) -> bool {
        let is_heartbeat = || self.actions.iter().all(|action| action == "keep" || action == "hold");
        self.verdict == Verdict::Allow && (self.principal.kind != "Employee" || is_heartbeat())
    }
}

impl Entry for DecisionEntry {
    const LOG: Log = Log::Decisions;

    fn of(row: &Row) -> io::Result<Self> {
        let StoredDecision { id, timestamp, verdict, code, reason, policies, shadow, requests, cut } =
            row.parse_masked()?;
        let (mut principal, mut resource, mut command) = Default::default();
        let (mut actions, mut paths) = (Vec::new(), Vec::new());
        for request in requests {
            (principal, resource) = (request.principal, request.resource);
            if !actions.contains(&request.action) {
                actions.push(request.action);
            }
            command = request.context.command.as_deref().map(excerpt);
            paths.extend(request.paths.into_iter().chain(request.context.path));
        }
        paths.sort_unstable();
        paths.dedup();
        let uncut = cut.iter().filter(|cut| cut.at.ends_with("/paths")).map(|cut| cut.length);
        let path_count = uncut.fold(paths.len(), usize::max);
        paths.truncate(SHOWN_PATHS);
        Ok(Self {
            id,
            timestamp,
            verdict,
            code,
            reason,
            policies,
            shadow,
            principal,
            actions,
            resource,
            paths,
            path_count,
            command,
        })
    }

    fn matches(&self, filter: &Filter) -> bool {
        let asked_for = filter.action.is_some()
            || filter.policy.is_some()
            || (filter.principal.is_some() && self.principal.kind != "Employee");
        (filter.routine || asked_for || !self.is_routine())
            && filter.principal.as_ref().is_none_or(|id| *id == self.principal.id)
            && filter.action.as_ref().is_none_or(|action| self.actions.contains(action))
            && filter.verdict.is_none_or(|verdict| verdict == self.verdict)
            && !(filter.refused && self.verdict == Verdict::Allow)
            && filter.policy.as_ref().is_none_or(|id| self.policies.contains(id) || self.shadow.contains(id))
            && filter.resource.as_ref().is_none_or(|id| *id == self.resource.id)
    }
}

/// A row of the security log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecurityEntry {
    pub id: String,
    pub timestamp: Timestamp,
    pub event_type: String,
    pub agent_id: String,
    pub severity: Severity,
    pub details: Value,
}

impl Entry for SecurityEntry {
    const LOG: Log = Log::Security;

    fn of(row: &Row) -> io::Result<Self> {
        row.parse_masked()
    }

    fn matches(&self, filter: &Filter) -> bool {
        let has = |keys: &[&str], wanted: &String| {
            let is_or_holds = |found: &Value| {
                found == wanted || found.as_array().is_some_and(|all| all.iter().any(|it| it == wanted))
            };
            keys.iter().any(|key| is_or_holds(&self.details[key]))
        };
        // A terminal goes by one name in requests and by another in the rows of its commands.
        let is_terminal = |name: &str| name == TERMINAL || name == TERMINAL_PRINCIPAL;
        filter
            .principal
            .as_ref()
            .is_none_or(|id| *id == self.agent_id || is_terminal(id) && is_terminal(&self.agent_id))
            && filter
                .action
                .as_ref()
                .is_none_or(|action| *action == self.event_type || has(&["action", "actions"], action))
            && filter.verdict.is_none()
            && !(filter.refused && self.severity == Severity::Info)
            && filter.policy.as_ref().is_none_or(|id| has(&["policies"], id))
            && filter
                .resource
                .as_ref()
                .is_none_or(|id| has(&["workspace_id", "session_id", "subject", "resource"], id))
    }
}

/// Some rows, newest first.
#[derive(Debug, Clone, Serialize)]
pub struct Page<E> {
    pub entries: Vec<E>,
    /// Where the next page starts, as a [`Position`]. A short page can have one too.
    pub next_cursor: Option<String>,
    /// On the last page of a log whose older rows have gone: the time of its first.
    pub kept_from: Option<Timestamp>,
    /// How many damaged rows were passed over. Verification names them.
    pub damaged: usize,
}

impl Snapshot {
    /// Up to `limit` matching rows before `before`.
    pub fn page<E: Entry>(
        &self,
        filter: &Filter,
        before: Option<Position>,
        limit: usize,
    ) -> io::Result<Page<E>> {
        let mut page = Page { entries: Vec::new(), next_cursor: None, kept_from: None, damaged: 0 };
        let mut scanned = 0;
        for row in self.newest_first(before) {
            let row = row?;
            if page.entries.len() >= limit || scanned > PAGE_SCAN_BYTES {
                return Ok(Page { next_cursor: Some(row.end().to_string()), ..page });
            }
            scanned += row.bytes.len() as u64;
            match E::of(&row) {
                Ok(entry) => page.entries.extend(entry.matches(filter).then_some(entry)),
                Err(_) => page.damaged += usize::from(E::LOG == Log::Security || !row.is_event()),
            }
        }
        Ok(Page { kept_from: self.kept_from()?.map(|(_, at)| at), ..page })
    }
}
