//! All the workspaces at once: the pass of maintenance, the figures for `/metrics`, and the copy for a backup.

use super::Workspaces;
use super::host::{CopiesEveryWorkspace, Export, SeesEveryWorkspace};
use super::workspace::Workspace;
use crate::base::Refusal;
use crate::guard::Permit;

impl Workspaces {
    /// Does the chores that are due, and records what was changed on the host.
    pub fn tidy_all(&self) -> Result<(), Refusal> {
        for (id, chore) in self.local.chores()? {
            if let Err(refusal) = self.tidy(&id, chore, false) {
                tracing::warn!(workspace = %id, ?chore, "{refusal}");
            }
        }
        for id in self.local.tracked()? {
            if let Err(refusal) = self.catch_up(&id) {
                tracing::warn!(workspace = %id, "{refusal}");
            }
        }
        Ok(())
    }

    /// If nothing was written since the last call, moves the registry's latest changes out of its write-ahead log.
    pub fn checkpoint_if_idle(&self) -> Result<(), Refusal> {
        self.local.checkpoint_if_idle()
    }

    /// Empties that log at a shutdown.
    pub fn close(&self) -> Result<(), Refusal> {
        self.local.close()
    }

    /// Oldest first.
    pub fn all(&self, permit: &Permit<impl SeesEveryWorkspace>) -> Result<Vec<Workspace>, Refusal> {
        self.local.require_registry()?;
        self.local.all(permit, None)
    }

    pub fn export(&self, permit: &Permit<impl CopiesEveryWorkspace>) -> Result<Export<'_>, Refusal> {
        self.local.export(permit)
    }

    /// What SQLite's own check of the registry finds wrong, if anything.
    pub fn check_registry(&self) -> Result<(), Refusal> {
        self.local.check_registry()
    }

    #[cfg(feature = "internals")]
    pub fn registered(&self) -> Result<Vec<Workspace>, Refusal> {
        self.local.registered()
    }
}
