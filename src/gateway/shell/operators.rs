//! What operators see of shell sessions, and do to them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::facts::preset_from_environment;
use crate::audit::Severity;
use crate::domain::shell::{SetDefault, SetPreset, ShellSession, ShellSessionId, Steer, SteerSession};
use crate::domain::{Code, EmployeeName, Entity, Facts, Operator, Preset, Refusal, Request};
use crate::gateway::Gateway;
use crate::host::sandbox::sessions;

#[derive(Debug, Serialize)]
pub struct ShellSessionView {
    pub session_id: ShellSessionId,
    pub employee: EmployeeName,
    pub root: PathBuf,
    pub preset: Preset,
    pub max_preset: Preset,
    pub paused: bool,
    pub under_run: bool,
    /// The jobs that run on this gateway.
    pub jobs: usize,
    pub started_at: Timestamp,
}

#[derive(Debug, Serialize)]
pub struct DefaultPreset {
    pub stored: Preset,
    /// What the gateway's environment names, which outranks `stored`.
    pub overridden_by: Option<Preset>,
}

impl Gateway {
    /// The sessions that a client or a `cedarchest run` is using, oldest first.
    pub fn shell_sessions(&self, operator: &Operator) -> Result<Vec<ShellSessionView>, Refusal> {
        let _allowed = self.authorize(Request::new(
            operator.entity(),
            "list_sessions",
            Entity::gateway(),
            Facts::new(),
        ))?;
        let mut views = Vec::new();
        for id in sessions::live(self.home())? {
            let Some(session) = sessions::load(self.home(), &id)?.filter(|session| !session.stopped) else {
                continue;
            };
            let max_preset = self.max_preset(&session.employee);
            views.push(ShellSessionView {
                preset: session.preset_within(max_preset),
                max_preset,
                paused: session.paused,
                under_run: session.run_token.is_some(),
                jobs: self.shells.find(&id).map_or(0, |live| live.jobs.lock().running()),
                started_at: session.started_at,
                employee: session.employee,
                root: session.root,
                session_id: id,
            });
        }
        views.sort_by_key(|view| view.started_at);
        Ok(views)
    }

    pub fn steer_shell_session(&self, operator: &Operator, id: &str, steer: Steer) -> Result<(), Refusal> {
        let session = self.steerable(id)?;
        let permit = self.authorize(SteerSession { operator: operator.clone(), session, steer })?;
        let session = sessions::steer(self.home(), permit)?;
        // Commands in other processes find out at their next check.
        if let Some(live) = self.shells.find(&session.id).filter(|_| session.stopped) {
            live.end();
        }
        let details = json!({"session_id": id, "action": <&str>::from(steer), "operator": operator.name});
        self.record("shell_session_action", session.employee.as_str(), Severity::Info, details);
        Ok(())
    }

    pub fn set_shell_preset(
        &self,
        operator: &Operator,
        id: &str,
        preset: Preset,
        acknowledged: bool,
    ) -> Result<(), Refusal> {
        let session = self.steerable(id)?;
        let max_preset = self.max_preset(&session.employee);
        let permit = self.authorize(SetPreset {
            operator: operator.clone(),
            session,
            max_preset,
            preset,
            acknowledged,
        })?;
        let session = sessions::set_preset(self.home(), permit)?;
        self.log_preset(&session, &format!("operator {}", operator.name))
    }

    pub fn default_preset(&self) -> Result<DefaultPreset, Refusal> {
        Ok(DefaultPreset { stored: self.stored_preset()?, overridden_by: preset_from_environment()? })
    }

    /// Changes the preset of later sessions. Those that exist keep theirs.
    pub fn set_default_preset(
        &self,
        operator: &Operator,
        preset: Preset,
        acknowledged: bool,
    ) -> Result<(), Refusal> {
        let permit = self.authorize(SetDefault { operator: operator.clone(), preset, acknowledged })?;
        sessions::set_default(self.home(), permit)?;
        self.record(
            "permission/default",
            "",
            Severity::Info,
            json!({"value": preset, "operator": operator.name}),
        );
        Ok(())
    }

    fn steerable(&self, id: &str) -> Result<ShellSession, Refusal> {
        let session = id.parse().ok().map(|id| sessions::load(self.home(), &id)).transpose()?.flatten();
        session.filter(|session| !session.stopped).ok_or_else(|| {
            Refusal::new(
                Code::NotFound,
                "There is no such session. List the sessions to see which there are.",
            )
        })
    }
}
