//! Computer sessions: one for each employee on this gateway. They live in memory and end with the process.

mod ending;
mod oversight;
mod starting;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

pub use ending::Stopped;
use jiff::Timestamp;
pub use oversight::SessionSummary;
use parking_lot::Mutex;
pub use starting::{SessionStarted, StartArguments};
use tokio_util::task::TaskTracker;

use super::Gateway;
use super::browser::Browser;
use super::pipeline::Gathered;
use crate::domain::{Caller, Code, EmployeeName, Lease, Refusal, SessionFacts, SessionId};

pub struct Session {
    pub id: SessionId,
    pub employee: EmployeeName,
    pub lease: Option<Lease>,
    pub started_at: Timestamp,
    pub deadline: Timestamp,
    /// Set when the start has finished; the inner `None` is a session without a container.
    started: OnceLock<Option<Browser>>,
    paused: AtomicBool,
    last_used_ms: AtomicI64,
}

impl Session {
    pub fn browser(&self) -> Option<&Browser> {
        self.started.get()?.as_ref()
    }

    pub fn facts(&self) -> SessionFacts {
        let paused = self.paused.load(Ordering::SeqCst);
        SessionFacts { id: self.id.to_string(), running: true, paused, lease: self.lease.clone() }
    }

    /// Keeps the session from counting as idle.
    pub fn touch(&self, now: Timestamp) {
        self.last_used_ms.store(now.as_millisecond(), Ordering::SeqCst);
    }

    fn has_started(&self) -> bool {
        self.started.get().is_some()
    }
}

#[derive(Default)]
pub struct Sessions {
    /// Includes those that are still starting.
    live: Mutex<HashMap<EmployeeName, Arc<Session>>>,
    /// Held from counting the sessions until the new one is among them.
    admission: Mutex<()>,
    /// Why each employee's last session ended, unless the employee stopped it.
    endings: Mutex<HashMap<EmployeeName, String>>,
    closing: TaskTracker,
}

impl Sessions {
    /// The employee's session, once it has started.
    pub fn of(&self, employee: &EmployeeName) -> Option<Arc<Session>> {
        self.live.lock().get(employee).filter(|session| session.has_started()).cloned()
    }

    /// Every session that has started.
    pub fn all(&self) -> Vec<Arc<Session>> {
        self.live.lock().values().filter(|session| session.has_started()).cloned().collect()
    }

    /// Whether this gateway runs the session or is starting it.
    pub fn has(&self, id: &str) -> bool {
        self.live.lock().values().any(|session| session.id.as_str() == id)
    }
}

impl Gateway {
    /// The facts of a call that needs a session. If it has none, a refusal will say why the last one ended.
    pub(super) fn call_in_session(
        &self,
        caller: &Caller,
    ) -> Result<(Gathered, Option<Arc<Session>>), Refusal> {
        let mut gathered = self.call(caller)?;
        let session = self.sessions.of(&caller.employee);
        if let Some(why) = self.sessions.endings.lock().get(&caller.employee).filter(|_| session.is_none()) {
            gathered.call.problems.push((Code::NoSession, format!("Your last session was ended: {why}")));
        }
        Ok((gathered, session))
    }
}
