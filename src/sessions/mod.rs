//! What computer sessions and shell sessions have in common: their facts, and one way for an operator to list,
//! pause and stop them, and to restrain their employee.

mod actions;
mod changed;
mod elsewhere;
mod facts;
mod host;
mod restraints;
mod suspension;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

pub use actions::{EndSession, Ender, PauseSession, Restrains};
pub use changed::{ChangedPaths, FilesChanged};
pub use elsewhere::stop_own_elsewhere;
pub use facts::{
    LEASE_SECONDS, Lease, OwnSession, RENEW_SECONDS, START_BUDGET_SECONDS, SessionAttributes, SessionFacts,
};
pub use host::{Imposed, imposed};
pub use restraints::{lift, restrain};

use self::actions::ListSessions;
use self::host::roll::{Among, Roll};
use crate::base::{Code, EmployeeName, Refusal, blocking};
use crate::guard::{Gate, Guard, Operator, Permit};
use crate::home::Restraint;
use futures_util::FutureExt;
use parking_lot::Mutex;

/// A feature that runs sessions.
pub trait SessionKind: Send + Sync {
    /// `computer` or `shell`.
    fn name(&self) -> &'static str;

    /// How many there are. It says nothing of any one of them, so it takes no permit.
    fn count(&self) -> Result<usize, Refusal>;

    fn list(&self, listing: &SessionListing) -> Result<Vec<SessionRow>, Refusal>;

    /// The facts of the running session with this id, if it is of this kind.
    fn find(&self, id: &str) -> Result<Option<(EmployeeName, SessionFacts)>, Refusal>;

    /// The session's employee has just been paused or resumed.
    fn note_pause(&self, permit: &Permit<PauseSession>) -> Result<(), Refusal>;

    /// Ends those sessions of these employees, on this gateway, that Cedar does not let go on.
    fn tend_where(&self, is_due: &dyn Fn(&EmployeeName) -> bool);

    /// The session is over when this returns. The future waits until what it ran is gone.
    fn end(&self, permit: Permit<EndSession>) -> Result<BoxFuture<'static, ()>, Refusal>;
}

/// The key to a kind's list. It is made from an operator's permit, or to keep a fleet's table of sessions, which only
/// such a permit shows.
pub struct SessionListing(());

impl SessionListing {
    fn by(_: Permit<ListSessions>) -> Self {
        Self(())
    }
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
    /// What the fleet has been told, if that is certain.
    published: Mutex<Option<Roll>>,
}

impl Sessions {
    pub fn new(guard: Arc<Guard>, gate: Arc<Gate>, kinds: Vec<Arc<dyn SessionKind>>) -> Arc<Self> {
        let sessions = Arc::new(Self { guard, gate, kinds, published: Mutex::default() });
        let this = Arc::downgrade(&sessions);
        sessions.gate.follow_yeses(Box::new(move |admin, matter| {
            this.upgrade().inspect(|sessions| sessions.after_yes(admin, matter));
        }));
        sessions
    }

    /// Kind by kind, and the oldest first.
    pub fn list(&self, operator: &Operator) -> Result<Vec<SessionRow>, Refusal> {
        let (listing, mut all) =
            (SessionListing::by(self.guard.authorize(ListSessions(operator))?), Vec::new());
        let mut elsewhere = self.elsewhere(Among::All)?;
        for kind in &self.kinds {
            let mut rows = kind.list(&listing)?;
            // The gateways of one home share its shell sessions.
            elsewhere.retain(|other| rows.iter().all(|own| own.session_id != other.session_id));
            rows.extend(elsewhere.extract_if(.., |row| row.kind == kind.name()));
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
        let (kind, (employee, session)) = match self.find(id)? {
            Some((kind, found)) => (Some(kind), found),
            None => (None, self.find_elsewhere(id)?),
        };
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
        kind.is_none().then(|| self.note_pause_elsewhere(&permit));
        kind.map_or(Ok(()), |kind| kind.note_pause(&permit))
    }

    pub async fn stop(self: &Arc<Self>, operator: &Operator, id: &str) -> Result<(), Refusal> {
        let (sessions, operator, id) = (Arc::clone(self), operator.clone(), id.to_owned());
        let end = move || match sessions.find(&id)? {
            Some(_) => sessions.end_here(Ender::Operator(operator), &id),
            None => sessions.stop_elsewhere(operator, &id).map(|()| async {}.boxed()),
        };
        blocking(end).await?.await;
        Ok(())
    }

    fn end_here(&self, by: Ender, id: &str) -> Result<BoxFuture<'static, ()>, Refusal> {
        let (kind, (employee, session)) = self.find(id)?.ok_or_else(no_such_session)?;
        kind.end(self.guard.authorize(EndSession { by, employee, session })?)
    }

    /// On this gateway.
    fn find(&self, id: &str) -> Result<Option<(&dyn SessionKind, Found)>, Refusal> {
        for kind in &self.kinds {
            if let Some(found) = kind.find(id)? {
                return Ok(Some((&**kind, found)));
            }
        }
        Ok(None)
    }
}

type Found = (EmployeeName, SessionFacts);

pub fn no_such_session() -> Refusal {
    Refusal::new(
        Code::NotFound,
        "This gateway has no such session; it may have ended. List the sessions to see which there are.",
    )
}
