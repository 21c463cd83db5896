//! The requests that a call about a workspace would make. They come from the same actions as a real call's, and no
//! permit is ever asked for them.

use super::Workspaces;
use super::actions::{Author, ChangeFiles, Enumerate, FileReader, ReadFile, SeeStatus, list_request};
use super::host::{FileChange, NewContent};
use super::path::WorkspacePath;
use crate::base::{Refusal, WorkspaceId};
use crate::guard::{Action, Gathered};
use crate::home::Access;
use crate::policy::TypedRequest;
use crate::sessions::SessionFacts;

pub enum WorkspaceCall {
    Enumerate,
    Status(WorkspaceId),
    List(WorkspaceId),
    Read(WorkspaceId, WorkspacePath),
    /// Of one byte.
    Write(WorkspaceId, WorkspacePath),
    Remove(WorkspaceId, WorkspacePath),
}

impl Workspaces {
    pub fn rehearse(
        &self,
        gathered: &Gathered,
        session: SessionFacts,
        what: WorkspaceCall,
    ) -> Result<Vec<TypedRequest>, Refusal> {
        let (call, look) = (&gathered.call, |id| self.store.workspace(&id));
        let change = |id, change| {
            let (locked, limits) = (self.lock(&id, Access::Exclusive)?, gathered.config.limits());
            let audience = self.audience(locked.workspace(), &call.employee.name);
            let by = Author::Employee { call: Box::new(call.clone()), limits, session, audience };
            Ok(ChangeFiles { by, plan: self.plan(locked, change, None) }.requests())
        };
        match what {
            WorkspaceCall::Enumerate => Ok(Enumerate(call).requests()),
            WorkspaceCall::Status(id) => Ok(SeeStatus { call, workspace: look(id)? }.requests()),
            WorkspaceCall::List(id) => Ok(vec![list_request(call, &look(id)?)]),
            WorkspaceCall::Read(id, path) => {
                let file = self.store.locate(self.lock(&id, Access::Shared)?, path, None);
                Ok(ReadFile { by: FileReader::Employee(call.clone()), file }.requests())
            }
            WorkspaceCall::Write(id, path) => {
                change(id, FileChange::Write { path, content: NewContent::of(*b"x") })
            }
            WorkspaceCall::Remove(id, path) => change(id, FileChange::Remove { path }),
        }
    }
}
