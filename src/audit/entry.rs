//! Rows as a person looks at them: summarised, and with their secrets masked.

use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::event::Severity;
use super::log::Log;
use super::position::Row;
use crate::base::Code;
use crate::base::text::excerpt;
use crate::home::Preset;
use crate::policy::{Parent, Verdict};

const SHOWN_PATHS: usize = 20;

/// A summary of a row of one log.
pub trait Entry: Sized {
    /// The log whose rows these are.
    const LOG: Log;

    /// Fails for a damaged row.
    fn of(row: &Row) -> io::Result<Self>;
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
    /// It asks to act outside any sandbox.
    pub unconfined: bool,
    /// It came with a person's yes.
    pub approved: bool,
}

/// A principal or a resource.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Named {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: String,
    #[serde(default, skip_serializing)]
    pub(super) parents: Vec<Parent>,
}

#[derive(Deserialize)]
pub(super) struct StoredDecision {
    id: String,
    timestamp: Timestamp,
    pub verdict: Verdict,
    code: Option<Code>,
    reason: Option<String>,
    #[serde(default)]
    pub policies: Vec<String>,
    #[serde(default)]
    pub shadow: Vec<String>,
    pub requests: Vec<StoredRequest>,
    #[serde(default)]
    cut: Vec<StoredCut>,
}

#[derive(Deserialize)]
struct StoredCut {
    at: String,
    length: usize,
}

#[derive(Deserialize)]
pub(super) struct StoredRequest {
    pub principal: Named,
    action: String,
    pub resource: Named,
    context: StoredContext,
    #[serde(default)]
    paths: Vec<String>,
}

#[derive(Deserialize)]
struct StoredContext {
    path: Option<String>,
    command: Option<String>,
    mode: Option<StoredReference>,
    #[serde(default)]
    approved: bool,
    #[serde(default, rename = "clientApproved")]
    client_approved: bool,
}

#[derive(Deserialize)]
struct StoredReference {
    #[serde(rename = "__entity")]
    entity: Named,
}

impl StoredDecision {
    pub fn actions(&self) -> Vec<String> {
        let mut actions = Vec::new();
        for StoredRequest { action, .. } in &self.requests {
            actions.extend((!actions.contains(action)).then(|| action.clone()));
        }
        actions
    }

    pub fn is_unconfined(&self) -> bool {
        let acts = self
            .requests
            .iter()
            .filter(|it| matches!(it.action.as_str(), "exec" | "read_file" | "write_file"));
        acts.filter_map(|it| it.context.mode.as_ref())
            .any(|mode| mode.entity.id == <&str>::from(Preset::DangerFullAccess))
    }
}

impl Entry for DecisionEntry {
    const LOG: Log = Log::Decisions;

    fn of(row: &Row) -> io::Result<Self> {
        let stored: StoredDecision = row.parse_masked()?;
        let (actions, unconfined) = (stored.actions(), stored.is_unconfined());
        let StoredDecision { id, timestamp, verdict, code, reason, policies, shadow, requests, cut } = stored;
        let (mut principal, mut resource, mut command) = <(_, _, Option<String>)>::default();
        let (mut paths, mut approved) = (Vec::new(), false);
        for StoredRequest { context, principal: who, resource: what, paths: own, .. } in requests {
            (principal, resource) = (who, what);
            command = command.or(context.command.as_deref().map(excerpt));
            approved |= context.approved || context.client_approved;
            paths.extend(own.into_iter().chain(context.path));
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
            unconfined,
            approved,
        })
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
}
