//! An operator's orders about a workspace, and the chores of maintenance.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Code, EmployeeName};
use crate::guard::{
    Action, Asker, CardKind, Maintenance, Matter, NeedsApproval, Operator, OperatorAttributes, Presentation,
};
use crate::policy::{Signature, TypedRequest, signatures};
use crate::workspaces::host::Locked;
use crate::workspaces::share::{ShareAccess, Sharee};
use crate::workspaces::workspace::{Drift, State, Workspace, WorkspaceAttributes};

signatures! {
    const FENCE = "fence": OperatorAttributes, WorkspaceAttributes, Presentation;
    const REVOKE = "revoke": OperatorAttributes, WorkspaceAttributes, Presentation;
    const REGRANT = "regrant": OperatorAttributes, WorkspaceAttributes, Presentation;
    const RENEW = "renew": OperatorAttributes, WorkspaceAttributes, Presentation;
    const DELETE = "delete": OperatorAttributes, WorkspaceAttributes, Presentation;
    const REASSIGN = "reassign": OperatorAttributes, WorkspaceAttributes, Presentation;
    const SHARE = "share": OperatorAttributes, WorkspaceAttributes, Presentation;
    const ERASE = "erase": Maintenance, WorkspaceAttributes, ChoreContext;
    const SETTLE = "settle": Maintenance, WorkspaceAttributes, ChoreContext;
    const RELEASE = "release": Maintenance, WorkspaceAttributes, ChoreContext;
    const EXPIRE = "expire": Maintenance, WorkspaceAttributes, ChoreContext;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    Fence,
    Revoke,
    Regrant,
    Renew,
    Delete,
    Reassign(EmployeeName),
    Share(Sharee, ShareAccess),
}

impl Order {
    pub fn name(&self) -> &'static str {
        self.signature().name
    }

    /// The rest of what is asked, and what that is called.
    pub fn terms(&self, reason: &str) -> (&'static str, String) {
        match self {
            Self::Reassign(owner) => ("new_owner", owner.to_string()),
            Self::Share(with, access) => ("share", format!("{with}: {access}")),
            _ => ("reason", reason.to_owned()),
        }
    }

    /// The employee that it gives something to.
    fn recipient(&self) -> Option<&EmployeeName> {
        match self {
            Self::Reassign(name) | Self::Share(Sharee::Employee(name), _) => Some(name),
            _ => None,
        }
    }

    fn signature(&self) -> Signature<OperatorAttributes, WorkspaceAttributes, Presentation> {
        match self {
            Self::Fence => FENCE,
            Self::Revoke => REVOKE,
            Self::Regrant => REGRANT,
            Self::Renew => RENEW,
            Self::Delete => DELETE,
            Self::Reassign(_) => REASSIGN,
            Self::Share(..) => SHARE,
        }
    }
}

/// The host applies this only while the workspace still has the state version that was decided on.
#[derive(Clone, Debug)]
pub struct Administer {
    pub operator: Operator,
    pub workspace: Workspace,
    pub order: Order,
    pub reason: String,
}

impl NeedsApproval for Administer {
    fn asker(&self) -> Asker<'_> {
        Asker::Operator(&self.operator)
    }

    fn matter(&self) -> Matter {
        let (Workspace { id, owner, usage, .. }, (name, terms)) =
            (&self.workspace, self.order.terms(&self.reason));
        let fields = [
            ("workspace_id", id.to_string()),
            ("owner", owner.clone()),
            ("files", usage.files_used.to_string()),
            ("bytes", usage.bytes_used.to_string()),
        ];
        let fields = fields.into_iter().chain((!terms.is_empty()).then(|| (name, terms.clone())));
        Matter {
            kind: CardKind::Workspace,
            action: self.order.name().to_owned(),
            subject: id.to_string(),
            terms: terms.clone(),
            workspace: Some(self.workspace.binding()),
            employee: Some(owner.clone()),
            fields: fields.map(|(name, value)| (name.to_owned(), value)).collect(),
            contents: Vec::new(),
            concerns: self.order.recipient().map(EmployeeName::to_string),
            wish: None,
        }
    }

    fn request(&self, approval: Presentation) -> TypedRequest {
        self.order.signature().request(self.operator.entity(), self.workspace.entity(), approval)
    }

    fn detail(&self, code: Code) -> Option<String> {
        (code == Code::WrongState).then(|| format!("It is {}.", self.workspace.state))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    Erase,
    Settle,
    Release,
    Expire,
}

impl Chore {
    pub const ALL: [Self; 4] = [Self::Erase, Self::Settle, Self::Release, Self::Expire];

    /// Whether it is worth asking for.
    pub fn is_due(self, workspace: &Workspace) -> bool {
        let unfinished = matches!(workspace.state, State::Creating | State::FailedCreate | State::Deleting);
        match self {
            Self::Erase => unfinished && !workspace.leased,
            Self::Settle => workspace.unsettled,
            Self::Release => workspace.lease_holder.is_some() && !workspace.leased,
            Self::Expire => workspace.state == State::Expired && workspace.stored_state != State::Expired,
        }
    }
}

pub struct Tidy {
    pub by: Maintenance,
    pub locked: Locked,
    pub chore: Chore,
    /// Whether the chore stands in the way of a call that this process is serving.
    pub for_call: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ChoreContext {
    for_call: bool,
}

impl Action for Tidy {
    fn requests(&self) -> Vec<TypedRequest> {
        let action = match self.chore {
            Chore::Erase => ERASE,
            Chore::Settle => SETTLE,
            Chore::Release => RELEASE,
            Chore::Expire => EXPIRE,
        };
        vec![action.request(
            self.by.entity(),
            self.locked.workspace().entity(),
            ChoreContext { for_call: self.for_call },
        )]
    }
}

/// Make a revision of what was changed on the host. Like a cut-off write, that is the registry lagging behind the
/// folder, so it is a `settle`.
pub struct RecordDrift {
    pub by: Maintenance,
    pub locked: Locked,
    /// What is known to have changed. The rest of the folder is compared too.
    pub drift: Drift,
    pub max_history_bytes: Option<i64>,
    pub for_call: bool,
}

impl Action for RecordDrift {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = ChoreContext { for_call: self.for_call };
        vec![SETTLE.request(self.by.entity(), self.locked.workspace().entity(), context)]
    }
}
