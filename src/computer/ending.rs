//! Keeping and ending computer sessions. A session goes on only while Cedar allows `keep` and `hold`.

use std::sync::Arc;

use futures_util::future::join_all;
use serde::Serialize;

use super::Computers;
use super::actions::KeepSession;
use super::session::Session;
use super::transfers::Arrivals;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Code, EmployeeName, Refusal, SessionId, WorkspaceId, blocking};
use crate::guard::{Call, Caller, Gathered, Permit, TokenFacts};
use crate::home::{Brake, Limits};
use crate::sessions::{EndSession, Ender, SessionFacts, stop_own_elsewhere};
use crate::workspaces::LeaseHolders;

#[derive(Debug, Serialize)]
pub struct Stopped {
    pub session_id: SessionId,
    #[serde(flatten)]
    arrivals: Arrivals,
}

#[derive(Serialize)]
struct SessionEnded<'a> {
    session_id: &'a SessionId,
    workspace_id: Option<&'a WorkspaceId>,
    reason: &'a str,
}

impl SecurityEvent for SessionEnded<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("computer_session_ended", Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Computers {
    pub async fn stop_session(self: &Arc<Self>, caller: &Caller) -> Result<Stopped, Refusal> {
        let arrivals = self.last_arrivals(caller).await;
        let (this, caller) = (Arc::clone(self), caller.clone());
        let stop = move || {
            let mut call = this.guard.gather(&caller)?.call;
            let session = this.of_call(&mut call);
            if session.is_none()
                && let Some(id) = stop_own_elsewhere(&this.guard, &call)?
            {
                return Ok((id.parse()?, None));
            }
            let facts = session.as_ref().map(|session| session.facts()).unwrap_or_default();
            let (by, employee) = (Ender::Employee(Box::new(call)), caller.employee.clone());
            let end = EndSession { by, employee, session: facts };
            let (permit, session) = (this.guard.authorize(end)?, session.ok_or_else(Refusal::not_found)?);
            let is_shared = session.windows.lock().beside(&caller).is_some();
            let stopper = caller.window.upgrade().filter(|_| is_shared);
            let why = stopper.map(|name| format!("Another client of yours stopped it: {name}."));
            this.remove(&session, permit, why.as_deref());
            Ok((session.id.clone(), Some(session)))
        };
        let (session_id, here) = blocking(stop).await?;
        if let Some(session) = here {
            session.close().await;
        }
        Ok(Stopped { session_id, arrivals })
    }

    /// Renews every session's lease, and ends those that may not go on.
    pub async fn tend_sessions(self: &Arc<Self>) {
        for session in self.all() {
            let this = Arc::clone(self);
            let _ = blocking(move || this.tend(&session)).await;
        }
    }

    /// Tends the sessions whose token has changed, without waiting for their turn.
    pub async fn tend_sessions_of_old_tokens(self: &Arc<Self>) {
        for session in self.all() {
            let current = self.guard.settings.token_id(&session.employee);
            if session.token_id.as_ref().is_some_and(|id| *id != current) {
                let this = Arc::clone(self);
                let _ = blocking(move || this.tend(&session)).await;
            }
        }
    }

    /// For a fleet, where a brake can come from anywhere: tends the sessions whose lease is gone, and if the settings
    /// `have_changed`, all that Cedar would not let go on.
    pub fn tend_sessions_in_doubt(&self, have_changed: bool) -> Result<(), Refusal> {
        let all = self.all();
        let held = if all.is_empty() { Vec::new() } else { self.workspaces.leases_held()? };
        let tend = |session: &Arc<Session>| {
            let (keep, limits) = self.keeping(session)?;
            if let Err(refusal) = self.recheck_policies(session) {
                self.end_session(session, &refusal.message);
            } else if !(self.guard.would_allow(&keep)
                && self.workspaces.could_hold(keep.call, limits, keep.session)?)
            {
                let _ = self.tend(session);
            }
            Ok(())
        };
        let in_doubt =
            all.iter().filter(|it| have_changed || it.lease.get().is_some_and(|own| !held.contains(own)));
        // One employee's trouble must not spare the others' sessions.
        Vec::from_iter(in_doubt.map(tend)).into_iter().collect()
    }

    /// Before their leases can pass to another gateway.
    pub fn end_sessions_cut_off(&self) {
        let why = "The gateway could not reach its database.";
        self.all().iter().for_each(|session| self.end_session(session, why));
    }

    /// Renews the lease, or ends the session and returns why. Failing to ask ends nothing: the lease runs out.
    pub(super) fn tend(&self, session: &Arc<Session>) -> Result<(), Refusal> {
        let crashed = "The session's browser has exited. Call computer_session_start for a new one.";
        let is_alive = session.browser().is_none_or(|browser| browser.chromium.is_alive());
        match if is_alive { self.keep(session) } else { Err(Refusal::new(Code::NoSession, crashed)) } {
            Ok(_goes_on) => Ok(()),
            Err(refusal)
                if matches!(
                    refusal.code,
                    Code::LogUnavailable
                        | Code::StorageFailed
                        | Code::DiskLow
                        | Code::DatabaseUnavailable
                        | Code::Busy
                ) =>
            {
                Err(refusal)
            }
            Err(refusal) => {
                self.end_session(session, &refusal.message);
                Err(Refusal { message: format!("Your session has ended. {}", refusal.message), ..refusal })
            }
        }
    }

    pub(super) fn keep(&self, session: &Session) -> Result<Permit<KeepSession>, Refusal> {
        let (keep, limits) = self.keeping(session)?;
        self.recheck_policies(session)?;
        let (call, facts) = (keep.call.clone(), keep.session.clone());
        let permit = self.guard.authorize(keep)?;
        self.workspaces.hold_lease(call, limits, facts).map(|()| permit)
    }

    fn recheck_policies(&self, session: &Session) -> Result<(), Refusal> {
        session.warrants.lock().iter().try_for_each(|warrant| self.guard.recheck_policies(warrant))
    }

    fn keeping(&self, session: &Session) -> Result<(KeepSession, Limits), Refusal> {
        let Gathered { call, agent, config } =
            self.guard.gather(&Caller::new(session.employee.clone(), ""))?;
        let (facts, deadline_ms) = (session.facts(), session.deadline.as_millisecond());
        // A paused session cannot be used, so it is not idle.
        if facts.paused {
            session.touch(call.now);
        }
        let idle_deadline_ms = session.last_used_ms() + agent.idle_minutes * 60_000;
        let token = TokenFacts::read(&self.guard.settings, &session.employee, session.token_id.as_deref());
        Ok((KeepSession { call, session: facts, deadline_ms, idle_deadline_ms, token }, config.limits()))
    }

    /// Ends a session as maintenance. Its container is removed in the background.
    pub(super) fn end_session(&self, session: &Arc<Session>, why: &str) {
        let by = Ender::Maintenance(self.guard.maintenance());
        match self.guard.authorize(EndSession {
            by,
            employee: session.employee.clone(),
            session: session.facts(),
        }) {
            Ok(permit) => self.remove(session, permit, Some(why)),
            Err(refusal) => return tracing::error!(session = %session.id, "could not be ended: {refusal}"),
        }
        if let Some(runtime) = session.browser().and(tokio::runtime::Handle::try_current().ok()) {
            self.closing.spawn_on(Arc::clone(session).close(), &runtime);
        }
    }

    pub async fn end_all_sessions(self: &Arc<Self>, why: &'static str) {
        let live: Vec<_> = self.live.lock().values().cloned().collect();
        let end = |session: Arc<Session>| {
            let this = Arc::clone(self);
            blocking(move || {
                if session.has_started() {
                    this.end_session(&session, why)
                } else {
                    this.abandon(&session)
                }
                Ok(())
            })
        };
        join_all(live.into_iter().map(end)).await;
        self.closing.close();
        self.closing.wait().await;
    }

    /// Releases the lease before the session is forgotten, so that its employee can attach again at once.
    pub(super) fn remove(&self, session: &Arc<Session>, permit: Permit<EndSession>, why: Option<&str>) {
        let workspaces = Arc::clone(&self.workspaces);
        let has_lease = permit.action().session.lease.is_some();
        let is_brake = has_lease && !matches!(permit.action().by, Ender::Employee(_));
        let release = move || workspaces.release_lease(&permit);
        let released = match is_brake {
            true => self.guard.brake(Brake::Stop(session.id.to_string()), move |_| release()),
            false => release(),
        };
        if let Err(refusal) = released {
            tracing::warn!(session = %session.id, "its lease could not be released and will run out: {refusal}");
        }
        let mut live = self.live.lock();
        if !live.get(&session.employee).is_some_and(|live| Arc::ptr_eq(live, session)) {
            return;
        }
        live.remove(&session.employee);
        drop(live);
        if !has_lease && session.lease.get().is_some() {
            // A workspace was attached in place after the end was decided.
            self.abandon(session);
        }
        if let Some(reason) = why {
            self.endings.lock().insert(session.employee.clone(), reason.to_owned());
            let workspace_id = session.lease.get().map(|lease| &lease.workspace);
            self.guard.record(
                session.employee.as_str(),
                &SessionEnded { session_id: &session.id, workspace_id, reason },
            );
        }
    }
}

impl LeaseHolders for Computers {
    fn session_of(&self, call: &mut Call) -> SessionFacts {
        self.of_call(call).map(|session| session.facts()).unwrap_or_default()
    }

    fn after_change(&self, employee: &EmployeeName, allowed: bool) {
        match self.of(employee) {
            Some(session) if allowed => session.touch(self.guard.now()),
            // What refused the change may also end the session, and it ends at its next operation: this one.
            Some(session) => drop(self.tend(&session)),
            None => {}
        }
    }

    fn tend_holders_of(&self, workspace: &WorkspaceId) {
        for session in self.all() {
            if session.lease.get().is_some_and(|lease| lease.workspace == *workspace) {
                // The refusal is the session's end, which is the point.
                let _ = self.tend(&session);
            }
        }
    }
}
