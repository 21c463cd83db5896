//! An Admin's fence or revoke in the dashboard. It is bound to no state version, so it can be stored late.

use std::time::Duration;

use super::registry::workspaces;
use super::store::{Hold, Store};
use crate::base::Refusal;
use crate::guard::{Permit, Presented};
use crate::home::Access;
use crate::workspaces::actions::{Administer, Order};

/// What a write that is under way gets to finish. Later ones are refused already.
const GRACE: Duration = Duration::from_millis(500);

impl Store {
    pub fn store_brake(&self, permit: &Permit<Presented<Administer>>) -> Result<(), Refusal> {
        let Administer { workspace, order, .. } = &permit.action().action;
        let quiet = match self.fleet() {
            Some(_) => Ok(self.await_quiet(&workspace.id)?),
            None => self.lock_folder(&workspace.id, Access::Exclusive, GRACE).map(Hold::Folder),
        };
        self.conclude(&quiet, "record the order", |db| {
            let Some(stored) = workspaces::one(db, &workspace.id)? else { return Ok(()) };
            let changed = if *order == Order::Revoke { stored.revoked() } else { stored };
            workspaces::administer(db, &changed, true).map(drop)
        })
    }
}
