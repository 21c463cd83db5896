//! Keeping and ending computer sessions. A session goes on only while Cedar allows `keep` and `hold`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::json;

use super::Session;
use crate::audit::Severity;
use crate::domain::{Caller, Code, Refusal, Request, SessionId};
use crate::facts;
use crate::gateway::Gateway;
use crate::gateway::pipeline::Gathered;
use crate::host::store::{EndSession, Ender, HoldLease};
use crate::policy::Permit;

#[derive(Debug, Serialize)]
pub struct Stopped {
    pub session_id: SessionId,
}

impl Gateway {
    pub async fn stop_session(self: &Arc<Self>, caller: &Caller) -> Result<Stopped, Refusal> {
        let caller = caller.clone();
        let session = self
            .blocking(move |gateway| {
                let (Gathered { call, .. }, session) = gateway.call_in_session(&caller)?;
                let by = Ender::Employee(call.employee.entity(None), call.detail(Code::NoSession));
                let facts = session.as_ref().map(|session| session.facts()).unwrap_or_default();
                let permit =
                    gateway.authorize(EndSession { by, employee: caller.employee, session: facts })?;
                let session = session.ok_or_else(Refusal::not_found)?;
                gateway.remove(&session, permit, None);
                Ok(session)
            })
            .await?;
        close(&session).await;
        Ok(Stopped { session_id: session.id.clone() })
    }

    /// Renews every session's lease, and ends those that may not go on.
    pub async fn tend_sessions(self: &Arc<Self>) {
        for session in self.sessions.all() {
            let _ = self.blocking(move |gateway| gateway.tend(&session)).await;
        }
    }

    /// Renews the lease, or ends the session and returns why. Failing to ask ends nothing: the lease runs out.
    pub(in crate::gateway) fn tend(&self, session: &Arc<Session>) -> Result<(), Refusal> {
        let crashed = || {
            Refusal::new(
                Code::NoSession,
                "The session's browser has exited. Call computer_session_start for a new one.",
            )
        };
        let kept = if session.browser().is_none_or(|browser| browser.is_alive()) {
            self.keep(session)
        } else {
            Err(crashed())
        };
        kept.map_err(|refusal| match refusal.code {
            Code::LogUnavailable | Code::StorageFailed | Code::DiskLow => refusal,
            _ => {
                self.end_session(session, &refusal.message);
                Refusal { message: format!("Your session has ended. {}", refusal.message), ..refusal }
            }
        })
    }

    pub(super) fn keep(&self, session: &Session) -> Result<(), Refusal> {
        let Gathered { call, agent, config } = self.call(&Caller::new(session.employee.clone(), ""))?;
        let (facts, deadline_ms) = (session.facts(), session.deadline.as_millisecond());
        // A paused session cannot be used, so it is not idle.
        let idle_ms = if facts.paused {
            deadline_ms
        } else {
            session.last_used_ms.load(Ordering::SeqCst) + agent.idle_minutes * 60_000
        };
        let context = facts! { "threat": call.threat.fact(), "now": call.now.as_millisecond(), "deadline": deadline_ms, "idleDeadline": idle_ms };
        self.authorize(Request::new(
            call.employee.entity(None),
            "keep",
            facts.entity(&session.employee),
            context,
        ))
        .map(drop)?;
        let Some(lease) = &session.lease else { return Ok(()) };
        let hold = HoldLease {
            call,
            workspace: self.store.workspace(&lease.workspace)?,
            limits: config.limits(),
            session: facts,
        };
        let gone = |refusal: Refusal| match refusal.code {
            Code::NotFound => {
                Refusal::new(Code::LeaseLost, "Its workspace was deleted, or is no longer yours.")
            }
            _ => refusal,
        };
        self.store.hold_lease(self.authorize(hold).map_err(gone)?)
    }

    /// Ends a session as maintenance. Its container is removed in the background.
    pub(in crate::gateway) fn end_session(&self, session: &Arc<Session>, why: &str) {
        let end = EndSession {
            by: Ender::Maintenance(self.maintenance()),
            employee: session.employee.clone(),
            session: session.facts(),
        };
        match self.authorize(end) {
            Ok(permit) => self.remove(session, permit, Some(why)),
            Err(refusal) => return tracing::error!(session = %session.id, "could not be ended: {refusal}"),
        }
        if let Some(runtime) = session.browser().and(tokio::runtime::Handle::try_current().ok()) {
            let session = session.clone();
            self.sessions.closing.spawn_on(async move { close(&session).await }, &runtime);
        }
    }

    pub(in crate::gateway) async fn end_all_sessions(self: &Arc<Self>, why: &'static str) {
        let live: Vec<_> = self.sessions.live.lock().values().cloned().collect();
        let end = |session: Arc<Session>| {
            self.blocking(move |gateway| {
                if session.has_started() {
                    gateway.end_session(&session, why)
                } else {
                    gateway.abandon(&session)
                }
                Ok(())
            })
        };
        join_all(live.into_iter().map(end)).await;
        self.sessions.closing.close();
        self.sessions.closing.wait().await;
    }

    /// Releases the lease before the session is forgotten, so that its employee can attach again at once.
    pub(super) fn remove(&self, session: &Arc<Session>, permit: Permit<EndSession>, why: Option<&str>) {
        if let Err(refusal) = self.store.end_session(permit) {
            tracing::warn!(session = %session.id, "its lease could not be released and will run out: {refusal}");
        }
        let mut live = self.sessions.live.lock();
        if !live.get(&session.employee).is_some_and(|live| Arc::ptr_eq(live, session)) {
            return;
        }
        live.remove(&session.employee);
        drop(live);
        if let Some(why) = why {
            self.sessions.endings.lock().insert(session.employee.clone(), why.to_owned());
            let workspace = session.lease.as_ref().map(|lease| &lease.workspace);
            let details = json!({ "session_id": session.id, "workspace_id": workspace, "reason": why });
            self.record("computer_session_ended", session.employee.as_str(), Severity::Info, details);
        }
    }
}

pub(super) async fn close(session: &Session) {
    if let Some(browser) = session.browser() {
        browser.close().await;
    }
}
