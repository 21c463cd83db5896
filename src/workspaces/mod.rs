//! Durable workspaces: their files and history, the leases that let a session change them, and operators' orders.
//!
//! Each use case gathers its facts under the workspace's lock, has its action (`actions/`) decided, and hands the
//! permit to the store (`host/`). `tools.rs` offers them to employees.

mod actions;
mod change;
mod drift;
mod flaw;
mod history;
mod host;
mod leases;
mod list;
mod name;
mod orders;
mod oversight;
mod paging;
mod path;
mod pattern;
mod read;
mod rehearsal;
mod search;
mod share;
mod status;
mod tools;
mod transfer;
mod upkeep;
mod workspace;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub use actions::{Attach, Attachable, Order, READ, WRITE};
#[cfg(feature = "internals")]
pub use actions::{read_request, write_request};
pub use change::Written;
pub use history::HistoryArguments;
#[cfg(feature = "internals")]
pub use host::Footprint;
pub use host::{
    CopiesEveryWorkspace, Export, Mount, MovedWorkspaces, NewContent, Probed, ProbedHome, SeesEveryWorkspace,
    Spooled, probe_workspaces,
};
pub use list::ListArguments;
#[cfg(feature = "internals")]
pub use list::WorkspaceListing;
pub use name::WorkspaceName;
pub use orders::WorkspaceRow;
pub use oversight::Version;
pub use path::WorkspacePath;
pub use rehearsal::WorkspaceCall;
pub use share::{ShareAccess, Sharee};
pub use status::WorkspaceStatus;
pub use tools::workspace_tools;
pub use transfer::{Arrival, too_large};
pub use workspace::{Lost, MAX_TEXT_BYTES, State, Workspace};
#[cfg(feature = "internals")]
pub use workspace::{Moment, Namesake};

use self::actions::{Chore, Tidy};
use self::host::{Locked, Store};
use crate::base::{EmployeeName, Faults, Refusal, WorkspaceId};
use crate::guard::{Call, Gate, Guard};
use crate::home::{Access, PATIENCE};
use crate::sessions::SessionFacts;

pub struct Workspaces {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    store: Arc<Store>,
    holders: OnceLock<Weak<dyn LeaseHolders>>,
    /// Each employee's turns to search.
    searches: Mutex<HashMap<EmployeeName, Arc<Semaphore>>>,
}

/// The sessions that hold leases. They depend on workspaces, so this is all that workspaces know of them.
pub trait LeaseHolders: Send + Sync {
    /// The caller's session. If it has none, `call` learns why the last one ended.
    fn session_of(&self, call: &mut Call) -> SessionFacts;

    /// The employee's change was allowed, which keeps its session from idling, or refused, which may end it.
    fn after_change(&self, employee: &EmployeeName, allowed: bool);

    /// Ends the sessions that have just lost their lease on this workspace.
    fn tend_holders_of(&self, workspace: &WorkspaceId);
}

impl Workspaces {
    /// Creates nothing in the home.
    pub fn open(guard: Arc<Guard>, gate: Arc<Gate>, faults: Faults) -> Result<Self, Refusal> {
        let store = Arc::new(Store::open(&guard, faults)?);
        let followed = Arc::clone(&store);
        gate.follow_workspaces(Box::new(move |id| Some(followed.workspace_or_folder(id).ok()?.binding())));
        Ok(Self { guard, gate, store, holders: OnceLock::new(), searches: Mutex::default() })
    }

    pub fn lease_to(&self, holders: Weak<dyn LeaseHolders>) {
        self.holders.get_or_init(|| holders);
    }

    fn holders(&self) -> Option<Arc<dyn LeaseHolders>> {
        self.holders.get()?.upgrade()
    }

    /// A workspace's facts under its lock. A change that was cut off is settled first, so nobody sees half of one.
    fn lock(&self, id: &WorkspaceId, access: Access) -> Result<Locked, Refusal> {
        self.lock_within(id, access, PATIENCE)
    }

    fn lock_within(&self, id: &WorkspaceId, access: Access, patience: Duration) -> Result<Locked, Refusal> {
        loop {
            let locked = self.store.lock(id, access, patience)?;
            if !locked.needs_settling() {
                return Ok(locked);
            }
            drop(locked);
            self.tidy(id, Chore::Settle, true)?;
        }
    }

    /// Does a chore if it is still due once the workspace is locked.
    fn tidy(&self, id: &WorkspaceId, chore: Chore, for_call: bool) -> Result<(), Refusal> {
        let locked = self.store.lock(id, Access::Exclusive, PATIENCE)?;
        if !chore.is_due(locked.workspace()) {
            return Ok(());
        }
        self.store.tidy(self.guard.authorize(Tidy {
            by: self.guard.maintenance_of_stores(),
            locked,
            chore,
            for_call,
        })?)
    }
}
