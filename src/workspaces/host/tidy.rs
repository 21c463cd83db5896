//! The chores of maintenance. Each can be cut off and run again.

use std::fs;
use std::io::ErrorKind;

use super::registry::{Commit, workspaces};
use super::rows::erase_rows;
use super::store::{Store, io_failure};
use crate::base::{Refusal, WorkspaceId};
use crate::guard::Permit;
use crate::home::durable;
use crate::workspaces::actions::{Chore, Tidy};
use crate::workspaces::workspace::State;

impl Store {
    pub fn tidy(&self, permit: Permit<Tidy>) -> Result<(), Refusal> {
        let Tidy { locked, chore, .. } = permit.into_action();
        let seen = &locked.workspace;
        match chore {
            Chore::Erase if self.fleet().is_some() => {
                self.conclude(&locked.lock, "erase the workspace", |db| erase_rows(db, &seen.id))
            }
            Chore::Erase => self.erase(&seen.id),
            Chore::Settle => self.settle(&locked),
            Chore::Release => self.conclude(&locked.lock, "release the lease", |db| {
                workspaces::release_lease(db, &seen.id, seen.lease_epoch)
            }),
            Chore::Expire => self.conclude(&locked.lock, "record the expiry", |db| {
                workspaces::record_state(db, seen, State::Expired)
            }),
        }
    }

    /// The workspace's own row goes last, so that an erase that is cut off is found and finished.
    pub(super) fn erase(&self, id: &WorkspaceId) -> Result<(), Refusal> {
        if self.fleet().is_some() {
            return self.conclude(&self.await_quiet(id), "erase the workspace", |db| erase_rows(db, id));
        }
        let remove_folder = || {
            self.faults.step("remove the workspace's folder")?;
            match fs::remove_dir_all(self.home().workspace_dir(id)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed.and_then(|()| durable::sync_dir(&self.home().workspaces_dir())),
            }
        };
        remove_folder().map_err(io_failure("remove the workspace's folder"))?;
        while self
            .registry
            .write_a_part("erase the ledger and history", |db| workspaces::erase_some_rows(db, id))?
        {}
        self.sweep(id)?;
        self.registry.on_file(|file| file.shrink().and_then(|()| file.scrub()))?;
        self.registry.write("erase the workspace", Commit::Synced, |db| workspaces::erase(db, id))
    }
}
