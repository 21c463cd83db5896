//! A workspace's timeline, and erasing one path's part of it.

use jiff::Timestamp;
use serde::Serialize;

use super::{Locked, Reader, Store};
use crate::domain::workspace_requests as requests;
use crate::domain::{Action, Code, Operator, Refusal, Request, WorkspacePath};
use crate::facts;
use crate::host::registry::Commit;
use crate::host::registry::history::{self, ChangeRow};
use crate::policy::Permit;

pub struct HistoryQuery {
    pub path: Option<WorkspacePath>,
    /// The revision to start at and how many of its rows to skip. It holds no path, which might be a hidden one.
    pub from: Option<(i64, i64)>,
    pub limit: usize,
}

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

pub struct ReadHistory {
    by: Reader,
    locked: Locked,
    path: Option<WorkspacePath>,
    rows: Vec<ChangeRow>,
    next: Option<(i64, i64)>,
}

impl Action for ReadHistory {
    fn requests(&self) -> Vec<Request> {
        let workspace = &self.locked.workspace;
        self.by.requests(workspace, |call| match &self.path {
            Some(path) => Vec::from_iter(requests::read(call, workspace).for_paths(vec![path.to_string()])),
            None => {
                let paths: std::collections::BTreeSet<_> =
                    self.rows.iter().map(|row| row.path.to_string()).collect();
                let reads = requests::read(call, workspace).sifting(paths.into_iter().collect());
                std::iter::once(requests::list(call, workspace)).chain(reads).collect()
            }
        })
    }

    fn withhold(&mut self, paths: &[String]) {
        // They come in the order in which they were asked, which is sorted.
        self.rows.retain(|row| paths.binary_search_by(|path| path.as_str().cmp(row.path.as_str())).is_err());
    }

    fn detail(&self, code: Code) -> Option<String> {
        self.by.detail(code)
    }
}

pub struct Purge {
    pub by: Operator,
    pub locked: Locked,
    pub path: WorkspacePath,
}

impl Action for Purge {
    fn requests(&self) -> Vec<Request> {
        vec![Request::new(self.by.entity(), "purge", self.locked.workspace.entity(), facts! {})]
    }
}

impl Store {
    /// Finds the rows, whose paths are the facts of the decision. They come out only through [`Store::read_history`].
    pub fn prepare_history(
        &self,
        by: Reader,
        locked: Locked,
        query: HistoryQuery,
    ) -> Result<ReadHistory, Refusal> {
        let workspace = &locked.workspace;
        let (newest, skip) = query
            .from
            .filter(|(newest, _)| *newest <= workspace.data_revision)
            .unwrap_or((workspace.data_revision, 0));
        let limit = query.limit as i64 + 1;
        let mut rows = self
            .registry
            .read(|db| history::page(db, &workspace.id, query.path.as_ref(), newest, skip, limit))?;
        let next = rows.split_off(query.limit.min(rows.len())).pop().map(|beyond| {
            let shown = rows.iter().filter(|row| row.revision == beyond.revision).count() as i64;
            (beyond.revision, shown + if beyond.revision == newest { skip } else { 0 })
        });
        Ok(ReadHistory { by, locked, path: query.path, rows, next })
    }

    pub fn read_history(&self, permit: Permit<ReadHistory>) -> Result<HistoryPage, Refusal> {
        let ReadHistory { locked, rows, next, .. } = permit.into_action();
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
