//! Starting, holding and ending a session's lease.

use std::path::PathBuf;

use jiff::Timestamp;

use super::create::Proposal;
use super::{Locked, Store, io_failure};
use crate::config::{ComputerUse, Runtime};
use crate::domain::workspace_requests::{self as requests, Capacity};
use crate::domain::{
    Action, Call, Code, EmployeeName, Entity, InstanceId, LEASE_SECONDS, Lease, Limits, Maintenance,
    Operator, Refusal, Request, START_BUDGET_SECONDS, SessionFacts, SessionId, State, Workspace, WorkspaceId,
};
use crate::facts;
use crate::host::registry::{Commit, workspaces};
use crate::policy::Permit;

#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub width: u32,
    pub height: u32,
}

/// The workspace that a session asks for.
pub enum Target {
    None,
    New(Proposal),
    Existing(Locked),
}

pub struct StartSession {
    pub call: Call,
    pub id: SessionId,
    /// The session that the employee already has, if any.
    pub current: SessionFacts,
    /// How many sessions this gateway runs.
    pub sessions: i64,
    /// `None` while `[computer_use]` is invalid.
    pub computer_use: Option<ComputerUse>,
    pub limits: Limits,
    pub screen: Screen,
    pub deadline: Timestamp,
    pub target: Target,
}

impl StartSession {
    fn image(&self) -> Option<&str> {
        self.computer_use
            .as_ref()
            .filter(|config| config.runtime == Runtime::Docker)
            .map(|config| config.image.as_str())
    }
}

impl Action for StartSession {
    fn requests(&self) -> Vec<Request> {
        let (call, mounted) = (&self.call, self.image().is_some());
        let capacity = Capacity {
            configured: self.computer_use.is_some(),
            sessions: self.sessions,
            max_sessions: self.computer_use.as_ref().map_or(0, |config| config.max_sessions),
        };
        let start = |wanted| requests::start(call, &self.current, wanted, capacity);
        match &self.target {
            Target::None => vec![start(None)],
            Target::New(new) => {
                vec![start(None), requests::create(call, &new.workspace, self.limits, new.owned, mounted)]
            }
            // The attach goes first, so that a stranger is told `not_found` whatever else is in the way.
            Target::Existing(Locked { workspace, .. }) => {
                vec![
                    requests::attach(call, workspace, self.limits, &self.current, mounted),
                    start(Some(&workspace.id)),
                ]
            }
        }
    }

    fn detail(&self, code: Code) -> Option<String> {
        match code {
            Code::WorkspaceLimit => Some(format!("The limit is {}.", self.limits.max_per_agent)),
            Code::SessionActive => {
                self.current.lease.as_ref().map(|lease| format!("It has {} attached.", lease.workspace))
            }
            _ => self.call.detail(code),
        }
    }
}

/// Leave to start one container. Only an allowed [`StartSession`] yields it.
#[derive(Debug)]
#[expect(
    clippy::manual_non_exhaustive,
    reason = "the attribute would not keep this crate's other modules out"
)]
pub struct Launch {
    pub session: SessionId,
    pub employee: EmployeeName,
    pub image: String,
    pub width: u32,
    pub height: u32,
    pub deadline: Timestamp,
    pub instance: InstanceId,
    pub mount: Option<Mount>,
    _sealed: (),
}

/// The folder to mount, and the identity that it had while the workspace was locked.
#[derive(Debug)]
pub struct Mount {
    pub workspace: WorkspaceId,
    pub lease_epoch: i64,
    pub data_dir: PathBuf,
    pub device: u64,
    pub inode: u64,
}

pub struct Started {
    pub lease: Option<Lease>,
    /// `None` when the runtime is `none`.
    pub launch: Option<Launch>,
}

pub struct HoldLease {
    pub call: Call,
    pub workspace: Workspace,
    pub limits: Limits,
    pub session: SessionFacts,
}

impl Action for HoldLease {
    fn requests(&self) -> Vec<Request> {
        vec![requests::hold(&self.call, &self.workspace, self.limits, &self.session)]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.call.detail(code)
    }
}

