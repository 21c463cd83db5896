//! What operators see of shell sessions, and do to them.

use std::path::Path;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::json;

use super::Shells;
use super::actions::{SetDefault, SetPreset};
use super::checkpoint::Shortfall;
use super::facts::preset_from_environment;
use super::host::sessions;
use super::journal::CurrentCommand;
use super::session::ShellSession;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{EmployeeName, Refusal, ShellSessionId};
use crate::guard::{Operator, Permit};
use crate::home::{Brake, Preset, Restraint};
use crate::sessions::{
    EndSession, PauseSession, SessionFacts, SessionKind, SessionListing, SessionRow, lift, no_such_session,
    restrain,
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
    /// What runs in it on this gateway, jobs too.
    commands: Vec<CurrentCommand>,
    /// What `cedarchest run` runs in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncovered: Option<Shortfall>,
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

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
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

    fn list(&self, listing: &SessionListing) -> Result<Vec<SessionRow>, Refusal> {
        let row = |session: ShellSession| {
            let max_preset = self.max_preset(&session.employee);
            let particulars = json!(ShellParticulars {
                root: &session.root,
                preset: session.preset_within(max_preset),
                max_preset,
                under_run: session.run_token.is_some(),
                jobs: self.open(&session.id).map_or(0, |live| live.jobs.lock().running()),
                commands: self.journal.commands_in(&session.id),
                program: session.program.as_deref(),
                uncovered: self.open(&session.id).and_then(|live| live.checkpoints.shortfall()),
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
        let in_use = sessions::list(self.guard.home(), listing)?;
        in_use.iter().filter_map(|id| self.running(id.as_str()).transpose()).map(|it| it.map(row)).collect()
    }

    fn find(&self, id: &str) -> Result<Option<(EmployeeName, SessionFacts)>, Refusal> {
        let facts = |paused| SessionFacts { id: id.to_owned(), running: true, paused, lease: None };
        Ok(self.running(id)?.map(|session| (session.employee, facts(session.paused))))
    }

    fn note_pause(&self, permit: &Permit<PauseSession>) -> Result<(), Refusal> {
        let PauseSession { by, employee, session, paused } = permit.action();
        if !paused {
            sessions::resume(self.guard.home(), permit)?;
        }
        let action = if *paused { "pause" } else { "resume" };
        let steered = Steered { session_id: &session.id.parse()?, action, operator: Some(&by.name) };
        self.guard.record(employee.as_str(), &steered);
        Ok(())
    }

    fn tend_where(&self, is_due: &dyn Fn(&EmployeeName) -> bool) {
        self.tend_sessions(is_due);
    }

    /// Its employee comes back neither unpaused nor wider, whichever session it opens or takes up next.
    fn end(&self, permit: Permit<EndSession>) -> Result<BoxFuture<'static, ()>, Refusal> {
        let (guard, permit) = (&*self.guard, Arc::new(permit));
        let session = self.running(&permit.action().session.id)?.ok_or_else(no_such_session)?;
        let max_preset = self.max_preset(&session.employee);
        let widest = sessions::widest_preset(guard.home(), &permit).unwrap_or(Preset::ReadOnly);
        if session.preset < widest.max(self.fresh_preset()).min(max_preset) {
            restrain(guard, &permit, Restraint::Narrow(session.preset))?;
        }
        if session.paused {
            restrain(guard, &permit, Restraint::Pause)?;
        }
        let stopping = Arc::clone(&permit);
        guard.brake(Brake::Stop(session.id.to_string()), move |home| sessions::stop(home, &stopping))?;
        // Commands in other processes find out at their next check.
        self.open(&session.id).inspect(|live| live.end());
        let steered =
            Steered { session_id: &session.id, action: "end", operator: permit.action().operator() };
        guard.record(session.employee.as_str(), &steered);
        Ok(async {}.boxed())
    }
}

impl Shells {
    /// A choice below what the session has, or what a new one would get, narrows the employee. A wider one lifts that.
    pub fn set_preset(
        &self,
        operator: &Operator,
        id: &str,
        preset: Preset,
        acknowledged: bool,
    ) -> Result<(), Refusal> {
        let session = self.running(id)?.ok_or_else(no_such_session)?;
        let max_preset = self.max_preset(&session.employee);
        let (guard, chosen) = (&*self.guard, ShellSession { preset, ..session.clone() });
        let choice = SetPreset { operator: operator.clone(), session, max_preset, preset, acknowledged };
        let (narrows, permit) = (choice.narrows(), Arc::new(guard.authorize(choice)?));
        let by = format!("operator {}", operator.name);
        if narrows || preset < self.fresh_preset().min(max_preset) {
            restrain(guard, &permit, Restraint::Narrow(preset))?;
        }
        if narrows {
            guard.brake(Brake::Preset(id.to_owned(), preset), move |home| {
                sessions::set_preset(home, &permit)
            })?;
            // A brake holds without its rows.
            return self.log_preset(&chosen, &by).or(Ok(()));
        }
        guard.settings.brakes.require_stored(|held| matches!(held, Brake::Preset(of, _) if of == id))?;
        sessions::set_preset(guard.home(), &permit)?;
        let is_narrower = |it: &Restraint| matches!(it, Restraint::Narrow(to) if *to < preset);
        lift(guard, &*permit, &Vec::from_iter(Restraint::NARROWINGS.into_iter().filter(is_narrower)))?;
        self.log_preset(&chosen, &by)
    }

    /// What a new session would start with; in doubt, the widest.
    fn fresh_preset(&self) -> Preset {
        self.default_preset().map_or(Preset::DangerFullAccess, |it| it.overridden_by.unwrap_or(it.stored))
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
        let stored = id.parse().ok().map(|id| self.stored(&id)).transpose()?;
        Ok(stored.flatten().filter(|session| !session.stopped))
    }

    /// A session's record, whether or not it is in use, under its employee's restraints and the brakes that are held.
    pub fn stored(&self, id: &ShellSessionId) -> Result<Option<ShellSession>, Refusal> {
        let held = self.guard.settings.brakes.held();
        let Some(mut session) = sessions::load(self.guard.home(), id)? else { return Ok(None) };
        let restraints = self.guard.settings.restraints(&session.employee);
        session.paused |= restraints.paused;
        session.preset = restraints.narrow(session.preset);
        for brake in held {
            match brake {
                Brake::Stop(of) if of == id.as_str() => session.stopped = true,
                Brake::Preset(of, preset) if of == id.as_str() => session.preset = session.preset.min(preset),
                _ => {}
            }
        }
        Ok(Some(session))
    }
}
