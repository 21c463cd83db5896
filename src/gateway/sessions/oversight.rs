//! What an operator does with computer sessions: list, pause, resume and stop.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::Session;
use super::ending::close;
use crate::audit::Severity;
use crate::domain::{Action, Code, EmployeeName, Entity, Operator, Refusal, Request, SessionId, WorkspaceId};
use crate::facts;
use crate::gateway::Gateway;
use crate::host::store::{EndSession, Ender};

#[derive(Debug, Serialize)]
pub struct SessionSummary {
    pub session_id: SessionId,
    pub employee: EmployeeName,
    pub workspace_id: Option<WorkspaceId>,
    pub paused: bool,
    pub has_browser: bool,
    pub started_at: Timestamp,
    pub deadline: Timestamp,
}

struct SetPaused<'a> {
    by: &'a Operator,
    session: &'a Session,
    paused: bool,
}

impl Action for SetPaused<'_> {
    fn requests(&self) -> Vec<Request> {
        let (action, session) = (if self.paused { "pause" } else { "resume" }, self.session);
        vec![Request::new(self.by.entity(), action, session.facts().entity(&session.employee), facts! {})]
    }

    fn is_brake(&self) -> bool {
        self.paused
    }
}

impl Gateway {
    /// Oldest first.
    pub fn computer_sessions(&self, operator: &Operator) -> Result<Vec<SessionSummary>, Refusal> {
        self.authorize(Request::new(operator.entity(), "list_sessions", Entity::gateway(), facts! {}))
            .map(drop)?;
        let summary = |session: Arc<Session>| SessionSummary {
            session_id: session.id.clone(),
            employee: session.employee.clone(),
            workspace_id: session.lease.as_ref().map(|lease| lease.workspace.clone()),
            paused: session.facts().paused,
            has_browser: session.browser().is_some(),
            started_at: session.started_at,
            deadline: session.deadline,
        };
        let mut sessions: Vec<_> = self.sessions.all().into_iter().map(summary).collect();
        sessions.sort_by_key(|session| session.started_at);
        Ok(sessions)
    }

    pub fn pause_computer_session(
        &self,
        operator: &Operator,
        id: &SessionId,
        paused: bool,
    ) -> Result<(), Refusal> {
        let session = self.session_by_id(id)?;
        self.authorize(SetPaused { by: operator, session: &session, paused }).map(drop)?;
        session.touch(self.now());
        session.paused.store(paused, Ordering::SeqCst);
        let details = json!({ "session_id": id, "operator": operator.name });
        let event = if paused { "computer_session_paused" } else { "computer_session_resumed" };
        self.record(event, session.employee.as_str(), Severity::Info, details);
        Ok(())
    }

    pub async fn end_computer_session(
        self: &Arc<Self>,
        operator: &Operator,
        id: &SessionId,
    ) -> Result<(), Refusal> {
        let session = self.session_by_id(id)?;
        let why = format!("The operator {} stopped it.", operator.name);
        let end = EndSession {
            by: Ender::Operator(operator.clone()),
            employee: session.employee.clone(),
            session: session.facts(),
        };
        let ended = session.clone();
        self.blocking(move |gateway| {
            gateway.authorize(end).map(|permit| gateway.remove(&ended, permit, Some(&why)))
        })
        .await?;
        close(&session).await;
        Ok(())
    }

    pub(in crate::gateway) fn session_by_id(&self, id: &SessionId) -> Result<Arc<Session>, Refusal> {
        let missing = || Refusal::new(Code::NotFound, "This gateway has no such session; it may have ended.");
        self.sessions.all().into_iter().find(|session| session.id == *id).ok_or_else(missing)
    }
}