pub enum Ender {
    /// The employee's principal, and what to say if it has no session.
    Employee(Entity, Option<String>),
    Operator(Operator),
    Maintenance(Maintenance),
}

pub struct EndSession {
    pub by: Ender,
    pub employee: EmployeeName,
    pub session: SessionFacts,
}

impl Action for EndSession {
    fn requests(&self) -> Vec<Request> {
        let (principal, action) = match &self.by {
            Ender::Employee(employee, _) => (employee.clone(), "stop"),
            Ender::Operator(operator) => (operator.entity(), "end"),
            Ender::Maintenance(maintenance) => (maintenance.entity(), "end"),
        };
        vec![Request::new(principal, action, self.session.entity(&self.employee), facts! {})]
    }

    fn detail(&self, _: Code) -> Option<String> {
        if let Ender::Employee(_, detail) = &self.by { detail.clone() } else { None }
    }

    fn is_brake(&self) -> bool {
        !matches!(self.by, Ender::Employee(..))
    }
}

impl Store {
    /// Takes the lease for the whole start budget. A new workspace stays `creating` until [`Store::hold_lease`].
    pub fn start_session(&self, permit: Permit<StartSession>) -> Result<Started, Refusal> {
        let start = permit.into_action();
        let instance = self
            .instance
            .get()
            .ok_or_else(|| Refusal::new(Code::Internal, "Only a running gateway starts sessions."))?;
        let mount = match &start.target {
            Target::None => None,
            Target::New(proposal) => Some(self.create(&start.call.employee.name, proposal, instance)?),
            Target::Existing(locked) => Some(self.attach(locked, instance)?),
        };
        let lease = mount
            .as_ref()
            .map(|mount| Lease { workspace: mount.workspace.clone(), epoch: mount.lease_epoch });
        let launch = start.image().map(|image| Launch {
            session: start.id.clone(),
            employee: start.call.employee.name.clone(),
            image: image.to_owned(),
            width: start.screen.width,
            height: start.screen.height,
            deadline: start.deadline,
            instance: instance.clone(),
            mount,
            _sealed: (),
        });
        Ok(Started { lease, launch })
    }

    pub fn hold_lease(&self, permit: Permit<HoldLease>) -> Result<(), Refusal> {
        let workspace = permit.into_action().workspace;
        let commit = if workspace.stored_state == State::Creating { Commit::Synced } else { Commit::Lazy };
        let now_ms = self.now_ms();
        let renew = |db: &_| workspaces::renew_lease(db, &workspace, now_ms, now_ms + LEASE_SECONDS * 1000);
        self.registry.write("renew the lease", commit, renew)?.then_some(()).ok_or_else(lease_lost)
    }

    pub fn end_session(&self, permit: Permit<EndSession>) -> Result<(), Refusal> {
        let Some(lease) = permit.into_action().session.lease else { return Ok(()) };
        let _quiet = self.await_quiet(&lease.workspace);
        self.registry.write("release the lease", Commit::Lazy, |db| {
            workspaces::release_lease(db, &lease.workspace, lease.epoch)
        })
    }

    fn attach(&self, locked: &Locked, instance: &InstanceId) -> Result<Mount, Refusal> {
        let identity =
            self.files(locked)?.identity().map_err(io_failure("open the workspace's data folder"))?;
        self.true_up(locked)?;
        let lease = self
            .registry
            .write("take the lease", Commit::Synced, |db| self.take_lease(db, &locked.workspace, instance))?;
        self.mount(lease, identity)
    }

    pub(super) fn take_lease(
        &self,
        db: &rusqlite::Connection,
        seen: &Workspace,
        holder: &InstanceId,
    ) -> rusqlite::Result<Option<Lease>> {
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
        let Lease { workspace, epoch } = lease.ok_or_else(super::administer::changed_meanwhile)?;
        Ok(Mount { data_dir: self.home().data_dir(&workspace), workspace, lease_epoch: epoch, device, inode })
    }
}

pub(super) fn lease_lost() -> Refusal {
    Refusal::new(
        Code::LeaseLost,
        "The lease on this workspace was taken away, so nothing was changed. Start a new session to attach it again.",
    )
}
