//! A workspace's changes, newest first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workspaces;
use super::actions::{FileReader, ReadHistory};
use super::host::{ChangeEntry, HistoryQuery};
use super::paging::{bad_cursor, limit};
use super::workspace::Errand;
use crate::base::{Refusal, WorkspaceId, fit};
use crate::guard::Caller;
use crate::home::Access;
use crate::tool::Divisible;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct HistoryArguments {
    /// Its id, ws-…
    pub workspace_id: WorkspaceId,
    /// Only this file.
    pub path: Option<String>,
    /// Default 50.
    pub limit: Option<usize>,
    /// A next_cursor, to go on.
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct History {
    pub data_revision: i64,
    pub changes: Vec<ChangeEntry>,
    pub next_cursor: Option<String>,
}

impl Divisible for History {
    fn first_part(mut self) -> Self {
        let kept = fit::count(self.changes.iter().map(fit::size), fit::ROOM);
        if let Some(next) = self.changes.split_off(kept).first() {
            self.next_cursor = Some(cursor_at((next.revision, next.place)));
        }
        self
    }
}

fn cursor_at((revision, skip): (i64, i64)) -> String {
    format!("r{revision}.{skip}")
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
            after: 0,
        };
        let id = &arguments.workspace_id;
        let (data_revision, page) = self.minding_the_host(id, |drift| {
            let locked = self.lock(id, Access::Shared)?;
            // Cedar would refuse a page that reaches further back than the share.
            let share = match &by {
                FileReader::Employee(call) => locked.workspace().share_for(&call.employee, Errand::Looking),
                FileReader::Operator(_) => None,
            };
            let after = share.map_or(0, |share| share.since_revision);
            let timeline = self.store.timeline(locked, HistoryQuery { after, ..query.clone() })?;
            let data_revision = timeline.workspace.data_revision;
            let permit = self.guard.authorize(ReadHistory { by: by.clone(), timeline })?;
            Ok((data_revision, self.store.read_history(permit, drift)?))
        })?;
        Ok(History { data_revision, changes: page.changes, next_cursor: page.next.map(cursor_at) })
    }
}
