//! Finds the facts about a workspace, and takes its lock.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::files::{self, Files};
use super::registry::{MIGRATIONS, Registry, history, ledger, workspaces};
use crate::base::{Clock, Code, EmployeeName, Faults, Refusal, WorkspaceId, refusal};
use crate::guard::Guard;
use crate::home::{Access, FileLock, GatewayRecord, Home, Presence, Settings, database};
use crate::workspaces::workspace::{MAX_FILE_BYTES, Moment, Namesake, Workspace, chosen};

pub struct LocalStore {
    pub(super) settings: Arc<Settings>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) presence: Arc<Presence>,
    pub(super) faults: Faults,
    pub(super) registry: Registry,
}

/// A workspace's facts, with the lock that keeps them true.
pub struct Locked {
    pub(super) workspace: Workspace,
    /// A folder that cannot be opened or locked is reported only after the decision, so not to a stranger.
    pub(super) lock: Result<FileLock, Refusal>,
}

impl Locked {
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Whether a change was cut off. Under the lock, an open intent can mean nothing else.
    pub fn needs_settling(&self) -> bool {
        self.workspace.unsettled && self.lock.is_ok()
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
        ErrorKind::TimedOut => Refusal::new(Code::Busy, format!("Could not {doing}: {error}. Try again.")),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Refusal { code: Code::DiskLow, ..Refusal::storage(doing, error) }
        }
        _ => Refusal::storage(doing, error),
    }
}

impl LocalStore {
    /// Creates nothing in the home.
    pub fn open(guard: &Guard, faults: Faults) -> Result<Self, Refusal> {
        database::refuse_newer(&guard.home().registry_file(), MIGRATIONS)?;
        let registry = Registry::new(guard.home().clone(), faults.clone(), database::open);
        let (settings, clock, presence) =
            (guard.settings.clone(), guard.clock.clone(), guard.presence.clone());
        Ok(Self { settings, clock, presence, faults, registry })
    }

    /// The facts about one workspace; [`Workspace::absent`] if there is none with this id.
    pub(super) fn workspace(&self, id: &WorkspaceId) -> Result<Workspace, Refusal> {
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

    pub(super) fn lock(
        &self,
        id: &WorkspaceId,
        access: Access,
        patience: Duration,
    ) -> Result<Locked, Refusal> {
        let lock = self.lock_folder(id, access, patience);
        Ok(Locked { workspace: self.workspace(id)?, lock })
    }

    /// What SQLite's own check of the registry finds wrong, if anything.
    pub fn check_registry(&self) -> Result<(), Refusal> {
        let found: Option<String> =
            self.registry.read(|db| db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        found
            .filter(|found| found != "ok")
            .map_or(Ok(()), |found| Err(Refusal::storage("trust computer_workspaces.db", found)))
    }

    pub fn checkpoint_if_idle(&self) -> Result<(), Refusal> {
        self.registry.checkpoint_if_idle()
    }

    pub fn close(&self) -> Result<(), Refusal> {
        self.registry.close()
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
    pub(super) fn await_quiet(&self, id: &WorkspaceId) -> Result<FileLock, Refusal> {
        self.lock_folder(id, Access::Exclusive, Duration::from_secs(5))
    }

    pub(super) fn files<'a>(&'a self, locked: &'a Locked) -> Result<Files<'a>, Refusal> {
        let folder = locked.lock.as_ref().map_err(Refusal::clone)?.file();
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

    /// Adds what the registry cannot know: the time, whether a lease's holder lives, what the owner holds, and whether
    /// the folder is ahead.
    fn observe(&self, rows: impl IntoIterator<Item = Workspace>) -> Result<Vec<Workspace>, Refusal> {
        const DAY_MS: i64 = 86_400_000;
        let clock_ms = self.now_ms();
        let retention_days =
            chosen(self.settings.config().limits()).map_or(0, |limits| limits.retention_days);
        let mut owners = HashMap::new();
        let mut observe = |workspace: Workspace| {
            let is_dead = |holder| {
                Some(holder) != self.presence.id() && GatewayRecord::is_provably_dead(self.home(), holder)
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
