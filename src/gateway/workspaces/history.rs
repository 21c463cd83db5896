//! A workspace's changes, newest first.

use serde::{Deserialize, Serialize};

use super::{bad_cursor, limit};
use crate::domain::{Caller, Refusal, WorkspaceId};
use crate::gateway::Gateway;
use crate::host::lock::Access;
use crate::host::store::{ChangeEntry, HistoryQuery, Reader};

#[derive(Clone, Debug, Deserialize)]
pub struct HistoryArguments {
    pub workspace_id: WorkspaceId,
    pub path: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct History {
    pub data_revision: i64,
    pub changes: Vec<ChangeEntry>,
    pub next_cursor: Option<String>,
}

impl Gateway {
    pub fn file_history(&self, caller: &Caller, arguments: HistoryArguments) -> Result<History, Refusal> {
        self.history(Reader::Employee(self.call(caller)?.call), arguments)
    }

    pub(super) fn history(&self, by: Reader, arguments: HistoryArguments) -> Result<History, Refusal> {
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
        let locked = self.lock(&arguments.workspace_id, Access::Shared)?;
        let data_revision = locked.workspace().data_revision;
        let page =
            self.store.read_history(self.authorize(self.store.prepare_history(by, locked, query)?)?)?;
        Ok(History {
            data_revision,
            changes: page.changes,
            next_cursor: page.next.map(|(revision, skip)| format!("r{revision}.{skip}")),
        })
    }
}
