//! Changing a workspace's files, and their past.

use schemars::JsonSchema;
use serde::Serialize;

use super::looking::read_request;
use crate::base::masking::SecretKinds;
use crate::base::{Code, LabelDue};
use crate::guard::{
    Action, Audience, Call, EmployeeAttributes, InCall, Operator, OperatorAttributes, Seeing,
};
use crate::home::Limits;
use crate::policy::{EachPath, NoFacts, TypedRequest, signatures};
use crate::sessions::{OwnSession, SessionFacts};
use crate::workspaces::host::{Footprint, Locked, Plan};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Errand, Workspace, WorkspaceAttributes, chosen};

signatures! {
    pub const WRITE = "write": EmployeeAttributes, WorkspaceAttributes, InCall<WriteContext>;
    pub const REMOVE = "remove": EmployeeAttributes, WorkspaceAttributes, InCall<RemoveContext>;
    const ROLL_BACK = "roll_back": OperatorAttributes, WorkspaceAttributes, NoFacts;
    const UPLOAD = "upload": OperatorAttributes, WorkspaceAttributes, NoFacts;
    const PURGE = "purge": OperatorAttributes, WorkspaceAttributes, NoFacts;
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteContext {
    path: EachPath,
    /// Filled in with the path.
    size: Option<i64>,
    revision: Option<i64>,
    enabled: bool,
    session: OwnSession,
    bytes_before: i64,
    bytes_after: i64,
    max_bytes: i64,
    files_before: i64,
    files_after: i64,
    max_files: i64,
    free_bytes_after: i64,
    min_free_bytes: i64,
    uploaded_by: Option<String>,
    #[serde(skip_serializing_if = "SecretKinds::is_empty")]
    secrets: SecretKinds,
    audience: Option<Audience>,
}

/// The facts of a write that only some have.
#[derive(Default)]
struct WriteParticulars {
    revision: Option<i64>,
    uploaded_by: Option<String>,
    secrets: SecretKinds,
    audience: Option<Audience>,
}

#[derive(Serialize, JsonSchema)]
pub struct RemoveContext {
    path: EachPath,
    revision: Option<i64>,
    enabled: bool,
    session: OwnSession,
}

/// It still needs its paths.
#[cfg(feature = "internals")]
pub fn write_request(
    call: &Call,
    workspace: &Workspace,
    limits: Limits,
    session: &SessionFacts,
    room: Footprint,
) -> TypedRequest {
    writing(call, workspace, limits, session, room, WriteParticulars::default())
}

fn writing(
    call: &Call,
    workspace: &Workspace,
    limits: Limits,
    session: &SessionFacts,
    room: Footprint,
    WriteParticulars { revision, uploaded_by, secrets, audience }: WriteParticulars,
) -> TypedRequest {
    let context = WriteContext {
        path: EachPath,
        size: None,
        revision,
        enabled: limits.enabled,
        session: session.own(),
        bytes_before: room.before.bytes_used,
        bytes_after: room.after.bytes_used,
        max_bytes: limits.max_bytes,
        files_before: room.before.files_used,
        files_after: room.after.files_used,
        max_files: limits.max_files,
        free_bytes_after: room.free_bytes_after,
        min_free_bytes: limits.min_free_bytes,
        uploaded_by,
        secrets,
        audience,
    };
    WRITE.request(
        workspace.visitor(&call.employee, Errand::Changing),
        workspace.entity(),
        call.context(context),
    )
}

pub enum Author {
    Employee {
        call: Box<Call>,
        limits: Limits,
        session: SessionFacts,
        audience: Option<Audience>,
    },
    Operator {
        operator: Operator,
        limits: Limits,
    },
    /// An operator adds a file. It is also a write of the `owner`, who needs no session for it.
    Uploader {
        operator: Operator,
        owner: Box<Call>,
        limits: Limits,
    },
}

impl Author {
    /// From the limits that were read before the decision.
    pub fn max_history_bytes(&self) -> Option<i64> {
        let (Self::Employee { limits, .. } | Self::Operator { limits, .. } | Self::Uploader { limits, .. }) =
            self;
        chosen(*limits).map(|limits| limits.max_bytes)
    }
}

pub struct ChangeFiles {
    pub by: Author,
    pub plan: Plan,
}

impl Action for ChangeFiles {
    fn requests(&self) -> Vec<TypedRequest> {
        let (workspace, touched, room) = self.plan.facts();
        let (call, limits, session, audience) = match &self.by {
            Author::Employee { call, limits, session, audience } => (call, *limits, session, audience),
            Author::Operator { operator, .. } => {
                return vec![ROLL_BACK.request(operator.entity(), workspace.entity(), NoFacts {})];
            }
            Author::Uploader { operator, owner, limits } => {
                let write = writing(
                    owner,
                    workspace,
                    *limits,
                    &SessionFacts::default(),
                    room,
                    WriteParticulars {
                        uploaded_by: Some(operator.name.clone()),
                        secrets: touched.secrets.clone(),
                        ..Default::default()
                    },
                );
                let upload = UPLOAD.request(operator.entity(), workspace.entity(), NoFacts {});
                return [upload].into_iter().chain(write.for_files(touched.writes.clone())).collect();
            }
        };
        // A restore that finds nothing to change still makes a revision, so it is a write of no path.
        let writes = if touched.writes.is_empty() && touched.removes.is_empty() {
            vec![(String::new(), None)]
        } else {
            touched.writes.clone()
        };
        let remove = || {
            let context = RemoveContext {
                path: EachPath,
                revision: touched.restores,
                enabled: limits.enabled,
                session: session.own(),
            };
            REMOVE.request(
                workspace.visitor(&call.employee, Errand::Changing),
                workspace.entity(),
                call.context(context),
            )
        };
        let particulars = || WriteParticulars {
            revision: touched.restores,
            uploaded_by: None,
            secrets: touched.secrets.clone(),
            audience: audience.clone(),
        };
        // Reads go first: to whoever may not read a file, a refusal must not tell whether an edit matched.
        let ask = |paths: Vec<(String, Option<i64>)>, request: &dyn Fn() -> TypedRequest| {
            if paths.is_empty() { None } else { request().for_files(paths) }
        };
        [
            ask(touched.reads.clone(), &|| read_request(call, workspace)),
            ask(touched.removes.iter().map(|path| (path.clone(), None)).collect(), &remove),
            ask(writes, &|| writing(call, workspace, limits, session, room, particulars())),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn detail(&self, code: Code) -> Option<String> {
        let (Author::Employee { call, limits, .. } | Author::Uploader { owner: call, limits, .. }) = &self.by
        else {
            return None;
        };
        let after = self.plan.facts().2.after;
        match code {
            Code::QuotaExceeded => Some(format!(
                "It would hold {} of {} bytes in {} of {} files.",
                after.bytes_used, limits.max_bytes, after.files_used, limits.max_files
            )),
            Code::Forbidden => None,
            _ if matches!(self.by, Author::Uploader { .. }) => Some(format!(
                "(An upload counts as a write by {}, so \"you\" means that employee.)",
                call.employee.name
            )),
            _ => call.detail(code),
        }
    }

    fn carried(&self) -> Vec<LabelDue> {
        self.plan.facts().1.labels.clone()
    }

    fn seeing(&self) -> Seeing {
        Seeing::AndActing
    }

    fn has_looked(&self) -> bool {
        self.plan.facts().1.matches_text
    }
}

pub struct Purge {
    pub by: Operator,
    pub locked: Locked,
    pub path: WorkspacePath,
}

impl Action for Purge {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![PURGE.request(self.by.entity(), self.locked.workspace().entity(), NoFacts {})]
    }
}
