//! A workspace's timeline, and erasing one path's part of it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::registry::history::{self, ChangeRow};
use super::registry::versions::{self, KEPT_REVISIONS};
use super::registry::{blobs, ledger};
use super::store::{Store, changed_meanwhile};
use super::timeline::Timeline;
use crate::base::Refusal;
use crate::guard::Permit;
use crate::sql::{Sql, SqlError, SqlResult};
use crate::workspaces::actions::{Purge, ReadHistory};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Workspace};

#[derive(Debug, Serialize)]
pub struct ChangeEntry {
    pub revision: i64,
    pub path: WorkspacePath,
    /// `write`, `edit`, `move`, `remove` or `restore`; `host` or `recovery` for what the gateway only found.
    pub kind: String,
    /// Of the file after the change; null if it was removed or that version was purged.
    pub sha256: Option<String>,
    pub size: i64,
    pub created: bool,
    pub removed: bool,
    /// The employee, `host`, or `operator:` and an account's name.
    pub by: String,
    pub at: Timestamp,
    /// Of the revision before this one and this one, those at which the file can be read and restored.
    pub restorable_file: Vec<i64>,
    /// Of the same two, those to which the whole workspace can go back.
    pub restorable_workspace: Vec<i64>,
    /// How many changes of its revision come before it.
    #[serde(skip)]
    pub place: i64,
}

#[derive(Debug)]
pub struct HistoryPage {
    pub changes: Vec<ChangeEntry>,
    pub next: Option<(i64, i64)>,
}

impl Store {
    pub fn read_history(
        &self,
        permit: Permit<ReadHistory>,
        drift: &mut Drift,
    ) -> Result<HistoryPage, Refusal> {
        let Timeline { workspace, rows, next, drift: found, .. } = permit.into_action().timeline;
        workspace.exists().then_some(()).ok_or_else(Refusal::not_found)?;
        drift.extend(found);
        let changes = self.registry.read(|db| {
            let is_remembered = |revision: &i64| *revision >= workspace.data_revision - KEPT_REVISIONS;
            let revisions = rows.iter().flat_map(|(row, _)| sides(row)).filter(is_remembered).collect();
            let whole = versions::whole(db, &workspace.id, revisions)?;
            rows.into_iter().map(|row| entry(db, &workspace, row, &whole)).collect()
        })?;
        Ok(HistoryPage { changes, next })
    }

    /// Returns how many versions were erased. The file as it is now stays. If it has drifted, the registry's copy
    /// of it is an earlier version too, so nothing is erased until that is recorded.
    pub fn purge(&self, permit: Permit<Purge>, drift: &mut Drift) -> Result<usize, Refusal> {
        let Purge { locked, path, .. } = permit.into_action();
        locked.require_registered()?;
        drift.extend(self.drift_among(&locked, [&path]).unwrap_or_default());
        if !drift.is_empty() {
            return Err(changed_meanwhile());
        }
        locked.lock.as_ref().map_err(Refusal::clone)?;
        let id = &locked.workspace.id;
        let erased = self.conclude(&locked.lock, "purge a path", |db| {
            let erased = history::purge(db, id, &path)?;
            self.fleet().map_or(Ok(()), |_| blobs::sweep(db, id)).map(|()| erased)
        })?;
        self.registry
            .on_file(|file| self.sweep(id).and_then(|()| file.shrink()).and_then(|()| file.scrub()))?;
        Ok(erased)
    }
}

fn sides(row: &ChangeRow) -> [i64; 2] {
    [row.revision - 1, row.revision]
}

fn entry(
    db: Sql,
    workspace: &Workspace,
    (row, place): (ChangeRow, i64),
    whole: &BTreeSet<i64>,
) -> SqlResult<ChangeEntry> {
    let (id, mut restorable_file) = (&workspace.id, Vec::new());
    for revision in sides(&row) {
        let is_current = || {
            let is_last = history::first_after(db, id, revision, Some(&row.path))?.is_empty();
            Ok::<_, SqlError>(is_last && ledger::sha256(db, id, &row.path)?.is_some())
        };
        let is_kept = versions::at(db, id, &row.path, revision)?.is_some() || is_current()?;
        if is_kept && !versions::is_in_gap(db, id, revision)? {
            restorable_file.push(revision);
        }
    }
    Ok(ChangeEntry {
        place,
        restorable_file,
        restorable_workspace: sides(&row).into_iter().filter(|revision| whole.contains(revision)).collect(),
        revision: row.revision,
        path: row.path,
        kind: row.kind,
        size: row.size,
        created: row.old_sha256.is_none(),
        removed: row.sha256.is_none(),
        sha256: row.sha256.filter(|sha256| !sha256.is_empty()),
        by: row.author,
        at: Timestamp::from_millisecond(row.at_ms).unwrap_or_default(),
    })
}
