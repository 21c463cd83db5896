//! Computer sessions: one for each employee on this gateway, with a browser in a container and a workspace's lease.
//!
//! A session starts (`starting.rs`), goes on for as long as Cedar allows (`ending.rs`), and meanwhile its employee
//! drives the browser (`browsing.rs`). `host/` speaks to Docker and to Chromium.

mod actions;
mod authority;
mod browser;
mod browsing;
mod containers;
mod ending;
mod host;
mod key;
mod labels;
mod oversight;
mod session;
mod starting;
mod step;
mod tools;
mod transfers;
mod visits;
mod windows;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

pub use authority::Authority;
#[cfg(feature = "internals")]
pub use browser::Picture;
#[cfg(feature = "internals")]
pub use browsing::BrowserReport;
pub use host::{DockerStatus, probe_docker, try_container};
#[cfg(feature = "internals")]
pub use key::Key;
pub use starting::Wanted;
#[cfg(feature = "internals")]
pub use starting::{SessionStarted, StartArguments};
#[cfg(feature = "internals")]
pub use step::{Ref, Step, parse_url};
pub use tools::{browser_tools, session_tools};

use self::session::Session;
use crate::base::{Code, EmployeeName};
use crate::guard::{Call, Guard};
use crate::network::Network;
use crate::workspaces::Workspaces;

pub struct Computers {
    guard: Arc<Guard>,
    workspaces: Arc<Workspaces>,
    network: Arc<Network>,
    /// Includes those that are still starting.
    live: Mutex<HashMap<EmployeeName, Arc<Session>>>,
    /// Held from counting the sessions until the new one is among them.
    admission: Mutex<()>,
    /// Why each employee's last session ended, unless its only client stopped it.
    endings: Mutex<HashMap<EmployeeName, String>>,
    closing: TaskTracker,
    has_swept: AtomicBool,
}

impl Computers {
    pub fn new(guard: Arc<Guard>, workspaces: Arc<Workspaces>, network: Arc<Network>) -> Arc<Self> {
        let (live, admission, endings, closing, has_swept) = Default::default();
        let computers =
            Arc::new(Self { guard, workspaces, network, live, admission, endings, closing, has_swept });
        computers.workspaces.lease_to(Arc::<Self>::downgrade(&computers));
        computers
    }

    /// The employee's session, once it has started.
    fn of(&self, employee: &EmployeeName) -> Option<Arc<Session>> {
        self.live.lock().get(employee).filter(|session| session.has_started()).cloned()
    }

    pub fn session_id_of(&self, employee: &EmployeeName) -> Option<String> {
        self.of(employee).map(|session| session.id.to_string())
    }

    /// Every session that has started.
    fn all(&self) -> Vec<Arc<Session>> {
        self.live.lock().values().filter(|session| session.has_started()).cloned().collect()
    }

    /// Whether this gateway runs the session or is starting it.
    fn has(&self, id: &str) -> bool {
        self.live.lock().values().any(|session| session.id.as_str() == id)
    }

    fn by_id(&self, id: &str) -> Option<Arc<Session>> {
        self.all().into_iter().find(|session| session.id.as_str() == id)
    }

    /// The session of a call that needs one. If it has none, a refusal will say why the last one ended.
    fn of_call(&self, call: &mut Call) -> Option<Arc<Session>> {
        let session = self.of(&call.employee.name);
        if let Some(why) = self.endings.lock().get(&call.employee.name).filter(|_| session.is_none()) {
            call.problems.push((Code::NoSession, format!("Your last session was ended: {why}")));
        }
        session
    }
}
