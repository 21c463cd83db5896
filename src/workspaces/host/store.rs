//! Finds the facts about a workspace, and takes its lock.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::copies::Mounted;
use super::files::{self, Files};
use super::registry::{Commit, MIGRATIONS, Registry, RegistryFile, history, ledger, workspaces};
use super::unchanged::Unchanged;
use crate::base::{Clock, Code, EmployeeName, Faults, InstanceId, Refusal, WorkspaceId, refusal};
use crate::guard::Guard;
use crate::home::fleet::Fleet;
use crate::home::{Access, FileLock, Home, PATIENCE, Presence, Settings, database};
use crate::sql::{Lane, Sql, SqlResult, Transaction};
use crate::workspaces::workspace::{MAX_FILE_BYTES, Moment, Namesake, State, Workspace, chosen};

pub struct Store {
    pub(super) settings: Arc<Settings>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) presence: Arc<Presence>,
    pub(super) faults: Faults,
    pub(super) registry: Registry,
    pub(super) mounted: Mounted,
    pub(super) unchanged: Unchanged,
}

/// A workspace's facts, with the lock that keeps them true.
pub struct Locked {
    pub(super) workspace: Workspace,
    /// A folder that cannot be opened or locked is reported only after the decision, so not to a stranger.
    pub(super) lock: Result<Hold, Refusal>,
}

pub(super) enum Hold {
    Folder(FileLock),
    /// In a fleet: a transaction that has locked the row, or for a look one that sees a single moment.
    Row(Transaction),
}

impl Locked {
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Whether a change was cut off. Under the lock, an open intent can mean nothing else.
    pub fn needs_settling(&self) -> bool {
        self.workspace.unsettled && self.lock.is_ok()
    }

    pub(super) fn folder(&self) -> Result<&File, Refusal> {
        match self.lock.as_ref().map_err(Refusal::clone)? {
            Hold::Folder(lock) => Ok(lock.file()),
            Hold::Row(_) => Err(Refusal::new(Code::Internal, "A fleet's workspace has no folder.")),
        }
    }

    /// An operator may ask about any id, so an allowed request can still name nothing.
    pub(super) fn require_existing(&self) -> Result<(), Refusal> {
        self.workspace.exists().then_some(()).ok_or_else(Refusal::not_found)
    }

    /// History that the registry has lost a part of can be neither added to nor cut.
    pub(super) fn require_registered(&self) -> Result<(), Refusal> {
        self.require_existing()?;
        self.workspace.lost.map_or(Ok(()), |_| Err(refusal!(WrongState, "workspace-lost")))
    }
}

/// `doing` completes "Could not …".
pub(super) fn io_failure(doing: &'static str) -> impl Fn(io::Error) -> Refusal {
    move |error| match error.kind() {
        _ if let Some(refusal) = error.get_ref().and_then(|inner| inner.downcast_ref::<Refusal>()) => {
            refusal.clone()
        }
        ErrorKind::TimedOut => Refusal::new(Code::Busy, format!("Could not {doing}: {error}. Try again.")),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Refusal { code: Code::DiskLow, ..Refusal::storage(doing, error) }
        }
        _ => Refusal::storage(doing, error),
    }
}

impl Store {
    /// Creates nothing in the home.
    pub fn open(guard: &Guard, faults: Faults) -> Result<Self, Refusal> {
        database::refuse_newer(&guard.home().registry_file(), MIGRATIONS)?;
        let registry = Registry::of(guard.home(), faults.clone(), database::open);
        let (settings, clock, presence) =
            (guard.settings.clone(), guard.clock.clone(), guard.presence.clone());
        Ok(Self {
            settings,
            clock,
            presence,
            faults,
            registry,
            mounted: Mounted::default(),
            unchanged: Unchanged::default(),
        })
    }

    /// The facts about one workspace; [`Workspace::absent`] if there is none with this id.
    pub fn workspace(&self, id: &WorkspaceId) -> Result<Workspace, Refusal> {
        let held = self.settings.brakes.held();
        let row = self.registry.read(|db| workspaces::one(db, id))?.map(|row| row.under(&held));
        Ok(self.observe(row)?.pop().unwrap_or_else(|| self.unregistered(id)))
    }

    /// The facts about every workspace, or those that carry `owner`'s name, oldest first.
    pub(super) fn workspaces(&self, owner: Option<&str>) -> Result<Vec<Workspace>, Refusal> {
        let held = self.settings.brakes.held();
        let rows = self.registry.read(|db| workspaces::all(db, owner))?;
        self.observe(rows.into_iter().map(|row| row.under(&held)))
    }

