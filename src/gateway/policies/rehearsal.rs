//! Gathers the requests that an employee's call would make, without making the call.
//!
//! They come from the same actions as a real call's, and no permit is ever asked for them.

use strum::{EnumString, VariantNames};

use crate::domain::locale::Language;
use crate::domain::workspace_requests as requests;
use crate::domain::{
    Action, Caller, EmployeeName, Lease, Refusal, Request, SessionFacts, SessionId, WorkspaceId,
    WorkspacePath,
};
use crate::gateway::Gateway;
use crate::gateway::pipeline::Gathered;
use crate::host::lock::Access;
use crate::host::store::{Author, Change, ChangeFiles, Screen, StartSession, Target};
use crate::say;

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

impl Gateway {
    /// The requests, and a sentence for each thing that had to be assumed.
    pub(super) fn rehearse(
        &self,
        agent: &str,
        action: &str,
        workspace: Option<&str>,
        path: Option<&str>,
        language: Language,
    ) -> Result<(Vec<Request>, Vec<String>), Refusal> {
        let refuse = |key: &str| Refusal::invalid(say!(language, key, action = action));
        let rehearsed: Rehearsed = action.trim().parse().map_err(|_| {
            Refusal::invalid(say!(language, "explain-not-live", actions = Rehearsed::VARIANTS.join(", ")))
        })?;
        let employee: EmployeeName = agent.trim().parse()?;
        if self.settings.agent(&employee).is_none() {
            return Err(Refusal::invalid(say!(language, "explain-no-employee", name = agent)));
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
        let Gathered { call, config, .. } = self.call(&Caller::new(employee.clone(), rehearsed.tool()))?;
        let (session, assumption) = self.session_for_rehearsal(&employee)?;
        let start = |target| StartSession {
            call: call.clone(),
            id: SessionId::random(),
            current: session.clone(),
            sessions: self.sessions.all().len() as i64,
            computer_use: config.computer_use.clone().ok(),
            limits: config.limits(),
            screen: Screen { width: 0, height: 0 },
            deadline: call.now,
            target,
        };
        let change = |change| {
            let by = Author::Employee {
                call: Box::new(call.clone()),
                limits: config.limits(),
                session: session.clone(),
            };
            let plan = self.store.plan(self.lock(&id()?, Access::Exclusive)?, change, None);
            Ok::<_, Refusal>(ChangeFiles { by, plan }.requests())
        };
        let look = || self.store.workspace(&id()?);
        let requests = match rehearsed {
            Rehearsed::Start => start(Target::None).requests(),
            Rehearsed::Create => start(self.store.propose(&employee)?).requests().into_iter().rev().collect(),
            Rehearsed::Attach => start(Target::Existing(self.lock(&id()?, Access::Shared)?)).requests(),
            Rehearsed::Write => change(Change::Write { path: path()?, content: "x".to_owned() })?,
            Rehearsed::Remove => change(Change::Remove { path: path()? })?,
            Rehearsed::Enumerate => vec![requests::enumerate(&call)],
            Rehearsed::Status => vec![requests::status(&call, &look()?)],
            Rehearsed::List => vec![requests::list(&call, &look()?)],
            Rehearsed::Read => {
                Vec::from_iter(requests::read(&call, &look()?).for_paths(vec![path()?.to_string()]))
            }
        };
        let assumed = assumption
            .filter(|_| requests.iter().any(|request| request.context.contains_key("session")))
            .into_iter()
            .chain((rehearsed == Rehearsed::Write).then_some("explain-assumes-size"));
        let assumed = assumed.map(|key| say!(language, key)).collect();
        Ok((requests, assumed))
    }

    /// A terminal holds no sessions, so there the registry's leases have to stand in for them.
    fn session_for_rehearsal(
        &self,
        employee: &EmployeeName,
    ) -> Result<(SessionFacts, Option<&'static str>), Refusal> {
        if self.instance.get().is_some() {
            return Ok((self.sessions.of(employee).map(|session| session.facts()).unwrap_or_default(), None));
        }
        let held =
            self.store.workspaces(Some(employee.as_str()))?.into_iter().find(|workspace| workspace.leased);
        let lease = held.map(|workspace| Lease { workspace: workspace.id, epoch: workspace.lease_epoch });
        let assumption =
            if lease.is_some() { "explain-assumes-session" } else { "explain-assumes-no-session" };
        Ok((SessionFacts { running: lease.is_some(), lease, ..SessionFacts::default() }, Some(assumption)))
    }
}
