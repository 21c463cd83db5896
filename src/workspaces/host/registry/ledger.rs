//! The ledger: each file's size and hash. A workspace's usage is always the sum of its rows.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::base::WorkspaceId;
use crate::workspaces::path::WorkspacePath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerEntry {
    pub size: i64,
    pub sha256: Option<String>,
    /// While the file has this stamp, it need not be read to know its hash.
    pub stamp: Option<i64>,
}

fn entry(row: &Row) -> Result<LedgerEntry> {
    Ok(LedgerEntry { size: row.get(0)?, sha256: row.get(1)?, stamp: row.get(2)? })
}

pub fn one(db: &Connection, id: &WorkspaceId, path: &WorkspacePath) -> Result<Option<LedgerEntry>> {
    db.prepare_cached(
        "SELECT size, sha256, stamp FROM files WHERE workspace = ? AND folded = ? AND path = ?",
    )?
    .query_row(params![id, path.folded(), path], entry)
    .optional()
}

pub fn sha256(db: &Connection, id: &WorkspaceId, path: &WorkspacePath) -> Result<Option<String>> {
    Ok(one(db, id, path)?.and_then(|entry| entry.sha256))
}

pub fn all(db: &Connection, id: &WorkspaceId) -> Result<HashMap<String, LedgerEntry>> {
    db.prepare_cached("SELECT size, sha256, stamp, path FROM files WHERE workspace = ?")?
        .query_map([id], |row| Ok((row.get(3)?, entry(row)?)))?
        .collect()
}

pub fn stamp(db: &Connection, id: &WorkspaceId, path: &WorkspacePath, stamp: i64) -> Result<()> {
    db.prepare_cached("UPDATE files SET stamp = ? WHERE workspace = ? AND folded = ? AND path = ?")?
        .execute(params![stamp, id, path.folded(), path])
        .map(drop)
}

/// Sets a path's row, or with `None` removes it.
pub fn set(
    db: &Connection,
    id: &WorkspaceId,
    path: &WorkspacePath,
    entry: Option<&LedgerEntry>,
) -> Result<()> {
    let old = one(db, id, path)?;
    match entry {
        Some(entry) => db
            .prepare_cached("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)")?
            .execute(params![id, path.folded(), path, entry.size, entry.sha256, entry.stamp])?,
        None => db
            .prepare_cached("DELETE FROM files WHERE workspace = ? AND folded = ? AND path = ?")?
            .execute(params![id, path.folded(), path])?,
    };
    let bytes = entry.map_or(0, |entry| entry.size) - old.as_ref().map_or(0, |old| old.size);
    let files = i64::from(entry.is_some()) - i64::from(old.is_some());
    db.prepare_cached(
        "UPDATE workspaces SET bytes_used = bytes_used + ?, files_used = files_used + ? WHERE id = ?",
    )?
    .execute(params![bytes, files, id])
    .map(drop)
}

/// A file that, letter case aside, is `path` or lies below it, leaving out those that `leaving` picks.
pub fn at_or_below(
    db: &Connection,
    id: &WorkspaceId,
    path: &WorkspacePath,
    leaving: impl Fn(&WorkspacePath) -> bool,
) -> Result<Option<WorkspacePath>> {
    // `0` is the character after `/`.
    let query = "SELECT path FROM files WHERE workspace = ?1 AND folded = ?2
                 UNION ALL SELECT path FROM files WHERE workspace = ?1 AND folded > ?2 || '/' AND folded < ?2 || '0'";
    let mut query = db.prepare_cached(query)?;
    let mut rows = query.query_map(params![id, path.folded()], |row| row.get(0))?;
    rows.find(|row| !row.as_ref().is_ok_and(&leaving)).transpose()
}
