//! Finds a page of a workspace's history. Its paths are the facts of the decision; the rest stays sealed until that
//! is an allow. The lock is let go before that, so no write waits for the decision.

use std::collections::BTreeSet;

use super::registry::history::{self, ChangeRow};
use super::store::{Locked, Store};
use crate::base::{LabelDue, Refusal};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Workspace};

#[derive(Clone)]
pub struct HistoryQuery {
    pub path: Option<WorkspacePath>,
    /// The revision to start at and how many of its rows to skip. It holds no path, which might be a hidden one.
    pub from: Option<(i64, i64)>,
    pub limit: usize,
    /// Only the changes after this revision.
    pub after: i64,
}

pub struct Timeline {
    pub workspace: Workspace,
    /// The one path that was asked about.
    pub path: Option<WorkspacePath>,
    /// Each with how many rows of its revision come before it.
    pub(super) rows: Vec<(ChangeRow, i64)>,
    pub(super) next: Option<(i64, i64)>,
    pub(super) drift: Drift,
    /// What the files of its changes carried.
    labels: Vec<(WorkspacePath, Vec<LabelDue>)>,
}

impl Timeline {
    /// Sorted, each once.
    pub fn paths(&self) -> Vec<String> {
        self.rows.iter().map(|(row, _)| row.path.to_string()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The oldest that its changes tell anything of.
    pub fn earliest_revision(&self) -> Option<i64> {
        self.rows.last().map(|(row, _)| row.revision - 1)
    }

    pub fn retain(&mut self, keep: impl Fn(&WorkspacePath) -> bool) {
        self.rows.retain(|(row, _)| keep(&row.path));
        self.labels.retain(|(path, _)| keep(path));
    }

    pub fn labels(&self) -> Vec<LabelDue> {
        self.labels.iter().flat_map(|(_, labels)| labels.clone()).collect()
    }
}

impl Store {
    pub fn timeline(&self, locked: Locked, query: HistoryQuery) -> Result<Timeline, Refusal> {
        let workspace = &locked.workspace;
        let (newest, skip) = query
            .from
            .filter(|(newest, _)| *newest <= workspace.data_revision)
            .unwrap_or((workspace.data_revision, 0));
        let limit = query.limit as i64 + 1;
        let rows = self
            .look(&locked, |db| history::page(db, &workspace.id, query.path.as_ref(), newest, skip, limit))?;
        let mut next = (newest, skip);
        let place = |row: ChangeRow| {
            let before = if row.revision == next.0 { next.1 } else { 0 };
            next = (row.revision, before + 1);
            (row, before)
        };
        let mut rows: Vec<_> =
            rows.into_iter().take_while(|row| row.revision > query.after).map(place).collect();
        let beyond = rows.split_off(query.limit.min(rows.len())).pop();
        let next = beyond.map(|(row, before)| (row.revision, before));
        let drift = match &query.path {
            Some(path) => self.drift_among(&locked, [path]),
            None if self.fleet().is_some() => Ok(Drift::new()),
            None => self.compare(&locked, &Drift::new()).map(|found| found.drift().collect()),
        };
        let mut labels = Vec::new();
        if self.has_labels(workspace)? {
            for (row, _) in &rows {
                labels.push((row.path.clone(), self.carried(&locked, &row.path, Some(row.revision))?));
            }
        }
        // A folder that cannot be read does not hide its past.
        Ok(Timeline {
            workspace: locked.workspace,
            path: query.path,
            rows,
            labels,
            next,
            drift: drift.unwrap_or_default(),
        })
    }
}
