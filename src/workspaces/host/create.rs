//! Creating a workspace, and giving its owner the credential.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::files::{self, Files};
use super::registry::{Commit, workspaces};
use super::store::{Hold, Store, io_failure};
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{EmployeeName, InstanceId, Refusal, WorkspaceId};
use crate::home::{Access, Credentials, FileLock, PATIENCE, durable};
use crate::sessions::Lease;
use crate::sql::Lane;
use crate::workspaces::name::WorkspaceName;
use crate::workspaces::workspace::{State, Workspace};

/// The folder to mount, and the identity that it had while the workspace was locked.
#[derive(Debug)]
pub struct Mount {
    pub workspace: WorkspaceId,
    pub lease_epoch: i64,
    pub data_dir: PathBuf,
    pub device: u64,
    pub inode: u64,
}

impl Mount {
    pub fn lease(&self) -> Lease {
        Lease { workspace: self.workspace.clone(), epoch: self.lease_epoch }
    }
}

/// A workspace that is yet to be created, with the lock that keeps its owner's count true.
pub struct Proposal {
    pub workspace: Workspace,
    credential: String,
    pub owned: i64,
    owner_lock: Result<Hold, Refusal>,
}

impl Store {
    pub fn propose(&self, owner: &EmployeeName, name: Option<WorkspaceName>) -> Result<Proposal, Refusal> {
        let owner_lock = self.lock_owner(owner);
        let counts = |workspace: &&Workspace| {
            matches!(workspace.state, State::Ready | State::Revoked)
                || (workspace.state == State::Creating && workspace.leased)
        };
        let owned = self.workspaces(Some(owner.as_str()))?.iter().filter(counts).count() as i64;
        let credential = random_hex::<32>();
        let workspace = Workspace {
            name: name.map(|name| name.0),
            owner: owner.to_string(),
            credential: sha256_hex(&credential),
            state: State::Creating,
            stored_state: State::Creating,
            owned_since_ms: self.owned_since_ms(owner),
            ..Workspace::absent(WorkspaceId::random())
        };
        Ok(Proposal { workspace, credential, owned, owner_lock })
    }

    pub(super) fn create(
        &self,
        owner: &EmployeeName,
        proposal: &Proposal,
        instance: &InstanceId,
        mounted: bool,
    ) -> Result<Mount, Refusal> {
        proposal.owner_lock.as_ref().map_err(Refusal::clone)?;
        let workspace = &proposal.workspace;
        self.grant_credential(owner, &workspace.id, &proposal.credential)?;
        let lease = self.conclude(&proposal.owner_lock, "register the workspace", |db| {
            workspaces::insert(db, workspace)?;
            self.take_lease(db, workspace, instance)
        })?;
        if self.fleet().is_some() {
            return self.mount_a_copy(lease, mounted);
        }
        let made = self.make_folders(&workspace.id).map_err(io_failure("create the workspace's folder"));
        if made.is_err() {
            // What cannot be cleared away now stays `failed_create`, for `doctor` and the next maintenance pass.
            let failed = Workspace { state_version: workspace.state_version + 1, ..workspace.clone() };
            let _ = self.registry.write("mark the create as failed", Commit::Lazy, |db| {
                workspaces::record_state(db, &failed, State::FailedCreate)?;
                workspaces::release_lease(db, &failed.id, failed.lease_epoch + 1)
            });
            let _ = self.erase(&workspace.id);
        }
        self.mount(lease, made?)
    }

    fn make_folders(&self, id: &WorkspaceId) -> io::Result<(u64, u64)> {
        if self.home().workspaces_dir().is_symlink() {
            return Err(io::Error::other("computer_workspaces is a link; make it a folder"));
        }
        for folder in [self.home().workspace_dir(id), self.home().data_dir(id)] {
            self.faults.step("make a folder")?;
            durable::create_dirs(&folder)?;
        }
        Files::open(&files::open_workspace_dir(self.home(), id)?, &self.faults)?.identity()
    }

    /// Never before the name's last removal, so a clock that was set back cannot orphan a new workspace.
    pub(super) fn owned_since_ms(&self, owner: &EmployeeName) -> i64 {
        self.now_ms().max(self.settings.removed_at_ms(owner).unwrap_or(0))
    }

    pub(super) fn lock_owner(&self, owner: &EmployeeName) -> Result<Hold, Refusal> {
        if let Some(fleet) = self.fleet() {
            let transaction = fleet.postgres.begin(Lane::Rare)?;
            transaction.take_turn(&format!("owner {owner}"))?;
            return Ok(Hold::Row(transaction));
        }
        File::open(self.home().agent_dir(owner))
            .and_then(|folder| FileLock::acquire(folder, Access::Exclusive, PATIENCE))
            .map(Hold::Folder)
            .map_err(io_failure("open the employee's folder"))
    }

    /// Adds a credential to the owner's state file and drops those of deleted workspaces, which have neither a row
    /// nor a folder. Needs [`Store::lock_owner`].
    pub(super) fn grant_credential(
        &self,
        owner: &EmployeeName,
        id: &WorkspaceId,
        credential: &str,
    ) -> Result<(), Refusal> {
        const DOING: &str = "store the owner credential";
        let file = self.home().credentials_file(owner);
        self.home().alter(|files| {
            // An employee that has been removed is not made anew.
            self.settings.require_employee(owner)?;
            let mut held = match self
                .home()
                .read(&file)
                .and_then(|bytes| String::from_utf8(bytes).map_err(io::Error::other))
            {
                Err(error) if error.kind() == ErrorKind::NotFound => Credentials::default(),
                text => Credentials::parse("computer_workspaces.json", &text.map_err(io_failure(DOING))?)
                    .map_err(|invalid| Refusal::storage(DOING, invalid))?,
            };
            let registered = self.registry.read(|db| workspaces::all(db, Some(owner.as_str())))?;
            held.workspaces.retain(|held, _| {
                registered.iter().any(|workspace| workspace.id == *held)
                    || self.home().workspace_dir(held).exists()
                    || self.fleet().is_some_and(|_| {
                        self.registry.read(|db| workspaces::one(db, held)).map_or(true, |row| row.is_some())
                    })
            });
            held.workspaces.insert(id.clone(), credential.to_owned());
            self.faults
                .step(DOING)
                .and_then(|()| files.replace(&file, serde_json::to_vec_pretty(&held)?))
                .map_err(io_failure(DOING))
        })
    }
}
