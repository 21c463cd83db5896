//! Carries out an operator's order, provided that the workspace is still as it was when that was decided.

use super::drift::{Finder, HOST};
use super::registry::workspaces;
use super::store::{Locked, Store, changed_meanwhile};
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{Refusal, WorkspaceId};
use crate::guard::{Permit, Presented};
use crate::workspaces::actions::{Administer, Order};
use crate::workspaces::share::{Share, ShareAccess, Sharee};
use crate::workspaces::workspace::{Drift, State, Workspace};

impl Store {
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
                workspace.shares.retain(|share| share.with != Sharee::Employee(owner.clone()));
                workspace.owner = owner.to_string();
                workspace.credential = sha256_hex(credential);
                workspace.owned_since_ms = self.owned_since_ms(owner);
                self.renew(&mut workspace);
                if workspace.stored_state == State::Ownerless {
                    workspace.stored_state = State::Ready;
                }
            }
            Order::Share(with, access) => {
                let earlier = workspace.shares.extract_if(.., |share| share.with == *with).last();
                if *access != ShareAccess::None {
                    let share = self.share(&locked, with, earlier)?;
                    workspace.shares.push(Share {
                        access: *access,
                        given_by: operator.name.clone(),
                        ..share
                    });
                }
            }
        }
        let fence = !matches!(order, Order::Regrant | Order::Renew | Order::Share(..));
        if !self
            .conclude(&locked.lock, "record the order", |db| workspaces::administer(db, &workspace, fence))?
        {
            return Err(changed_meanwhile());
        }
        if order == Order::Delete {
            // A fleet's lock has ended with the commit, and its connection is wanted again.
            let _quiet = self.fleet().is_none().then_some(locked);
            self.erase(&workspace.id)?;
        }
        Ok(())
    }

    /// The `earlier` share if that still holds, so that a change of access takes no history away; else a new one.
    fn share(&self, locked: &Locked, with: &Sharee, earlier: Option<Share>) -> Result<Share, Refusal> {
        let id = &locked.workspace.id;
        if let Some(earlier) = earlier.filter(|earlier| self.is_held(id, earlier)) {
            return Ok(earlier);
        }
        // What was deleted on the host must not be a part of the first revision that the share shows.
        locked.lock.as_ref().map_err(Refusal::clone)?;
        self.catch_up(locked, &Drift::new(), HOST, None)?;
        let (credential, given_ms) = match with {
            Sharee::Team(_) => (String::new(), self.now_ms()),
            Sharee::Employee(name) => {
                let (_turn, credential) = (self.lock_owner(name)?, random_hex::<32>());
                self.grant_credential(name, id, &credential)?;
                (sha256_hex(credential), self.owned_since_ms(name))
            }
        };
        let now = self.look(locked, |db| workspaces::one(db, id))?.ok_or_else(Refusal::not_found)?;
        let since_revision = now.data_revision + i64::from(now.unsettled);
        Ok(Share {
            with: with.clone(),
            access: ShareAccess::Read,
            since_revision,
            given_by: String::new(),
            given_ms,
            credential,
        })
    }

    /// Whether whoever has the name in `share` now is the one that it was given to.
    pub fn is_held(&self, id: &WorkspaceId, share: &Share) -> bool {
        let Sharee::Employee(name) = &share.with else { return true };
        let held = self.settings.credentials(name).ok().zip(self.settings.removed_at_ms(name).ok());
        held.is_some_and(|(credentials, removed_at_ms)| share.is_held(credentials.get(id), removed_at_ms))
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
