//! Carries out an operator's order, provided that the workspace is still as it was when that was decided.

use super::drift::Finder;
use super::registry::{Commit, workspaces};
use super::store::{LocalStore, Locked, changed_meanwhile};
use crate::base::Refusal;
use crate::base::secret::{random_hex, sha256_hex};
use crate::guard::{Permit, Presented};
use crate::workspaces::actions::{Administer, Order};
use crate::workspaces::workspace::{Drift, State, Workspace};

impl LocalStore {
    /// Waits for a write that is under way. Fails with `conflict` if the state version has moved on.
    pub fn administer(&self, permit: Permit<Presented<Administer>>) -> Result<(), Refusal> {
        let Administer { operator, mut workspace, order, .. } = permit.into_action().action;
        if !workspace.exists() {
            return Err(Refusal::not_found());
        }
        let quiet = self.await_quiet(&workspace.id);
        let locked = Locked { workspace: workspace.clone(), lock: quiet };
        if workspace.lost.is_some() {
            self.register_again(&workspace)?;
            if order != Order::Delete {
                let finder = Finder { kind: "recovery", author: &format!("operator:{}", operator.name) };
                self.recover_files(&locked, finder)?;
            }
        }
        let mut _owner_lock = None;
        match &order {
            Order::Fence => {}
            Order::Revoke => workspace.stored_state = State::Revoked,
            Order::Regrant => workspace.stored_state = State::Ready,
            Order::Renew => self.renew(&mut workspace),
            Order::Delete => workspace.stored_state = State::Deleting,
            Order::Reassign(owner) => {
                _owner_lock = Some(self.lock_owner(owner)?);
                let credential = random_hex::<32>();
                self.grant_credential(owner, &workspace.id, &credential)?;
                workspace.owner = owner.to_string();
                workspace.credential = sha256_hex(credential);
                workspace.owned_since_ms = self.owned_since_ms(owner);
                self.renew(&mut workspace);
                if workspace.stored_state == State::Ownerless {
                    workspace.stored_state = State::Ready;
                }
            }
        }
        let fence = !matches!(order, Order::Regrant | Order::Renew);
        if !self
            .registry
            .write("record the order", Commit::Synced, |db| workspaces::administer(db, &workspace, fence))?
        {
            return Err(changed_meanwhile());
        }
        if order == Order::Delete {
            self.erase(&workspace.id)?;
        }
        Ok(())
    }

    /// Makes a revision of the folder as it is, so that the newest one is never among those that were lost.
    fn recover_files(&self, locked: &Locked, finder: Finder) -> Result<(), Refusal> {
        if self.compare(locked, &Drift::new())?.drift().next().is_none() {
            self.record_found(locked, &[], finder, None)?;
        }
        self.catch_up(locked, &Drift::new(), finder, None)
    }

    /// Renewing is also how an operator says that it has seen `doctor`'s warnings about earlier writes.
    fn renew(&self, workspace: &mut Workspace) {
        (workspace.last_attached_ms, workspace.unknown_writes, workspace.late_writes) = (self.now_ms(), 0, 0);
        if workspace.stored_state == State::Expired {
            workspace.stored_state = State::Ready;
        }
    }
}