    pub fn lock(&self, id: &WorkspaceId, access: Access, patience: Duration) -> Result<Locked, Refusal> {
        let Some(fleet) = self.fleet() else {
            let lock = self.lock_folder(id, access, patience).map(Hold::Folder);
            return Ok(Locked { workspace: self.workspace(id)?, lock });
        };
        let (held, is_a_look) = (self.settings.brakes.held(), access == Access::Shared);
        let transaction = if is_a_look {
            fleet.postgres.snapshot(Lane::Workspace)
        } else {
            fleet.postgres.begin(Lane::Workspace)
        }?;
        let row = if is_a_look {
            workspaces::one(transaction.sql(), id)
        } else {
            workspaces::locked(fleet, transaction.sql(), id)
        };
        match row.map_err(Refusal::from) {
            Err(busy) if busy.code == Code::Busy => {
                Ok(Locked { workspace: self.workspace(id)?, lock: Err(busy) })
            }
            row => {
                let workspace = self.observe(row?.map(|row| row.under(&held)))?.pop();
                let workspace = workspace.unwrap_or_else(|| Workspace::absent(id.clone()));
                Ok(Locked { workspace, lock: Ok(Hold::Row(transaction)) })
            }
        }
    }

    pub(super) fn fleet(&self) -> Option<&Arc<Fleet>> {
        self.home().fleet()
    }

    /// Reads the registry as `locked` has it.
    pub(super) fn look<T: Default>(
        &self,
        locked: &Locked,
        query: impl FnOnce(Sql) -> SqlResult<T>,
    ) -> Result<T, Refusal> {
        match &locked.lock {
            Ok(Hold::Row(transaction)) => Ok(query(transaction.sql())?),
            Err(refusal) if self.fleet().is_some() => Err(refusal.clone()),
            _ => self.registry.read(query),
        }
    }

    /// A synced change of the registry. In a fleet it ends the transaction that is the `hold`.
    pub(super) fn conclude<T>(
        &self,
        hold: &Result<Hold, Refusal>,
        step: &'static str,
        change: impl FnOnce(Sql) -> SqlResult<T>,
    ) -> Result<T, Refusal> {
        let (Ok(Hold::Row(transaction)), Some(fleet)) = (hold, self.fleet()) else {
            return self.registry.write(step, Commit::Synced, change);
        };
        let done = change(transaction.sql())?;
        self.faults.step(step).map_err(io_failure(step))?;
        fleet.commit(transaction).map(|()| done)
    }

    /// What SQLite's own check of the registry finds wrong, if anything.
    pub fn check_registry(&self) -> Result<(), Refusal> {
        self.registry.on_file(RegistryFile::check)
    }

    pub fn checkpoint_if_idle(&self) -> Result<(), Refusal> {
        self.registry.on_file(RegistryFile::checkpoint_if_idle)
    }

    pub fn close(&self) -> Result<(), Refusal> {
        self.registry.on_file(RegistryFile::close)
    }

    pub(super) fn home(&self) -> &Home {
        self.settings.home()
    }

    pub(super) fn now_ms(&self) -> i64 {
        self.clock.now().as_millisecond()
    }

    pub(super) fn lock_folder(
        &self,
        id: &WorkspaceId,
        access: Access,
        patience: Duration,
    ) -> Result<FileLock, Refusal> {
        files::open_workspace_dir(self.home(), id)
            .and_then(|folder| FileLock::acquire(folder, access, patience))
            .map_err(io_failure("open the workspace's folder"))
    }

    /// Waits for a change that is under way. A frozen process must not keep anything from stopping, so the
    /// caller goes on without the lock after a while; the epoch then refuses that change.
    pub(super) fn await_quiet(&self, id: &WorkspaceId) -> Result<Hold, Refusal> {
        match self.fleet() {
            // The database takes the lock from a frozen holder.
            Some(_) => self.lock(id, Access::Exclusive, PATIENCE)?.lock,
            None => self.lock_folder(id, Access::Exclusive, Duration::from_secs(5)).map(Hold::Folder),
        }
    }

    pub(super) fn files<'a>(&'a self, locked: &'a Locked) -> Result<Files<'a>, Refusal> {
        let folder = locked.folder()?;
        self.files_in(folder, &locked.workspace).map_err(io_failure("open the workspace's data folder"))
    }

