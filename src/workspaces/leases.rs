//! What a session needs of a workspace: to attach it, to go on holding it, and to let it go.

use super::Workspaces;
use super::actions::{Attach, Attachable, Chore, HoldLease};
use super::host::Mount;
use super::name::WorkspaceName;
use super::status::WorkspaceStatus;
use crate::base::{Code, EmployeeName, Refusal, WorkspaceId};
use crate::guard::{Call, Permit};
use crate::home::{Access, Limits};
use crate::sessions::{EndSession, Lease, SessionFacts};

impl Workspaces {
    /// A workspace for `owner` that does not exist yet.
    pub fn propose(&self, owner: &EmployeeName, name: Option<WorkspaceName>) -> Result<Attachable, Refusal> {
        self.store.propose(owner, name).map(Attachable::New)
    }

    pub fn reserve(&self, id: &WorkspaceId) -> Result<Attachable, Refusal> {
        self.lock(id, Access::Exclusive).map(Attachable::Existing)
    }

    pub fn attach(&self, permit: Permit<Attach>) -> Result<Mount, Refusal> {
        self.store.attach(permit)
    }

    /// Renews the session's lease, if it has one.
    pub fn hold_lease(&self, call: Call, limits: Limits, session: SessionFacts) -> Result<(), Refusal> {
        let Some(lease) = &session.lease else { return Ok(()) };
        let hold = HoldLease { call, workspace: self.store.workspace(&lease.workspace)?, limits, session };
        let gone = |refusal: Refusal| match refusal.code {
            Code::NotFound => {
                Refusal::new(Code::LeaseLost, "Its workspace was deleted, or is no longer yours.")
            }
            _ => refusal,
        };
        self.store.hold_lease(self.guard.authorize(hold).map_err(gone)?)
    }

    pub fn release_lease(&self, permit: &Permit<EndSession>) -> Result<(), Refusal> {
        self.store.release_lease(permit)
    }

    /// Clears away a workspace that was made for a session which then did not start.
    pub fn abandon(&self, lease: &Lease) -> Result<(), Refusal> {
        self.tidy(&lease.workspace, Chore::Erase, true)
    }

    /// The workspace of a session that has been allowed to attach it.
    pub fn attached(&self, lease: &Lease) -> Result<WorkspaceStatus, Refusal> {
        Ok(WorkspaceStatus::of(&self.store.workspace(&lease.workspace)?, &self.guard.settings.config()))
    }

    /// The epoch that the lease's workspace is at now.
    pub fn current_epoch(&self, lease: &Lease) -> Result<i64, Refusal> {
        Ok(self.store.workspace(&lease.workspace)?.lease_epoch)
    }

    /// Those that the registry has for this gateway.
    pub fn leases_held(&self) -> Result<Vec<Lease>, Refusal> {
        Ok(self.store.leases_held()?.into_iter().map(|(lease, _)| lease).collect())
    }

    /// Whether [`Workspaces::hold_lease`] would be allowed. Nothing is logged.
    pub fn could_hold(&self, call: Call, limits: Limits, session: SessionFacts) -> Result<bool, Refusal> {
        let Some(lease) = &session.lease else { return Ok(true) };
        Ok(self.guard.would_allow(&HoldLease {
            call,
            workspace: self.store.workspace(&lease.workspace)?,
            limits,
            session,
        }))
    }

    /// For a process that holds no sessions, and has only the registry to go by.
    pub fn lease_of(&self, employee: &EmployeeName) -> Result<Option<Lease>, Refusal> {
        self.store.lease_of(employee)
    }
}
