//! Carries out an operator's order, provided that the workspace is still as it was when that was decided.

use super::Store;
use crate::domain::administer::{Administer, Order};
use crate::domain::secret::{random_hex, sha256_hex};
use crate::domain::{Code, Refusal, State, Workspace};
use crate::host::registry::{Commit, workspaces};
use crate::policy::Permit;

impl Store {
    /// Waits for a write that is under way. Fails with [`Code::Conflict`] if the state version has moved on.
    /// Returns the workspace as it is afterwards; a deleted one is [`Workspace::absent`].
    pub fn administer(&self, permit: Permit<Administer>) -> Result<Workspace, Refusal> {
        let Administer { mut workspace, order, .. } = permit.into_action();
        if !workspace.exists() {
            return Err(Refusal::not_found());
        }
        let _quiet = self.await_quiet(&workspace.id);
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
        self.workspace(&workspace.id)
    }

    /// Renewing is also how an operator says that it has seen `doctor`'s warnings about earlier writes.
    fn renew(&self, workspace: &mut Workspace) {
        (workspace.last_attached_ms, workspace.unknown_writes, workspace.late_writes) = (self.now_ms(), 0, 0);
        if workspace.stored_state == State::Expired {
            workspace.stored_state = State::Ready;
        }
    }
}

pub(super) fn changed_meanwhile() -> Refusal {
    Refusal::new(
        Code::Conflict,
        "The workspace's state changed at that very moment, so nothing was done. Try again.",
    )
}