    pub(super) fn files_in<'a>(&'a self, folder: &'a File, of: &'a Workspace) -> io::Result<Files<'a>> {
        let files = Files::open(folder, &self.faults)?;
        if of.lost.is_some() {
            return Ok(files);
        }
        Ok(files.knowing(Box::new(|path| {
            let is_large = |size: i64| size > MAX_FILE_BYTES as i64;
            let known = self.registry.read(|db| {
                // In this order, since an intent becomes the ledger's row.
                Ok(history::intended_size(db, of, path)?.is_some_and(is_large)
                    || ledger::one(db, &of.id, path)?.is_some_and(|entry| is_large(entry.size)))
            });
            known.map_err(|refusal| io::Error::other(refusal.message))
        })))
    }

    /// In a fleet, a row can be newer than the credential that came with it, as this process knows it.
    fn observe(&self, rows: impl IntoIterator<Item = Workspace>) -> Result<Vec<Workspace>, Refusal> {
        let Some(fleet) = self.fleet() else {
            return self.home().changes.at_one_moment(|| self.sum_up(rows));
        };
        let (rows, known) = (Vec::from_iter(rows), fleet.version());
        let all = self.sum_up(rows.clone())?;
        if all.iter().any(|it| it.state == State::Ownerless && it.stored_state != State::Ownerless) {
            fleet.catch_up()?;
        }
        if fleet.version() == known { Ok(all) } else { self.sum_up(rows) }
    }

    /// Adds what the registry cannot know: the time, whether a lease's holder lives, what the owner holds, and whether
    /// the folder is ahead.
    fn sum_up(&self, rows: impl IntoIterator<Item = Workspace>) -> Result<Vec<Workspace>, Refusal> {
        const DAY_MS: i64 = 86_400_000;
        let clock_ms = self.now_ms();
        let retention_days =
            chosen(self.settings.config().limits()).map_or(0, |limits| limits.retention_days);
        let (mut owners, mut dead) = (HashMap::new(), HashMap::new());
        let mut observe = |workspace: Workspace| {
            let is_dead = |holder| {
                *dead
                    .entry(InstanceId::clone(holder))
                    .or_insert_with(|| self.presence.is_provably_dead(self.home(), holder))
            };
            let owner = owners.entry(workspace.owner.clone()).or_insert_with(|| {
                let name: EmployeeName = workspace.owner.parse().ok()?;
                let teams =
                    self.settings.agent_file(&name)?.map(|own| own.stated.teams.clone()).unwrap_or_default();
                Some((
                    self.settings.credentials(&name).ok()?,
                    self.settings.removed_at_ms(&name).ok()?,
                    teams,
                ))
            });
            let teams = owner.as_ref().map(|(.., teams)| teams.clone()).unwrap_or_default();
            let owner = owner.as_ref().map(|(credentials, removed_at, _)| Namesake {
                credential: credentials.get(&workspace.id).cloned().unwrap_or_default(),
                removed_at: *removed_at,
            });
            let expires_ms =
                (retention_days > 0).then_some(workspace.last_attached_ms + retention_days * DAY_MS);
            let now_ms = rounded(clock_ms, expires_ms.into_iter().chain([workspace.lease_until_ms]));
            let moment = Moment {
                now_ms,
                holder_dead: workspace.lease_holder.as_ref().is_some_and(is_dead),
                owner,
                teams,
            };
            workspace.at(moment, expires_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok()))
        };
        rows.into_iter().map(|row| self.held_against_folder(row).map(&mut observe)).collect()
    }
}

/// Down to a second, so that a repeated request has the same facts and need not be evaluated again; but not to
/// before a deadline that has passed, so each ends neither early nor late.
fn rounded(now_ms: i64, deadlines_ms: impl IntoIterator<Item = i64>) -> i64 {
    let passed = deadlines_ms.into_iter().filter(|deadline| *deadline <= now_ms);
    passed.fold(now_ms.div_euclid(1000) * 1000, i64::max)
}

pub(super) fn changed_meanwhile() -> Refusal {
    Refusal::new(
        Code::Conflict,
        "The workspace's state changed at that very moment, so nothing was done. Try again.",
    )
}

pub(super) fn lease_lost() -> Refusal {
    Refusal::new(
        Code::LeaseLost,
        "The lease on this workspace was taken away, so nothing was changed. Start a new session to attach it again.",
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_rounded_time_passes_each_deadline_when_the_clock_does_and_seldom_changes() {
        let (deadlines, mut seen) = ([0, 1300, 1700, 2000], BTreeSet::new());
        for clock_ms in 0..3000 {
            let now_ms = rounded(clock_ms, deadlines);
            assert_eq!(deadlines.map(|it| it <= now_ms), deadlines.map(|it| it <= clock_ms), "{clock_ms}");
            seen.insert(now_ms);
        }
        assert_eq!(Vec::from_iter(seen), [0, 1000, 1300, 1700, 2000]);
    }
}
