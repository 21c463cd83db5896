//! What an operator does with a workspace's files: look at them and their past, restore, purge and download.

use std::io::{Read, Write};

use serde::Serialize;

use super::Workspaces;
use super::actions::{Archive, Author, ChangeFiles, FileReader, Purge, ReadFile};
use super::change::{RestoreArguments, Revised, Written, written};
use super::history::{History, HistoryArguments};
use super::host::Locked;
use super::list::{ListArguments, WorkspaceListing};
use super::path::WorkspacePath;
use super::transfer::Arrival;
use super::workspace::MAX_TEXT_BYTES;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Code, Refusal, WorkspaceId};
use crate::blobs::ContentReader;
use crate::guard::{Approved, Caller, Gathered, Operator};
use crate::home::Access;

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
    /// Over 4 MiB.
    TooLarge,
}

#[derive(Debug, Serialize)]
pub struct Versions {
    pub before: Version,
    pub after: Version,
}

/// What an operator did with an employee's files.
#[derive(Serialize)]
struct Intervention<'a> {
    operator: &'a str,
    workspace_id: &'a WorkspaceId,
    #[serde(flatten)]
    deed: Deed<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Deed<'a> {
    Restored {
        path: Option<&'a str>,
        restored_revision: i64,
        data_revision: i64,
    },
    Uploaded {
        path: &'a str,
        size: i64,
        data_revision: i64,
    },
    Purged {
        path: &'a str,
        versions: usize,
    },
    /// Without a path, all the files.
    Downloaded {
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<&'a str>,
    },
}

impl SecurityEvent for Intervention<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        match self.deed {
            Deed::Restored { .. } => ("computer_workspace_restored", Severity::Warning),
            Deed::Uploaded { .. } => ("computer_workspace_uploaded", Severity::Info),
            Deed::Purged { .. } => ("computer_workspace_purged", Severity::Warning),
            Deed::Downloaded { .. } => ("computer_workspace_downloaded", Severity::Info),
        }
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }
}

impl Workspaces {
    /// A page of its files. `arguments.workspace_id` is required.
    pub fn inspect_files(
        &self,
        operator: &Operator,
        arguments: &ListArguments,
    ) -> Result<WorkspaceListing, Refusal> {
        let (id, page) = arguments.page()?;
        let id = id.ok_or_else(|| Refusal::invalid("Name a workspace with `workspace_id`."))?;
        self.list_files(FileReader::Operator(operator.clone()), &id, page)
    }

    /// A file as it is now, or as `revision` had it.
    pub fn inspect_file(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        path: &str,
        revision: Option<i64>,
    ) -> Result<Version, Refusal> {
        match self.inspect(operator, id, &path.parse()?, revision)?.1 {
            Ok(content) if content.size > MAX_TEXT_BYTES as i64 => Ok(Version::TooLarge),
            Ok(content) => {
                let whole = content.whole().map_err(|error| Refusal::storage("read the file", error))?;
                Ok(String::from_utf8(whole).map_or(Version::NotText, Version::Text))
            }
            Err(refusal) if refusal.code == Code::NotFound => Ok(Version::Absent),
            Err(refusal) if refusal.code == Code::HistoryGone => Ok(Version::Gone),
            Err(refusal) => Err(refusal),
        }
    }

    /// A file as it is now, of any kind and size.
    pub fn download_file(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        path: &WorkspacePath,
    ) -> Result<ContentReader, Refusal> {
        let (owner, content) = self.inspect(operator, id, path, None)?;
        let (content, deed) = (content?, Deed::Downloaded { path: Some(path.as_str()) });
        self.guard.record(&owner, &Intervention { operator: &operator.name, workspace_id: id, deed });
        Ok(content)
    }

