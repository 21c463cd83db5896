//! What computer sessions and shell sessions have in common: their facts, and one way for an operator to list,
//! pause and stop them, and to restrain their employee.

mod actions;
mod changed;
mod facts;
mod host;
mod restraints;
mod suspension;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

pub use actions::{EndSession, Ender, ListSessions, PauseSession, Restrains};
pub use changed::{ChangedPaths, FilesChanged};
pub use facts::{
    LEASE_SECONDS, Lease, OwnSession, RENEW_SECONDS, START_BUDGET_SECONDS, SessionAttributes, SessionFacts,
};
pub use host::{Imposed, imposed};
pub use restraints::{lift, restrain};

use crate::base::{Code, EmployeeName, Refusal, blocking};
use crate::guard::{Gate, Guard, Operator, Permit};
use crate::home::Restraint;

/// A feature that runs sessions.
pub trait SessionKind: Send + Sync {
    /// `computer` or `shell`.
    fn name(&self) -> &'static str;

    /// How many there are. It says nothing of any one of them, so it takes no permit.
    fn count(&self) -> Result<usize, Refusal>;

    fn list(&self, permit: &Permit<ListSessions>) -> Result<Vec<SessionRow>, Refusal>;

    /// The facts of the running session with this id, if it is of this kind.
    fn find(&self, id: &str) -> Result<Option<(EmployeeName, SessionFacts)>, Refusal>;

    /// The session's employee has just been paused or resumed.
    fn note_pause(&self, permit: &Permit<PauseSession>) -> Result<(), Refusal>;

    /// Ends those sessions of these employees, on this gateway, that Cedar does not let go on.
    fn tend_where(&self, is_due: &dyn Fn(&EmployeeName) -> bool);

    /// The session is over when this returns. The future waits until what it ran is gone.
    fn end(&self, permit: Permit<EndSession>) -> Result<BoxFuture<'static, ()>, Refusal>;
}

/// A session as an operator sees it.
#[derive(Debug, Serialize)]
pub struct SessionRow {
    pub kind: &'static str,
    pub session_id: String,
    pub employee: EmployeeName,
    pub paused: bool,
    pub started_at: Timestamp,
    /// An object with what only this kind of session has.
    #[serde(flatten)]
    pub particulars: Value,
}

pub struct Sessions {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    kinds: Vec<Arc<dyn SessionKind>>,
}

impl Sessions {
    pub fn new(guard: Arc<Guard>, gate: Arc<Gate>, kinds: Vec<Arc<dyn SessionKind>>) -> Arc<Self> {
        let sessions = Arc::new(Self { guard, gate, kinds });
        let this = Arc::downgrade(&sessions);
        sessions.gate.follow_yeses(Box::new(move |admin, matter| {
            this.upgrade().inspect(|sessions| sessions.after_yes(admin, matter));
        }));
        sessions
    }

    /// Kind by kind, and the oldest first.
    pub fn list(&self, operator: &Operator) -> Result<Vec<SessionRow>, Refusal> {
        let (permit, mut all) = (self.guard.authorize(ListSessions(operator))?, Vec::new());
        for kind in &self.kinds {
            let mut rows = kind.list(&permit)?;
            rows.sort_by_key(|row| row.started_at);
            all.extend(rows);
        }
        let sight = self.guard.sight(operator);
        all.retain(|row| sight.covered(row.employee.as_str(), row.started_at));
        Ok(all)
    }

    /// How many there are of each kind that can tell.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.kinds.iter().filter_map(|kind| Some((kind.name(), kind.count().ok()?)))
    }

    /// Pauses a session's employee, and so all its sessions, or with `paused` false resumes it.
    pub fn pause(&self, operator: &Operator, id: &str, paused: bool) -> Result<(), Refusal> {
        let (kind, employee, session) = self.find(id)?;
        let permit = Arc::new(self.guard.authorize(PauseSession {
            by: operator.clone(),
            employee,
            session,
            paused,
        })?);
        if paused {
            restrain(&self.guard, &permit, Restraint::Pause)?;
        } else {
            lift(&self.guard, &*permit, &[Restraint::Pause])?;
        }
        kind.note_pause(&permit)
    }

    pub async fn stop(self: &Arc<Self>, operator: &Operator, id: &str) -> Result<(), Refusal> {
        let (sessions, by, id) = (Arc::clone(self), Ender::Operator(operator.clone()), id.to_owned());
        let end = move || {
            let (kind, employee, session) = sessions.find(&id)?;
            kind.end(sessions.guard.authorize(EndSession { by, employee, session })?)
        };
        blocking(end).await?.await;
        Ok(())
    }

    fn find(&self, id: &str) -> Result<(&dyn SessionKind, EmployeeName, SessionFacts), Refusal> {
        for kind in &self.kinds {
            if let Some((employee, session)) = kind.find(id)? {
                return Ok((&**kind, employee, session));
            }
        }
        Err(no_such_session())
    }
}

pub fn no_such_session() -> Refusal {
    Refusal::new(
        Code::NotFound,
        "This gateway has no such session; it may have ended. List the sessions to see which there are.",
    )
}
