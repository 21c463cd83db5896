//! Starting a computer session and keeping it. Ending and pausing one are the same for every kind of session.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Code, SessionId, WorkspaceId};
use crate::computer::step::Viewport;
use crate::guard::{Action, Call, EmployeeAttributes, InCall, TokenFacts};
use crate::home::{ComputerUse, Runtime, Threat};
use crate::policy::{Reference, TheGateway, TypedRequest, signatures};
use crate::sessions::{OwnSession, SessionAttributes, SessionFacts};

signatures! {
    pub const START = "start": EmployeeAttributes, TheGateway, InCall<StartContext>;
    const KEEP = "keep": EmployeeAttributes, SessionAttributes, KeepContext;
}

pub struct StartSession {
    pub call: Call,
    pub id: SessionId,
    /// The session that the employee already has, if any.
    pub current: SessionFacts,
    /// The existing workspace that it asks for.
    pub workspace: Option<WorkspaceId>,
    /// `None` if it has none.
    pub joining: Option<Joining>,
    /// How many sessions with a browser this gateway runs.
    pub sessions: usize,
    /// `None` while `[computer_use]` is invalid.
    pub computer_use: Option<ComputerUse>,
    /// `None` if it asks for no browser.
    pub viewport: Option<Viewport>,
    pub deadline: Timestamp,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StartContext {
    configured: bool,
    session: OwnSession,
    browser: Option<bool>,
    sessions: usize,
    max_sessions: i64,
    workspace: Option<Reference<WorkspaceId>>,
    joining: Option<Joining>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Joining {
    pub started: bool,
    pub brings_workspace: bool,
}

impl StartSession {
    /// `None` if the session gets no container.
    pub fn image(&self) -> Option<&str> {
        self.computer_use
            .as_ref()
            .filter(|config| config.runtime == Runtime::Docker && self.viewport.is_some())
            .map(|config| config.image.as_str())
    }
}

impl Action for StartSession {
    fn requests(&self) -> Vec<TypedRequest> {
        let context = StartContext {
            configured: self.computer_use.is_some(),
            session: self.current.own(),
            browser: Some(self.image().is_some()),
            sessions: self.sessions,
            max_sessions: self.computer_use.as_ref().map_or(0, |config| config.max_sessions),
            workspace: self.workspace.as_ref().map(Reference::to),
            joining: self.joining,
        };
        vec![START.request(self.call.employee.entity(), TheGateway::entity(), self.call.context(context))]
    }

    fn detail(&self, code: Code) -> Option<String> {
        let lease = self.current.lease.as_ref().filter(|_| code == Code::SessionActive);
        let attached = lease.map(|lease| format!("It has {} attached.", lease.workspace));
        let parts: Vec<String> = attached.into_iter().chain(self.call.detail(code)).collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }
}

/// Go on running.
pub struct KeepSession {
    pub call: Call,
    pub session: SessionFacts,
    pub deadline_ms: i64,
    pub idle_deadline_ms: i64,
    pub token: Option<TokenFacts>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct KeepContext {
    threat: Reference<Threat>,
    now: i64,
    deadline: i64,
    idle_deadline: i64,
    token: Option<TokenFacts>,
}

impl Action for KeepSession {
    fn requests(&self) -> Vec<TypedRequest> {
        let Call { employee, threat, now, .. } = &self.call;
        let context = KeepContext {
            threat: Reference::to(threat),
            now: now.as_millisecond(),
            deadline: self.deadline_ms,
            idle_deadline: self.idle_deadline_ms,
            token: self.token.clone(),
        };
        vec![KEEP.request(employee.entity(), self.session.entity(&employee.name), context)]
    }
}
