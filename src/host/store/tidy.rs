//! The chores of maintenance. Each can be cut off and run again.

use std::fs;
use std::io::ErrorKind;

use super::{Locked, Store, io_failure};
use crate::domain::{Action, Maintenance, Refusal, Request, State, Workspace, WorkspaceId};
use crate::facts;
use crate::host::durable;
use crate::host::registry::{Commit, workspaces};
use crate::policy::Permit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Chore {
    Erase,
    Settle,
    Release,
    Expire,
}

impl Chore {
    pub const ALL: [Self; 4] = [Self::Erase, Self::Settle, Self::Release, Self::Expire];

    pub fn is_due(self, workspace: &Workspace) -> bool {
        let unfinished = matches!(workspace.state, State::Creating | State::FailedCreate | State::Deleting);
        match self {
            Self::Erase => unfinished && !workspace.leased,
            Self::Settle => workspace.unsettled,
            Self::Release => workspace.lease_holder.is_some() && !workspace.leased,
            Self::Expire => workspace.state == State::Expired && workspace.stored_state != State::Expired,
        }
    }
}

pub struct Tidy {
    pub by: Maintenance,
    pub locked: Locked,
    pub chore: Chore,
    /// Whether the chore stands in the way of a call that this process is serving.
    pub for_call: bool,
}

impl Action for Tidy {
    fn requests(&self) -> Vec<Request> {
        let context = facts! { "forCall": self.for_call };
        vec![Request::new(self.by.entity(), self.chore.into(), self.locked.workspace.entity(), context)]
    }
}

impl Store {
    pub fn tidy(&self, permit: Permit<Tidy>) -> Result<(), Refusal> {
        let Tidy { locked, chore, .. } = permit.into_action();
        let seen = &locked.workspace;
        match chore {
            Chore::Erase => self.erase(&seen.id),
            Chore::Settle => self.settle(&locked),
            Chore::Release => self.registry.write("release the lease", Commit::Lazy, |db| {
                workspaces::release_lease(db, &seen.id, seen.lease_epoch)
            }),
            Chore::Expire => self.registry.write("record the expiry", Commit::Lazy, |db| {
                workspaces::record_state(db, seen, State::Expired)
            }),
        }
    }

    /// The workspace's own row goes last, so that an erase that is cut off is found and finished.
    pub(super) fn erase(&self, id: &WorkspaceId) -> Result<(), Refusal> {
        let remove_folder = || {
            self.faults.step("remove the workspace's folder")?;
            match fs::remove_dir_all(self.home().workspace_dir(id)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed.and_then(|()| durable::sync_dir(&self.home().workspaces_dir())),
            }
        };
        remove_folder().map_err(io_failure("remove the workspace's folder"))?;
        self.registry
            .write("erase the ledger and history", Commit::Synced, |db| workspaces::erase_contents(db, id))?;
        self.registry.scrub()?;
        self.registry.write("erase the workspace", Commit::Synced, |db| workspaces::erase(db, id))
    }
}
