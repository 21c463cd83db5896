//! A session's hold on a workspace.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::Code;
use crate::guard::{Action, Call, EmployeeAttributes, InCall};
use crate::home::Limits;
use crate::policy::{TypedRequest, signatures};
use crate::sessions::{OwnSession, SessionFacts};
use crate::workspaces::host::{Locked, Proposal};
use crate::workspaces::workspace::{Errand, Workspace, WorkspaceAttributes};

signatures! {
    const CREATE = "create": EmployeeAttributes, WorkspaceAttributes, InCall<CreateContext>;
    const ATTACH = "attach": EmployeeAttributes, WorkspaceAttributes, InCall<AttachContext>;
    const HOLD = "hold": EmployeeAttributes, WorkspaceAttributes, HoldContext;
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateContext {
    enabled: bool,
    mounted: bool,
    owned: i64,
    max_per_agent: i64,
}

#[derive(Serialize, JsonSchema)]
struct AttachContext {
    enabled: bool,
    mounted: bool,
    session: OwnSession,
}

/// Holding a lease is no tool's request, so it has none of a call's facts.
#[derive(Serialize, JsonSchema)]
struct HoldContext {
    enabled: bool,
    session: OwnSession,
}

/// The workspace that a session asks for, with the lock that keeps its facts true.
pub enum Attachable {
    New(Proposal),
    Existing(Locked),
}

/// Take a workspace's lease, creating the workspace if it is new.
pub struct Attach {
    pub call: Call,
    pub workspace: Attachable,
    pub limits: Limits,
    /// The session that the employee already has, if any.
    pub session: SessionFacts,
    /// Whether a container will have the files.
    pub mounted: bool,
}

impl Action for Attach {
    fn requests(&self) -> Vec<TypedRequest> {
        let (Self { call, mounted, .. }, Limits { enabled, max_per_agent, .. }) = (self, self.limits);
        let (employee, mounted) = (&call.employee, *mounted);
        vec![match &self.workspace {
            Attachable::New(Proposal { workspace, owned, .. }) => {
                let context = CreateContext { enabled, mounted, owned: *owned, max_per_agent };
                CREATE.request(
                    workspace.visitor(employee, Errand::Changing),
                    workspace.entity(),
                    call.context(context),
                )
            }
            Attachable::Existing(locked) => {
                let (workspace, context) =
                    (locked.workspace(), AttachContext { enabled, mounted, session: self.session.own() });
                ATTACH.request(
                    workspace.visitor(employee, Errand::Changing),
                    workspace.entity(),
                    call.context(context),
                )
            }
        }]
    }

    fn detail(&self, code: Code) -> Option<String> {
        match code {
            Code::WorkspaceLimit => Some(format!("The limit is {}.", self.limits.max_per_agent)),
            _ => self.call.detail(code),
        }
    }
}

/// Go on holding a lease.
pub struct HoldLease {
    pub call: Call,
    pub workspace: Workspace,
    pub limits: Limits,
    pub session: SessionFacts,
}

impl Action for HoldLease {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = HoldContext { enabled: self.limits.enabled, session: self.session.own() };
        vec![HOLD.request(
            self.workspace.visitor(&self.call.employee, Errand::Changing),
            self.workspace.entity(),
            context,
        )]
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.call.detail(code)
    }
}
