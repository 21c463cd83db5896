//! An Admin's fence or revoke in the dashboard. It is bound to no state version, so it can be stored late.

use std::time::Duration;

use super::registry::{Commit, workspaces};
use super::store::LocalStore;
use crate::base::Refusal;
use crate::guard::{Permit, Presented};
use crate::home::Access;
use crate::workspaces::actions::{Administer, Order};

/// What a write that is under way gets to finish. Later ones are refused already.
const GRACE: Duration = Duration::from_millis(500);

impl LocalStore {
    pub fn store_brake(&self, permit: &Permit<Presented<Administer>>) -> Result<(), Refusal> {
        let Administer { workspace, order, .. } = &permit.action().action;
        let _quiet = self.lock_folder(&workspace.id, Access::Exclusive, GRACE);
        self.registry.write("record the order", Commit::Synced, |db| {
            let Some(stored) = workspaces::one(db, &workspace.id)? else { return Ok(()) };
            let changed = if *order == Order::Revoke { stored.revoked() } else { stored };
            workspaces::administer(db, &changed, true).map(drop)
        })
    }
}