    pub fn upload_file(
        &self,
        operator: &Operator,
        arrival: &Arrival,
        from: impl Read,
    ) -> Result<Written, Refusal> {
        let plan = |locked: Locked, change| {
            let owner = locked.workspace().owner.parse().map_err(|_| Refusal::not_found())?;
            let owner = Caller {
                approved: Approved::in_person(operator),
                ..Caller::new(owner, "computer_workspace_write")
            };
            let Gathered { call, config, .. } = self.guard.gather(&owner)?;
            let by = Author::Uploader {
                operator: operator.clone(),
                owner: Box::new(call),
                limits: config.limits(),
            };
            Ok::<_, Refusal>(ChangeFiles { by, plan: self.plan(locked, change, None) })
        };
        let content =
            self.take_in(arrival, from, |locked, change| self.foresee(plan(locked, change)?, arrival))?;
        let (id, size) = (arrival.id, content.size());
        let change = arrival.change(content);
        let (owner, changed) = self.minding_the_host(id, |drift| {
            let locked = self.lock(id, Access::Exclusive)?;
            let owner = locked.workspace().owner.clone();
            Ok((owner, self.store.change_files(self.guard.authorize(plan(locked, change.clone())?)?, drift)?))
        })?;
        let done = written(arrival.path.clone(), changed);
        let deed = Deed::Uploaded { path: done.path.as_str(), size, data_revision: done.data_revision };
        self.guard.record(&owner, &Intervention { operator: &operator.name, workspace_id: id, deed });
        Ok(done)
    }

    /// The workspace's owner, and what came of the read once it was allowed.
    fn inspect(
        &self,
        operator: &Operator,
        id: &WorkspaceId,
        path: &WorkspacePath,
        revision: Option<i64>,
    ) -> Result<(String, Result<ContentReader, Refusal>), Refusal> {
        self.minding_the_host(id, |drift| {
            let (by, locked) = (FileReader::Operator(operator.clone()), self.lock(id, Access::Shared)?);
            let owner = locked.workspace().owner.clone();
            let permit = self
                .guard
                .authorize(ReadFile { by, file: self.store.locate(locked, path.clone(), revision) })?;
            Ok((owner, self.store.read_file(permit, drift)))
        })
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
        self.history(FileReader::Operator(operator.clone()), arguments)
    }

    /// Restores as a new revision. It needs no session and takes no lease away.
    pub fn roll_back(&self, operator: &Operator, arguments: RestoreArguments) -> Result<Revised, Refusal> {
        let (id, change) = (&arguments.workspace_id, arguments.change()?);
        let (owner, changed) = self.minding_the_host(id, |drift| {
            let locked = self.lock(id, Access::Exclusive)?;
            let owner = locked.workspace().owner.clone();
            let by = Author::Operator {
                operator: operator.clone(),
                limits: self.guard.settings.config().limits(),
            };
            let plan = self.plan(locked, change.clone(), arguments.expected_revision);
            Ok((owner, self.store.change_files(self.guard.authorize(ChangeFiles { by, plan })?, drift)?))
        })?;
        let (path, restored_revision) = (arguments.path.as_deref(), arguments.revision);
        let deed = Deed::Restored { path, restored_revision, data_revision: changed.data_revision };
        self.guard.record(
            &owner,
            &Intervention { operator: &operator.name, workspace_id: &arguments.workspace_id, deed },
        );
        Ok(changed.into())
    }

    /// Erases a path's earlier versions, and returns how many there were.
    pub fn purge_history(&self, operator: &Operator, id: &WorkspaceId, path: &str) -> Result<usize, Refusal> {
        let (owner, erased) = self.minding_the_host(id, |drift| {
            let purge = Purge {
                by: operator.clone(),
                path: path.parse()?,
                locked: self.lock(id, Access::Exclusive)?,
            };
            let owner = purge.locked.workspace().owner.clone();
            Ok((owner, self.store.purge(self.guard.authorize(purge)?, drift)?))
        })?;
        let deed = Deed::Purged { path, versions: erased };
        self.guard.record(&owner, &Intervention { operator: &operator.name, workspace_id: id, deed });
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
        self.store.archive(self.guard.authorize(archive)?, into)?;
        self.guard.record(
            &owner,
            &Intervention {
                operator: &operator.name,
                workspace_id: id,
                deed: Deed::Downloaded { path: None },
            },
        );
        Ok(())
    }
}
