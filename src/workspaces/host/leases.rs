//! Starting, holding and ending a session's lease.

use super::create::Mount;
use super::drift::HOST;
use super::registry::{Commit, workspaces};
use super::store::{Locked, Store, changed_meanwhile, io_failure, lease_lost};
use crate::base::{InstanceId, Refusal};
use crate::guard::Permit;
use crate::sessions::{EndSession, LEASE_SECONDS, Lease, START_BUDGET_SECONDS};
use crate::sql::{Sql, SqlResult};
use crate::workspaces::actions::{Attach, Attachable, HoldLease};
use crate::workspaces::workspace::{Drift, State, Workspace, chosen};

impl Store {
    /// Takes the lease for the whole start budget. A new workspace stays `creating` until [`Store::hold_lease`].
    pub fn attach(&self, permit: Permit<Attach>) -> Result<Mount, Refusal> {
        let (Attach { call, workspace, limits, mounted, .. }, instance) =
            (permit.into_action(), self.presence.serving()?);
        match &workspace {
            Attachable::New(proposal) => self.create(&call.employee.name, proposal, instance, mounted),
            Attachable::Existing(locked) => {
                self.catch_up(locked, &Drift::new(), HOST, chosen(limits).map(|limits| limits.max_bytes))?;
                self.attach_existing(locked, instance, mounted)
            }
        }
    }

    pub fn hold_lease(&self, permit: Permit<HoldLease>) -> Result<(), Refusal> {
        let workspace = permit.into_action().workspace;
        let commit = if workspace.stored_state == State::Creating { Commit::Synced } else { Commit::Lazy };
        let now_ms = self.now_ms();
        let renew = |db: Sql| workspaces::renew_lease(db, &workspace, now_ms, now_ms + LEASE_SECONDS * 1000);
        self.registry.write("renew the lease", commit, renew)?.then_some(()).ok_or_else(lease_lost)
    }

    pub fn release_lease(&self, permit: &Permit<EndSession>) -> Result<(), Refusal> {
        let Some(lease) = &permit.action().session.lease else { return Ok(()) };
        self.drop_the_copy(lease);
        // A fleet's statement waits for the row by itself.
        let _quiet = self.fleet().is_none().then(|| self.await_quiet(&lease.workspace));
        self.registry.write("release the lease", Commit::Lazy, |db| {
            workspaces::release_lease(db, &lease.workspace, lease.epoch)
        })
    }

    fn attach_existing(
        &self,
        locked: &Locked,
        instance: &InstanceId,
        mounted: bool,
    ) -> Result<Mount, Refusal> {
        let take = || {
            self.conclude(&locked.lock, "take the lease", |db| {
                self.take_lease(db, &locked.workspace, instance)
            })
        };
        if self.fleet().is_some() {
            return self.mount_a_copy(take()?, mounted);
        }
        let identity =
            self.files(locked)?.identity().map_err(io_failure("open the workspace's data folder"))?;
        self.mount(take()?, identity)
    }

    pub(super) fn take_lease(
        &self,
        db: Sql,
        seen: &Workspace,
        holder: &InstanceId,
    ) -> SqlResult<Option<Lease>> {
        let now_ms = self.now_ms();
        workspaces::take_lease(
            db,
            seen,
            holder,
            now_ms,
            now_ms + (LEASE_SECONDS + START_BUDGET_SECONDS) * 1000,
        )
    }

    pub(super) fn mount(&self, lease: Option<Lease>, (device, inode): (u64, u64)) -> Result<Mount, Refusal> {
        let Lease { workspace, epoch } = lease.ok_or_else(changed_meanwhile)?;
        Ok(Mount { data_dir: self.home().data_dir(&workspace), workspace, lease_epoch: epoch, device, inode })
    }
}
