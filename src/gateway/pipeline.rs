//! The one path that every action takes:
//!
//! ```text
//! caller ─▶ identify ─▶ gather facts ─▶ Cedar ─▶ log the decision ─▶ Permit ─▶ host acts
//!                                         └─▶ refusal (policy, reason, next step), or ask a person
//! ```
//!
//! The entrances identify. `Gateway::call` and `Gateway::lock` gather facts, afresh for every call.
//! `Gateway::authorize` does the rest up to the permit. No rule lives here: see `policies/`.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use super::Gateway;
use crate::audit::Severity;
use crate::config::{AgentConfig, Config};
use crate::domain::{Action, Call, Caller, Code, Employee, Maintenance, Refusal, Threat, WorkspaceId};
use crate::facts;
use crate::host::lock::Access;
use crate::host::store::{Chore, Locked, Tidy};
use crate::policy::{Engine, Permit};

/// The facts of one call, and the settings that they were read from.
pub struct Gathered {
    pub call: Call,
    /// Has every switch off if the employee is gone or its file is invalid.
    pub agent: Arc<AgentConfig>,
    pub config: Arc<Config>,
}

impl Gateway {
    /// Decides, logs, and mints the permit.
    pub(super) fn authorize<A: Action>(&self, action: A) -> Result<Permit<A>, Refusal> {
        let began = Instant::now();
        self.engine().authorize(action, |record| {
            self.metrics.observe(record, began.elapsed());
            let id = self.audit.decision(self.now(), record);
            self.log_refusal(record, id.as_deref().ok());
            id.map(drop)
        })
    }

    /// The built-in policies and the site's, as the home has them now.
    pub fn engine(&self) -> Arc<Engine> {
        self.site_policies.current(&self.settings)
    }

    pub(super) fn call(&self, caller: &Caller) -> Result<Gathered, Refusal> {
        let (name, config) = (&caller.employee, self.settings.config());
        let mut problems = Vec::new();
        let agent = match self.settings.agent(name) {
            Some(Ok(agent)) => agent,
            missing => {
                let cause = missing.and_then(Result::err).map(|invalid| invalid.0);
                problems
                    .push((Code::Disabled, cause.unwrap_or_else(|| format!("There is no employee {name}."))));
                Arc::default()
            }
        };
        let invalid = [config.workspaces.as_ref().err(), config.computer_use.as_ref().err()];
        problems.extend(invalid.into_iter().flatten().map(|invalid| (Code::Disabled, invalid.0.clone())));
        problems.dedup();
        let threat = self.settings.threat_as_written().unwrap_or_else(|invalid| {
            problems.push((Code::ThreatLevel, invalid.0));
            Threat::Yellow
        });
        let unknown = |invalid| Refusal::storage("tell which workspaces are the employee's", invalid);
        let employee = Employee {
            name: name.clone(),
            computer_use: agent.computer_use,
            workspaces: agent.workspace,
            shell: agent.shell,
            allowed_tools: agent.allowed_tools.clone(),
            denied_tools: agent.denied_tools.clone(),
            credentials: self.settings.credentials(name).map_err(unknown)?,
            removed_at_ms: self.settings.removed_at_ms(name).map_err(unknown)?,
        };
        let call = Call {
            employee,
            tool: caller.tool,
            approved: caller.approved,
            threat,
            now: self.now(),
            problems,
        };
        Ok(Gathered { call, agent, config })
    }

    /// A workspace's facts under its lock. A change that was cut off is settled first, so nobody sees half of one.
    pub(super) fn lock(&self, id: &WorkspaceId, access: Access) -> Result<Locked, Refusal> {
        loop {
            let locked = self.store.lock(id, access)?;
            if !locked.needs_settling() {
                return Ok(locked);
            }
            drop(locked);
            self.tidy(id, Chore::Settle, true)?;
        }
    }

    /// Does a chore if it is still due once the workspace is locked.
    pub(super) fn tidy(&self, id: &WorkspaceId, chore: Chore, for_call: bool) -> Result<(), Refusal> {
        let locked = self.store.lock(id, Access::Exclusive)?;
        if !chore.is_due(locked.workspace()) {
            return Ok(());
        }
        self.store.tidy(self.authorize(Tidy { by: self.maintenance(), locked, chore, for_call })?)
    }

    pub(super) fn maintenance(&self) -> Maintenance {
        Maintenance {
            holds_instance_lock: self.instance.get().is_some_and(|instance| instance.holds_instance_lock()),
        }
    }

    /// Whether the caller's tool is worth listing: false if `action` would be refused whatever its arguments.
    /// What passes, such as the threat level or a session, is left unknown.
    pub fn could_allow(&self, caller: &Caller, action: &str) -> bool {
        self.call(caller).is_ok_and(|Gathered { call, config, .. }| {
            let known = facts! { "tool": caller.tool, "enabled": config.limits().enabled };
            self.engine().could_allow(&call.employee.entity(None), action, &known)
        })
    }

    /// Adds a row to `security_audit.jsonl` about something that has happened and cannot be taken back.
    pub(super) fn record(&self, event_type: &str, agent_id: &str, severity: Severity, details: Value) {
        if let Err(error) = self.audit.security(self.now(), event_type, agent_id, severity, details) {
            tracing::error!("could not write {event_type} to security_audit.jsonl: {error}");
        }
    }
}
