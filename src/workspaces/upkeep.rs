//! All the workspaces at once: the pass of maintenance, the figures for `/metrics`, and the copy for a backup.

use super::host::{CopiesEveryWorkspace, Export, SeesEveryWorkspace};
use super::workspace::Workspace;
use super::{MovedWorkspaces, Workspaces};
use crate::base::Refusal;
use crate::guard::Permit;
use crate::sql::Sql;

impl Workspaces {
    /// Does the chores that are due, and records what was changed on the host.
    pub fn tidy_all(&self) -> Result<(), Refusal> {
        for (id, chore) in self.store.chores()? {
            if let Err(refusal) = self.tidy(&id, chore, false) {
                tracing::warn!(workspace = %id, ?chore, "{refusal}");
            }
        }
        for id in self.store.tracked()? {
            if let Err(refusal) = self.catch_up(&id) {
                tracing::warn!(workspace = %id, "{refusal}");
            }
        }
        Ok(())
    }

    /// If nothing was written since the last call, moves the registry's latest changes out of its write-ahead log.
    pub fn checkpoint_if_idle(&self) -> Result<(), Refusal> {
        self.store.checkpoint_if_idle()
    }

    /// Empties that log at a shutdown.
    pub fn close(&self) -> Result<(), Refusal> {
        self.store.close()
    }

    /// Oldest first.
    pub fn all(&self, permit: &Permit<impl SeesEveryWorkspace>) -> Result<Vec<Workspace>, Refusal> {
        self.store.require_registry()?;
        self.store.all(permit, None)
    }

    pub fn move_into(
        &self,
        permit: &Permit<impl CopiesEveryWorkspace>,
        to: Sql,
    ) -> Result<MovedWorkspaces, Refusal> {
        self.store.move_into(permit, to)
    }

    /// Brings a fleet's mounted copies up to date with what other gateways have changed.
    pub fn tend_copies(&self) -> Result<(), Refusal> {
        self.store.tend_copies()
    }

    pub fn clear_away_copies(&self) {
        self.store.clear_away_copies();
    }

    pub fn export(&self, permit: &Permit<impl CopiesEveryWorkspace>) -> Result<Export<'_>, Refusal> {
        self.store.export(permit)
    }

    /// What SQLite's own check of the registry finds wrong, if anything.
    pub fn check_registry(&self) -> Result<(), Refusal> {
        self.store.check_registry()
    }

    #[cfg(feature = "internals")]
    pub fn registered(&self) -> Result<Vec<Workspace>, Refusal> {
        self.store.registered()
    }
}
