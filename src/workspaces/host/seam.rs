//! What the use cases need of a store: lock, plan, commit, read, list and lease.
//!
//! Each step is a whole use case's, and none shows a file, a row or a transaction. `drift` collects the paths that were
//! changed behind the store's back; a store that nobody else can write leaves it empty.

use std::io::Read;
use std::time::Duration;

use super::commit::Changed;
use super::create::Mount;
use super::listing::FileListing;
use super::located::Located;
use super::plan::{FileChange, Plan};
use super::staging::NewContent;
use super::store::{LocalStore, Locked};
use crate::base::{Refusal, WorkspaceId};
use crate::blobs::ContentReader;
use crate::guard::Permit;
use crate::home::Access;
use crate::sessions::EndSession;
use crate::workspaces::actions::{Attach, ChangeFiles, Enumerate, HoldLease, ListFiles, ReadFile};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Workspace};

pub trait Store: Send + Sync {
    /// The facts, without a lock. An id that names nothing gives [`Workspace::absent`].
    fn workspace(&self, id: &WorkspaceId) -> Result<Workspace, Refusal>;

    /// The facts, which stay true for as long as the result is held.
    fn lock(&self, id: &WorkspaceId, access: Access, patience: Duration) -> Result<Locked, Refusal>;

    /// Takes in a content without any lock. Dropping the result leaves nothing.
    fn stage(&self, id: &WorkspaceId, from: &mut dyn Read) -> Result<NewContent, Refusal>;

    /// What a change would do. Its faults stay sealed until it is allowed.
    fn plan(
        &self,
        locked: Locked,
        change: FileChange,
        expected_revision: Option<i64>,
        minds_secrets: bool,
    ) -> Plan;

    /// Commits a plan: all of it or none, even across a crash, and only while its lease stands.
    fn change_files(&self, permit: Permit<ChangeFiles>, drift: &mut Drift) -> Result<Changed, Refusal>;

    /// Finds a file for a read, as `revision` had it or as it is now.
    fn locate(&self, locked: Locked, path: WorkspacePath, revision: Option<i64>) -> Located;

    /// What it gives can be read after the lock has gone.
    fn read_file(&self, permit: Permit<ReadFile>, drift: &mut Drift) -> Result<ContentReader, Refusal>;

    /// One page of the files, in the order of their paths.
    fn list_files(&self, permit: Permit<ListFiles>, drift: &mut Drift) -> Result<FileListing, Refusal>;

    /// The ids of an employee's workspaces, and of those that are shared with it.
    fn enumerate(&self, permit: Permit<Enumerate>) -> Result<Vec<WorkspaceId>, Refusal>;

    /// Takes the lease, under a new epoch.
    fn attach(&self, permit: Permit<Attach>) -> Result<Mount, Refusal>;

    /// Extends it, unless the epoch has moved on.
    fn hold_lease(&self, permit: Permit<HoldLease>) -> Result<(), Refusal>;

    /// Gives it back, if it is still that epoch's.
    fn release_lease(&self, permit: &Permit<EndSession>) -> Result<(), Refusal>;
}

impl Store for LocalStore {
    fn workspace(&self, id: &WorkspaceId) -> Result<Workspace, Refusal> {
        self.workspace(id)
    }

    fn lock(&self, id: &WorkspaceId, access: Access, patience: Duration) -> Result<Locked, Refusal> {
        self.lock(id, access, patience)
    }

    fn stage(&self, id: &WorkspaceId, from: &mut dyn Read) -> Result<NewContent, Refusal> {
        self.stage(id, from)
    }

    fn plan(
        &self,
        locked: Locked,
        change: FileChange,
        expected_revision: Option<i64>,
        minds_secrets: bool,
    ) -> Plan {
        self.plan(locked, change, expected_revision, minds_secrets)
    }

    fn change_files(&self, permit: Permit<ChangeFiles>, drift: &mut Drift) -> Result<Changed, Refusal> {
        self.change_files(permit, drift)
    }

    fn locate(&self, locked: Locked, path: WorkspacePath, revision: Option<i64>) -> Located {
        self.locate(locked, path, revision)
    }

    fn read_file(&self, permit: Permit<ReadFile>, drift: &mut Drift) -> Result<ContentReader, Refusal> {
        self.read_file(permit, drift)
    }

    fn list_files(&self, permit: Permit<ListFiles>, drift: &mut Drift) -> Result<FileListing, Refusal> {
        self.list_files(permit, drift)
    }

    fn enumerate(&self, permit: Permit<Enumerate>) -> Result<Vec<WorkspaceId>, Refusal> {
        self.enumerate(permit)
    }

    fn attach(&self, permit: Permit<Attach>) -> Result<Mount, Refusal> {
        self.attach(permit)
    }

    fn hold_lease(&self, permit: Permit<HoldLease>) -> Result<(), Refusal> {
        self.hold_lease(permit)
    }

    fn release_lease(&self, permit: &Permit<EndSession>) -> Result<(), Refusal> {
        self.release_lease(permit)
    }
}
