//! A workspace's timeline, and erasing one path's part of it.

use jiff::Timestamp;
use serde::Serialize;

use super::registry::Commit;
use super::registry::history::{self, ChangeRow};
use super::store::Store;
use super::timeline::Timeline;
use crate::base::Refusal;
use crate::guard::Permit;
use crate::workspaces::actions::{Purge, ReadHistory};
use crate::workspaces::path::WorkspacePath;

#[derive(Debug, Serialize)]
pub struct ChangeEntry {
    pub revision: i64,
    pub path: WorkspacePath,
    /// `write`, `edit`, `move`, `remove` or `restore`.
    pub kind: String,
    /// Of the file after the change; null if it was removed or that version was purged.
    pub sha256: Option<String>,
    pub size: i64,
    pub created: bool,
    pub removed: bool,
    /// The employee, or `operator:` and an account's name.
    pub by: String,
    pub at: Timestamp,
}

#[derive(Debug)]
pub struct HistoryPage {
    pub changes: Vec<ChangeEntry>,
    pub next: Option<(i64, i64)>,
}

impl Store {
    pub fn read_history(&self, permit: Permit<ReadHistory>) -> Result<HistoryPage, Refusal> {
        let Timeline { locked, rows, next, .. } = permit.into_action().timeline;
        locked.require_existing()?;
        let entry = |row: ChangeRow| ChangeEntry {
            revision: row.revision,
            path: row.path,
            kind: row.kind,
            size: row.size,
            created: row.old_sha256.is_none(),
            removed: row.sha256.is_none(),
            sha256: row.sha256.filter(|sha256| !sha256.is_empty()),
            by: row.author,
            at: Timestamp::from_millisecond(row.at_ms).unwrap_or_default(),
        };
        Ok(HistoryPage { changes: rows.into_iter().map(entry).collect(), next })
    }

    /// Returns how many versions were erased. The file as it is now stays.
    pub fn purge(&self, permit: Permit<Purge>) -> Result<usize, Refusal> {
        let Purge { locked, path, .. } = permit.into_action();
        locked.require_existing()?;
        locked.lock.as_ref().map_err(Refusal::clone)?;
        let erased = self
            .registry
            .write("purge a path", Commit::Synced, |db| history::purge(db, &locked.workspace.id, &path))?;
        self.registry.scrub().map(|()| erased)
    }
}
