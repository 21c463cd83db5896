//! Gathers the requests that an employee's call would make, without making the call.

use strum::{EnumString, VariantNames};

use super::Oversight;
use crate::base::{EmployeeName, Refusal, WorkspaceId, refusal};
use crate::computer::Wanted;
use crate::guard::Caller;
use crate::policy::Request;
use crate::sessions::SessionFacts;
use crate::workspaces::{WorkspaceCall, WorkspacePath};

#[derive(Clone, Copy, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
enum Rehearsed {
    Start,
    Create,
    Attach,
    Enumerate,
    Status,
    List,
    Read,
    Write,
    Remove,
}

impl Rehearsed {
    fn tool(self) -> &'static str {
        match self {
            Self::Start | Self::Create | Self::Attach => "computer_session_start",
            Self::Enumerate | Self::Status | Self::List => "computer_workspace_list",
            Self::Read => "computer_workspace_read",
            Self::Write => "computer_workspace_write",
            Self::Remove => "computer_workspace_remove",
        }
    }
}

impl Oversight {
    /// The requests, and the message for each thing that had to be assumed.
    pub(super) fn rehearse(
        &self,
        agent: &str,
        action: &str,
        workspace: Option<&str>,
        path: Option<&str>,
    ) -> Result<(Vec<Request>, Vec<&'static str>), Refusal> {
        let refuse = |key: &str| refusal!(InvalidArguments, key, action = action);
        let rehearsed: Rehearsed = action.trim().parse().map_err(|_| {
            refusal!(InvalidArguments, "explain-not-live", actions = Rehearsed::VARIANTS.join(", "))
        })?;
        let employee: EmployeeName = agent.trim().parse()?;
        if self.guard.settings.agent(&employee).is_none() {
            return Err(refusal!(InvalidArguments, "explain-no-employee", name = agent));
        }
        let id = || -> Result<WorkspaceId, Refusal> {
            workspace
                .filter(|id| !id.is_empty())
                .ok_or_else(|| refuse("explain-needs-workspace"))?
                .trim()
                .parse()
        };
        let path = || -> Result<WorkspacePath, Refusal> {
            path.filter(|path| !path.is_empty()).ok_or_else(|| refuse("explain-needs-path"))?.parse()
        };
        let gathered = self.guard.gather(&Caller::new(employee.clone(), rehearsed.tool()))?;
        let (session, assumption) = self.session_for_rehearsal(&employee)?;
        let start = |wanted| self.computers.rehearse_start(&gathered, session.clone(), &wanted);
        let call = |what| self.workspaces.rehearse(&gathered, session.clone(), what);
        let requests = match rehearsed {
            Rehearsed::Start => start(Wanted::Nothing),
            Rehearsed::Create => start(Wanted::New(None)),
            Rehearsed::Attach => start(Wanted::Existing(id()?)),
            Rehearsed::Enumerate => call(WorkspaceCall::Enumerate),
            Rehearsed::Status => call(WorkspaceCall::Status(id()?)),
            Rehearsed::List => call(WorkspaceCall::List(id()?)),
            Rehearsed::Read => call(WorkspaceCall::Read(id()?, path()?)),
            Rehearsed::Write => call(WorkspaceCall::Write(id()?, path()?)),
            Rehearsed::Remove => call(WorkspaceCall::Remove(id()?, path()?)),
        };
        let requests: Vec<Request> = requests?.into_iter().map(Request::from).collect();
        let assumed = assumption
            .filter(|_| requests.iter().any(|request| request.context.contains_key("session")))
            .into_iter()
            .chain((rehearsed == Rehearsed::Write).then_some("explain-assumes-size"));
        let assumed = assumed.collect();
        Ok((requests, assumed))
    }

    /// A terminal holds no sessions, so there the registry's leases have to stand in for them.
    fn session_for_rehearsal(
        &self,
        employee: &EmployeeName,
    ) -> Result<(SessionFacts, Option<&'static str>), Refusal> {
        if self.guard.presence.id().is_some() {
            return Ok((self.computers.facts_of(employee), None));
        }
        let lease = self.workspaces.lease_of(employee)?;
        let assumption =
            if lease.is_some() { "explain-assumes-session" } else { "explain-assumes-no-session" };
        Ok((SessionFacts { running: lease.is_some(), lease, ..SessionFacts::default() }, Some(assumption)))
    }
}
