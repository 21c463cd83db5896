//! The ledger: each file's size and hash. A workspace's usage is always the sum of its rows.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use crate::base::WorkspaceId;
use crate::sql::{Sql, SqlResult as Result, SqlRow, values};
use crate::workspaces::path::WorkspacePath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerEntry {
    pub size: i64,
    pub sha256: Option<String>,
    /// While the file has this stamp, it need not be read to know its hash.
    pub stamp: Option<i64>,
}

fn entry(row: &SqlRow) -> Result<LedgerEntry> {
    Ok(LedgerEntry { size: row.get(0)?, sha256: row.get(1)?, stamp: row.get(2)? })
}

pub fn one(db: Sql, id: &WorkspaceId, path: &WorkspacePath) -> Result<Option<LedgerEntry>> {
    db.one(
        "SELECT size, sha256, stamp FROM files WHERE workspace = ? AND folded = ? AND path = ?",
        values![id, path.folded(), path],
        entry,
    )
}

pub fn sha256(db: Sql, id: &WorkspaceId, path: &WorkspacePath) -> Result<Option<String>> {
    Ok(one(db, id, path)?.and_then(|entry| entry.sha256))
}

pub fn all(db: Sql, id: &WorkspaceId) -> Result<HashMap<String, LedgerEntry>> {
    db.all("SELECT size, sha256, stamp, path FROM files WHERE workspace = ?", values![id], |row| {
        Ok((row.get(3)?, entry(row)?))
    })
}

pub fn stamp(db: Sql, id: &WorkspaceId, path: &WorkspacePath, stamp: i64) -> Result<()> {
    db.run(
        "UPDATE files SET stamp = ? WHERE workspace = ? AND folded = ? AND path = ?",
        values![stamp, id, path.folded(), path],
    )
}

/// Sets a path's row, or with `None` removes it.
pub fn set(db: Sql, id: &WorkspaceId, path: &WorkspacePath, entry: Option<&LedgerEntry>) -> Result<()> {
    let (folded, size) = (path.folded(), entry.map(|entry| entry.size));
    let count = "UPDATE workspaces SET (bytes_used, files_used) = (
        SELECT bytes_used + ?4 - coalesce(max(size), 0), files_used + ?5 - count(*)
        FROM files WHERE workspace = ?1 AND folded = ?2 AND path = ?3) WHERE id = ?1";
    db.run(count, values![id, folded, path, size.unwrap_or(0), entry.is_some()])?;
    let set = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, folded, path)
        DO UPDATE SET size = excluded.size, sha256 = excluded.sha256, stamp = excluded.stamp";
    match entry {
        Some(entry) => db.run(set, values![id, folded, path, size, entry.sha256, entry.stamp]),
        None => db.run(
            "DELETE FROM files WHERE workspace = ? AND folded = ? AND path = ?",
            values![id, folded, path],
        ),
    }
}

/// A file that, letter case aside, is `path` or lies below it, and is not among those that are `leaving`.
pub fn at_or_below(
    db: Sql,
    id: &WorkspaceId,
    path: &WorkspacePath,
    leaving: &BTreeSet<WorkspacePath>,
) -> Result<Option<WorkspacePath>> {
    // `0` is the character after `/`.
    let query = "SELECT path FROM files WHERE workspace = ?1 AND folded = ?2
        UNION ALL SELECT path FROM files WHERE workspace = ?1 AND folded > ?2 || '/' AND folded < ?2 || '0' LIMIT ?3";
    let mut found = None;
    db.each(query, values![id, path.folded(), leaving.len() as i64 + 1], |row| {
        found = Some(row.get(0)?).filter(|other| !leaving.contains(other));
        Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(found)
}
