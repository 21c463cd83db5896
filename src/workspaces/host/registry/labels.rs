//! The labels that files carry, revision by revision.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::base::{LabelSet, WorkspaceId};
use crate::home::database::{from_json, to_json};
use crate::workspaces::path::WorkspacePath;

pub fn at(db: &Connection, id: &WorkspaceId, path: &WorkspacePath, revision: i64) -> Result<LabelSet> {
    db.prepare_cached("SELECT labels FROM labels WHERE workspace = ? AND path = ? AND since <= ? ORDER BY since DESC LIMIT 1")?
        .query_row(params![id, path, revision], |row| from_json(row, 0))
        .optional()
        .map(Option::unwrap_or_default)
}

/// All that `path` has carried from `revision` on, with those of a change that is under way.
pub fn since(db: &Connection, id: &WorkspaceId, path: &WorkspacePath, revision: i64) -> Result<LabelSet> {
    let mut all = at(db, id, path, revision)?;
    let mut later =
        db.prepare_cached("SELECT labels FROM labels WHERE workspace = ? AND path = ? AND since > ?")?;
    for labels in later.query_map(params![id, path, revision], |row| from_json::<LabelSet>(row, 0))? {
        all.extend(labels?);
    }
    Ok(all)
}

/// By path, for those that have ever had one.
pub fn current(db: &Connection, id: &WorkspaceId) -> Result<HashMap<String, LabelSet>> {
    // Beside `max`, SQLite takes the other columns from the row that has the maximum.
    db.prepare_cached("SELECT path, labels, max(since) FROM labels WHERE workspace = ? GROUP BY path")?
        .query_map([id], |row| Ok((row.get(0)?, from_json(row, 1)?)))?
        .collect()
}

pub fn any(db: &Connection, id: &WorkspaceId) -> Result<bool> {
    db.prepare_cached("SELECT 1 FROM labels WHERE workspace = ?")?.exists([id])
}

/// A file that keeps its labels keeps the calls that gave them.
pub fn set(
    db: &Connection,
    id: &WorkspaceId,
    path: &WorkspacePath,
    revision: i64,
    labels: &LabelSet,
) -> Result<()> {
    if at(db, id, path, revision)?.keys().eq(labels.keys()) {
        return Ok(());
    }
    db.prepare_cached("INSERT INTO labels VALUES (?, ?, ?, ?)")?
        .execute(params![id, path, revision, to_json(labels)?])
        .map(drop)
}

/// Drops the rows of paths of which nothing else is left.
pub fn thin(db: &Connection, id: &WorkspaceId) -> Result<()> {
    let erase = "DELETE FROM labels WHERE workspace = ?1 AND path NOT IN
                 (SELECT path FROM changes WHERE workspace = ?1 UNION SELECT path FROM files WHERE workspace = ?1)";
    db.execute(erase, [id]).map(drop)
}
