//! What operators see of shell sessions, and do to them.

use std::path::Path;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::json;

use super::Shells;
use super::actions::{SetDefault, SetPreset};
use super::facts::preset_from_environment;
use super::host::sessions;
use super::session::ShellSession;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{EmployeeName, Refusal, ShellSessionId};
use crate::guard::{Operator, Permit};
use crate::home::Preset;
use crate::sessions::{
    EndSession, ListSessions, PauseSession, SessionFacts, SessionKind, SessionRow, no_such_session,
};

#[derive(Debug, Serialize)]
pub struct DefaultPreset {
    pub stored: Preset,
    /// What the gateway's environment names, which outranks `stored`.
    pub overridden_by: Option<Preset>,
}

#[derive(Serialize)]
struct ShellParticulars<'a> {
    root: &'a Path,
    preset: Preset,
    max_preset: Preset,
    under_run: bool,
    /// The jobs that run on this gateway.
    jobs: usize,
}

#[derive(Serialize)]
struct Steered<'a> {
    session_id: &'a ShellSessionId,
    action: &'static str,
    operator: Option<&'a str>,
}

impl SecurityEvent for Steered<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("shell_session_action", Severity::Info)
    }
}

#[derive(Serialize)]
struct DefaultChanged<'a> {
    value: Preset,
    operator: &'a str,
}

impl SecurityEvent for DefaultChanged<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("permission/default", Severity::Info)
    }
}

impl SessionKind for Shells {
    fn name(&self) -> &'static str {
        "shell"
    }

    fn count(&self) -> Result<usize, Refusal> {
        sessions::count(self.guard.home())
    }

    fn list(&self, permit: &Permit<ListSessions>) -> Result<Vec<SessionRow>, Refusal> {
        let row = |session: ShellSession| {
            let max_preset = self.max_preset(&session.employee);
            let particulars = json!(ShellParticulars {
                root: &session.root,
                preset: session.preset_within(max_preset),
                max_preset,
                under_run: session.run_token.is_some(),
                jobs: self.open(&session.id).map_or(0, |live| live.jobs.lock().running()),
            });
            let ShellSession { id, employee, paused, started_at, .. } = session;
            SessionRow {
                kind: self.name(),
                session_id: id.to_string(),
                employee,
                paused,
                started_at,
                particulars,
            }
        };
        Ok(sessions::list(self.guard.home(), permit)?.into_iter().map(row).collect())
    }

    fn find(&self, id: &str) -> Result<Option<(EmployeeName, SessionFacts)>, Refusal> {
        let facts = |paused| SessionFacts { id: id.to_owned(), running: true, paused, lease: None };
        Ok(self.running(id)?.map(|session| (session.employee, facts(session.paused))))
    }

    fn pause(&self, permit: Permit<PauseSession>) -> Result<(), Refusal> {
        let operator = permit.action().by.name.clone();
        let session = sessions::pause(self.guard.home(), permit)?;
        self.log_steering(&session, if session.paused { "pause" } else { "resume" }, Some(&operator));
        Ok(())
    }

    fn end(&self, permit: Permit<EndSession>) -> Result<BoxFuture<'static, ()>, Refusal> {
        let operator = permit.action().operator().map(str::to_owned);
        let session = sessions::stop(self.guard.home(), permit)?;
        // Commands in other processes find out at their next check.
        self.open(&session.id).inspect(|live| live.end());
        self.log_steering(&session, "end", operator.as_deref());
        Ok(async {}.boxed())
    }
}

impl Shells {
    pub fn set_preset(
        &self,
        operator: &Operator,
        id: &str,
        preset: Preset,
        acknowledged: bool,
    ) -> Result<(), Refusal> {
        let session = self.running(id)?.ok_or_else(no_such_session)?;
        let max_preset = self.max_preset(&session.employee);
        let permit = self.guard.authorize(SetPreset {
            operator: operator.clone(),
            session,
            max_preset,
            preset,
            acknowledged,
        })?;
        let session = sessions::set_preset(self.guard.home(), permit)?;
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
        let permit = self.guard.authorize(SetDefault { operator: operator.clone(), preset, acknowledged })?;
        sessions::set_default(self.guard.home(), permit)?;
        self.guard.record("", &DefaultChanged { value: preset, operator: &operator.name });
        Ok(())
    }

    fn running(&self, id: &str) -> Result<Option<ShellSession>, Refusal> {
        let stored = id.parse().ok().map(|id| sessions::load(self.guard.home(), &id)).transpose()?;
        Ok(stored.flatten().filter(|session| !session.stopped))
    }

    fn log_steering(&self, session: &ShellSession, action: &'static str, operator: Option<&str>) {
        self.guard.record(session.employee.as_str(), &Steered { session_id: &session.id, action, operator });
    }

    /// A session's record, whether or not it is in use.
    pub fn stored(&self, id: &ShellSessionId) -> Result<Option<ShellSession>, Refusal> {
        sessions::load(self.guard.home(), id)
    }
}
