//! What an operator sees of computer sessions, and does to them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::Computers;
use super::actions::Watch;
use super::browser::Picture;
use super::session::Session;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{EmployeeName, Refusal, SessionId, WorkspaceId, blocking, side_by_side};
use crate::guard::{Operator, Permit};
use crate::sessions::{
    EndSession, PauseSession, SessionFacts, SessionKind, SessionListing, SessionRow, no_such_session,
};

/// The page with the pictures carries the brakes, so it does not wait long for a log that another process holds.
const PICTURE_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Serialize)]
struct ComputerParticulars<'a> {
    workspace_id: Option<&'a WorkspaceId>,
    has_browser: bool,
    deadline: Timestamp,
}

#[derive(Serialize)]
struct SessionPaused<'a> {
    session_id: &'a SessionId,
    operator: &'a str,
    #[serde(skip)]
    paused: bool,
}

impl SecurityEvent for SessionPaused<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        (if self.paused { "computer_session_paused" } else { "computer_session_resumed" }, Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl SessionKind for Computers {
    fn name(&self) -> &'static str {
        "computer"
    }

    fn count(&self) -> Result<usize, Refusal> {
        Ok(self.all().len())
    }

    fn list(&self, _: &SessionListing) -> Result<Vec<SessionRow>, Refusal> {
        let row = |session: Arc<Session>| SessionRow {
            kind: self.name(),
            session_id: session.id.to_string(),
            employee: session.employee.clone(),
            paused: session.facts().paused,
            started_at: session.started_at,
            particulars: json!(ComputerParticulars {
                workspace_id: session.lease.get().map(|lease| &lease.workspace),
                has_browser: session.browser().is_some(),
                deadline: session.deadline,
            }),
        };
        Ok(self.all().into_iter().map(row).collect())
    }

    fn find(&self, id: &str) -> Result<Option<(EmployeeName, SessionFacts)>, Refusal> {
        Ok(self.by_id(id).map(|session| (session.employee.clone(), session.facts())))
    }

    fn note_pause(&self, permit: &Permit<PauseSession>) -> Result<(), Refusal> {
        let PauseSession { by, session, paused, .. } = permit.action();
        // It may have ended meanwhile, and the pause holds all the same.
        let Some(session) = self.by_id(&session.id) else { return Ok(()) };
        session.touch(self.guard.now());
        self.guard.record(
            session.employee.as_str(),
            &SessionPaused { session_id: &session.id, operator: &by.name, paused: *paused },
        );
        Ok(())
    }

    fn tend_where(&self, is_due: &dyn Fn(&EmployeeName) -> bool) {
        let mut due = self.all();
        due.retain(|session| is_due(&session.employee));
        // The refusal is the session's end, which is the point.
        side_by_side(&due, |session| drop(self.tend(session)));
    }

    fn end(&self, permit: Permit<EndSession>) -> Result<BoxFuture<'static, ()>, Refusal> {
        let session = self.by_id(&permit.action().session.id).ok_or_else(no_such_session)?;
        let why = permit.action().operator().map(|name| format!("The operator {name} stopped it."));
        self.remove(&session, permit, why.as_deref());
        Ok(session.close().boxed())
    }
}

impl Computers {
    /// What the session's browser last showed.
    pub async fn latest_screenshot(
        &self,
        operator: &Operator,
        id: &SessionId,
    ) -> Result<Option<Picture>, Refusal> {
        let session = self.by_id(id.as_str()).ok_or_else(no_such_session)?;
        let teams = self.guard.settings.teams_of(session.employee.as_str());
        let watch = Watch {
            by: operator.clone(),
            teams,
            employee: session.employee.clone(),
            session: session.facts(),
        };
        let guard = Arc::clone(&self.guard);
        let decided = tokio::time::timeout(PICTURE_PATIENCE, blocking(move || guard.authorize(watch))).await;
        let Ok(permit) = decided else { return Ok(None) };
        let permit = permit?;
        let Some(browser) = session.browser() else { return Ok(None) };
        Ok(browser.latest(permit, &*self.guard.clock).await)
    }
}
