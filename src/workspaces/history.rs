//! A workspace's changes, newest first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::{FileReader, ReadHistory};
use super::host::{ChangeEntry, HistoryQuery};
use super::paging::{bad_cursor, limit};
use crate::base::{Refusal, WorkspaceId};
use crate::guard::Caller;
use crate::home::Access;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct HistoryArguments {
    /// The id (ws-…) from computer_session_start or computer_workspace_list.
    pub workspace_id: WorkspaceId,
    /// Only the changes to this file.
    pub path: Option<String>,
    /// The most changes to return: 50 unless given.
    pub limit: Option<usize>,
    /// The next_cursor of the previous page.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct History {
    pub data_revision: i64,
    pub changes: Vec<ChangeEntry>,
    pub next_cursor: Option<String>,
}

impl Workspaces {
    pub fn file_history(&self, caller: &Caller, arguments: HistoryArguments) -> Result<History, Refusal> {
        self.history(FileReader::Employee(self.guard.gather(caller)?.call), arguments)
    }

    pub(super) fn history(&self, by: FileReader, arguments: HistoryArguments) -> Result<History, Refusal> {
        let position = |cursor: &str| {
            let (revision, skip) = cursor.strip_prefix('r')?.split_once('.')?;
            Some((revision.parse().ok()?, skip.parse::<u32>().ok()?.into()))
        };
        let cursor = arguments.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let query = HistoryQuery {
            path: arguments.path.as_deref().map(str::parse).transpose()?,
            from: cursor.map(|cursor| position(cursor).ok_or_else(bad_cursor)).transpose()?,
            limit: limit(arguments.limit, 50, 10_000)?,
        };
        let id = &arguments.workspace_id;
        let (data_revision, page) = self.minding_the_host(id, |drift| {
            let timeline = self.store.timeline(self.lock(id, Access::Shared)?, query.clone())?;
            let data_revision = timeline.workspace.data_revision;
            let permit = self.guard.authorize(ReadHistory { by: by.clone(), timeline })?;
            Ok((data_revision, self.store.read_history(permit, drift)?))
        })?;
        Ok(History {
            data_revision,
            changes: page.changes,
            next_cursor: page.next.map(|(revision, skip)| format!("r{revision}.{skip}")),
        })
    }
}
