//! The labels that files carry, revision by revision.

use std::collections::HashMap;

use serde_json::json;

use crate::base::{LabelSet, WorkspaceId};
use crate::sql::{Sql, SqlResult as Result, values};
use crate::workspaces::path::WorkspacePath;

pub fn at(db: Sql, id: &WorkspaceId, path: &WorkspacePath, revision: i64) -> Result<LabelSet> {
    db.one("SELECT labels FROM labels WHERE workspace = ? AND path = ? AND since <= ? ORDER BY since DESC LIMIT 1", values![id, path, revision], |row| row.json(0))
        .map(Option::unwrap_or_default)
}

/// All that `path` has carried from `revision` on, with those of a change that is under way.
pub fn since(db: Sql, id: &WorkspaceId, path: &WorkspacePath, revision: i64) -> Result<LabelSet> {
    let mut all = at(db, id, path, revision)?;
    let later = "SELECT labels FROM labels WHERE workspace = ? AND path = ? AND since > ?";
    let later: Vec<LabelSet> = db.all(later, values![id, path, revision], |row| row.json(0))?;
    all.extend(later.into_iter().flatten());
    Ok(all)
}

/// By path, for those that have ever had one.
pub fn current(db: Sql, id: &WorkspaceId) -> Result<HashMap<String, LabelSet>> {
    // A path's later row replaces its earlier one.
    db.all("SELECT path, labels FROM labels WHERE workspace = ? ORDER BY path, since", values![id], |row| {
        Ok((row.get(0)?, row.json(1)?))
    })
}

pub fn any(db: Sql, id: &WorkspaceId) -> Result<bool> {
    db.exists("SELECT 1 FROM labels WHERE workspace = ? LIMIT 1", values![id])
}

/// A file that keeps its labels keeps the calls that gave them.
pub fn set(db: Sql, id: &WorkspaceId, path: &WorkspacePath, revision: i64, labels: &LabelSet) -> Result<()> {
    if at(db, id, path, revision)?.keys().eq(labels.keys()) {
        return Ok(());
    }
    db.run("INSERT INTO labels VALUES (?, ?, ?, ?)", values![id, path, revision, json!(labels)])
}

/// Drops the rows of paths of which nothing else is left.
pub fn thin(db: Sql, id: &WorkspaceId) -> Result<()> {
    let erase = "DELETE FROM labels WHERE workspace = ?1 AND path NOT IN
                 (SELECT path FROM changes WHERE workspace = ?1 UNION SELECT path FROM files WHERE workspace = ?1)";
    db.run(erase, values![id])
}
