//! What an operator does with a workspace's files: look at them and their past, restore, purge and download.

use std::io::Write;

use serde::Serialize;
use serde_json::json;

use super::{History, HistoryArguments, ListArguments, RestoreArguments, Revised, WorkspaceListing};
use crate::audit::Severity;
use crate::domain::{Code, Operator, Refusal, Workspace, WorkspaceId};
use crate::gateway::Gateway;
use crate::host::lock::Access;
use crate::host::store::{Archive, Author, ChangeFiles, Purge, ReadFile, Reader};

/// One side of a change.
#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "is", content = "text", rename_all = "snake_case")]
pub enum Version {
    Text(String),
    /// There was no file.
    Absent,
    /// Dropped from history, or purged.
    Gone,
    NotText,
}

#[derive(Debug, Serialize)]
pub struct Versions {
    pub before: Version,
    pub after: Version,
}

impl Gateway {
    /// The workspace's facts and a page of its files. `arguments.workspace_id` is required.
    pub fn inspect_files(
        &self,
        operator: &Operator,
        arguments: &ListArguments,
    ) -> Result<(Workspace, WorkspaceListing), Refusal> {
        let (id, page) = arguments.page()?;
        let id = id.ok_or_else(|| Refusal::invalid("Name a workspace with `workspace_id`."))?;
        let listing = self.list_files(Reader::Operator(operator.clone()), &id, page)?;
        Ok((self.store.workspace(&id)?, listing))
    }

    /// A file as it is now, or as `revision` had it.
    pub fn inspect_file(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        path: &str,
        revision: Option<i64>,
    ) -> Result<Version, Refusal> {
        let (by, path) = (Reader::Operator(operator.clone()), path.parse()?);
        let permit =
            self.authorize(ReadFile { by, path, revision, locked: self.lock(id, Access::Shared)? })?;
        match self.store.read_file(permit) {
            Ok(content) => Ok(String::from_utf8(content).map_or(Version::NotText, Version::Text)),
            Err(refusal) if refusal.code == Code::NotFound => Ok(Version::Absent),
            Err(refusal) if refusal.code == Code::HistoryGone => Ok(Version::Gone),
            Err(refusal) => Err(refusal),
        }
    }

    /// What `revision` did to `path`.
    pub fn inspect_change(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        path: &str,
        revision: i64,
    ) -> Result<Versions, Refusal> {
        let at = |revision: i64| self.inspect_file(operator, id, path, Some(revision));
        Ok(Versions { before: at(revision.saturating_sub(1))?, after: at(revision)? })
    }

    pub fn inspect_history(
        &self,
        operator: &Operator,
        arguments: HistoryArguments,
    ) -> Result<History, Refusal> {
        self.history(Reader::Operator(operator.clone()), arguments)
    }

    /// Restores as a new revision. It needs no session and takes no lease away.
    pub fn roll_back(&self, operator: &Operator, arguments: RestoreArguments) -> Result<Revised, Refusal> {
        let change = arguments.change()?;
        let locked = self.lock(&arguments.workspace_id, Access::Exclusive)?;
        let owner = locked.workspace().owner.clone();
        let plan = self.store.plan(locked, change, arguments.expected_revision);
        let changed = self
            .store
            .change_files(self.authorize(ChangeFiles { by: Author::Operator(operator.clone()), plan })?)?;
        let details = json!({
            "operator": operator.name, "workspace_id": arguments.workspace_id, "path": arguments.path,
            "restored_revision": arguments.revision, "data_revision": changed.data_revision,
        });
        self.record("computer_workspace_restored", &owner, Severity::Warning, details);
        Ok(changed.into())
    }

    /// Erases a path's earlier versions, and returns how many there were.
    pub fn purge_history(&self, operator: &Operator, id: &WorkspaceId, path: &str) -> Result<usize, Refusal> {
        let purge =
            Purge { by: operator.clone(), path: path.parse()?, locked: self.lock(id, Access::Exclusive)? };
        let owner = purge.locked.workspace().owner.clone();
        let erased = self.store.purge(self.authorize(purge)?)?;
        let details =
            json!({ "operator": operator.name, "workspace_id": id, "path": path, "versions": erased });
        self.record("computer_workspace_purged", &owner, Severity::Warning, details);
        Ok(erased)
    }

    /// Writes a `.tar.gz` of the files. Writes wait meanwhile, so `into` should be a file, not a client.
    pub fn archive_workspace(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        into: impl Write,
    ) -> Result<(), Refusal> {
        let archive = Archive { by: operator.clone(), locked: self.lock(id, Access::Shared)? };
        let owner = archive.locked.workspace().owner.clone();
        self.store.archive(self.authorize(archive)?, into)?;
        let details = json!({ "operator": operator.name, "workspace_id": id });
        self.record("computer_workspace_downloaded", &owner, Severity::Info, details);
        Ok(())
    }
}
