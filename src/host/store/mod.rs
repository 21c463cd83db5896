//! Workspaces: the registry and the folders together. This file finds the facts about one and takes its lock;
//! each neighbour holds an action and the function that carries it out.

mod administer;
mod commit;
mod create;
mod history;
mod leases;
mod listing;
mod plan;
mod reading;
mod search;
mod tidy;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use commit::{Author, ChangeFiles, Changed};
pub use history::{ChangeEntry, HistoryPage, HistoryQuery, Purge, ReadHistory};
use jiff::Timestamp;
pub use leases::{EndSession, Ender, HoldLease, Launch, Mount, Screen, StartSession, Started, Target};
pub use listing::{FileEntry, ListFiles, Listing, Page};
pub use plan::Change;
pub use reading::{Archive, ReadFile, Reader};
pub use search::{Hit, SearchFiles};
pub use tidy::{Chore, Tidy};

use super::database;
use super::files::{self, Files};
use super::lock::{Access, FileLock, PATIENCE};
use super::registry::{Registry, workspaces};
use crate::config::{GatewayRecord, Home, Settings};
use crate::domain::{Clock, Code, EmployeeName, Faults, InstanceId, Refusal, State, Workspace, WorkspaceId};

pub struct Store {
    settings: Arc<Settings>,
    clock: Arc<dyn Clock>,
    faults: Faults,
    registry: Registry,
    /// This process, once it is a gateway and can hold leases.
    instance: OnceLock<InstanceId>,
}

/// A workspace's facts, with the lock that keeps them true.
pub struct Locked {
    workspace: Workspace,
    /// A folder that cannot be opened or locked is reported only after the decision, so not to a stranger.
    lock: Result<FileLock, Refusal>,
}

impl Locked {
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Whether a change was cut off. Under the lock, an open intent can mean nothing else.
    pub fn needs_settling(&self) -> bool {
        self.workspace.unsettled && self.lock.is_ok()
    }
}

/// `doing` completes "Could not …".
fn io_failure(doing: &'static str) -> impl Fn(io::Error) -> Refusal {
    move |error| match error.kind() {
        ErrorKind::TimedOut => Refusal::new(Code::Busy, format!("Could not {doing}: {error}. Try again.")),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Refusal { code: Code::DiskLow, ..Refusal::storage(doing, error) }
        }
        _ => Refusal::storage(doing, error),
    }
}

impl Store {
    pub fn new(settings: Arc<Settings>, clock: Arc<dyn Clock>, faults: Faults) -> Self {
        let registry = Registry::new(settings.home().clone(), faults.clone(), database::open);
        Self { settings, clock, faults, registry, instance: OnceLock::new() }
    }

    /// A store for facts alone, which leaves every file as it is.
    pub fn read_only(settings: Arc<Settings>, clock: Arc<dyn Clock>) -> Self {
        let registry = Registry::new(settings.home().clone(), Faults::default(), database::open_read_only);
        Self { registry, ..Self::new(settings, clock, Faults::default()) }
    }

    pub fn serve_as(&self, instance: InstanceId) {
        self.instance.get_or_init(|| instance);
    }

    /// The facts about one workspace; [`Workspace::absent`] if there is none with this id.
    pub fn workspace(&self, id: &WorkspaceId) -> Result<Workspace, Refusal> {
        let row = self.registry.read(|db| workspaces::one(db, id))?;
        Ok(self.observe(row).pop().unwrap_or_else(|| Workspace::absent(id.clone())))
    }

    /// The facts about every workspace, or those that carry `owner`'s name, oldest first.
    pub fn workspaces(&self, owner: Option<&str>) -> Result<Vec<Workspace>, Refusal> {
        Ok(self.observe(self.registry.read(|db| workspaces::all(db, owner))?))
    }

    pub fn lock(&self, id: &WorkspaceId, access: Access) -> Result<Locked, Refusal> {
        let lock = self.lock_folder(id, access, PATIENCE);
        Ok(Locked { workspace: self.workspace(id)?, lock })
    }

    /// Why a workspace's `data/` cannot be listed, if it cannot.
    pub fn data_problem(&self, id: &WorkspaceId) -> Option<io::Error> {
        files::open_workspace_dir(self.home(), id)
            .and_then(|folder| Files::open(&folder, &self.faults).map(drop))
            .err()
    }

    /// What SQLite's own check of the registry finds wrong, if anything.
    pub fn check_registry(&self) -> Result<(), Refusal> {
        let found: Option<String> =
            self.registry.read(|db| db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        found
            .filter(|found| found != "ok")
            .map_or(Ok(()), |found| Err(Refusal::storage("trust computer_workspaces.db", found)))
    }

    fn home(&self) -> &Home {
        self.settings.home()
    }

    fn now_ms(&self) -> i64 {
        self.clock.now().as_millisecond()
    }

    fn lock_folder(&self, id: &WorkspaceId, access: Access, patience: Duration) -> Result<FileLock, Refusal> {
        files::open_workspace_dir(self.home(), id)
            .and_then(|folder| FileLock::acquire(folder, access, patience))
            .map_err(io_failure("open the workspace's folder"))
    }

    /// Waits for a change that is under way. A frozen process must not keep anything from stopping, so the
    /// caller goes on without the lock after a while; the epoch then refuses that change.
    fn await_quiet(&self, id: &WorkspaceId) -> Option<FileLock> {
        self.lock_folder(id, Access::Exclusive, Duration::from_secs(5)).ok()
    }

    fn files<'a>(&'a self, locked: &'a Locked) -> Result<Files<'a>, Refusal> {
        let folder = locked.lock.as_ref().map_err(Refusal::clone)?.file();
        Files::open(folder, &self.faults).map_err(io_failure("open the workspace's data folder"))
    }

    /// Fills in what the moment decides: whether the lease lives, the expiry, and whether the owner is still there.
    fn observe(&self, rows: impl IntoIterator<Item = Workspace>) -> Vec<Workspace> {
        const DAY_MS: i64 = 86_400_000;
        let (now_ms, retention_days) = (self.now_ms(), self.settings.config().limits().retention_days);
        let mut owners = HashMap::new();
        let observe = |mut workspace: Workspace| {
            let is_alive = |holder| {
                Some(holder) == self.instance.get() || !GatewayRecord::is_provably_dead(self.home(), holder)
            };
            workspace.leased =
                workspace.lease_until_ms > now_ms && workspace.lease_holder.as_ref().is_some_and(is_alive);
            let expires_ms =
                (retention_days > 0).then_some(workspace.last_attached_ms + retention_days * DAY_MS);
            workspace.expires_at = expires_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
            let owner = owners.entry(workspace.owner.clone()).or_insert_with(|| {
                let name: EmployeeName = workspace.owner.parse().ok()?;
                self.settings.agent(&name).map(drop)?;
                self.settings.credentials(&name).ok().zip(self.settings.removed_at_ms(&name).ok())
            });
            let owned = owner.as_ref().is_some_and(|(credentials, removed_at_ms)| {
                credentials.get(&workspace.id) == Some(&workspace.credential)
                    && *removed_at_ms <= workspace.owned_since_ms
            });
            workspace.state = match workspace.stored_state {
                State::Ready | State::Expired | State::Revoked if !owned => State::Ownerless,
                State::Ready if !workspace.leased && expires_ms.is_some_and(|ms| now_ms >= ms) => {
                    State::Expired
                }
                stored => stored,
            };
            workspace
        };
        rows.into_iter().map(observe).collect()
    }
}
