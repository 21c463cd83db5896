//! The small contents that versions name. Keeping them here saves the syncs that a file of their own would take.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::base::WorkspaceId;

pub fn get(db: &Connection, id: &WorkspaceId, sha256: &str) -> Result<Option<Vec<u8>>> {
    db.prepare_cached("SELECT content FROM contents WHERE workspace = ? AND sha256 = ?")?
        .query_row(params![id, sha256], |row| row.get(0))
        .optional()
}

pub fn has(db: &Connection, id: &WorkspaceId, sha256: &str) -> Result<bool> {
    db.prepare_cached("SELECT 1 FROM contents WHERE workspace = ? AND sha256 = ?")?
        .exists(params![id, sha256])
}

/// A copy that is there already stays, unless it is damaged.
pub fn add(db: &Connection, id: &WorkspaceId, sha256: &str, content: &[u8]) -> Result<()> {
    let add = "INSERT INTO contents SELECT ?1, ?2, ?3 FROM workspaces WHERE id = ?1 AND state != 'deleting'
               ON CONFLICT DO UPDATE SET content = excluded.content WHERE content != excluded.content";
    db.prepare_cached(add)?.execute(params![id, sha256, content]).map(drop)
}

pub fn remove(db: &Connection, id: &WorkspaceId, sha256: &str) -> Result<()> {
    db.prepare_cached("DELETE FROM contents WHERE workspace = ? AND sha256 = ?")?
        .execute(params![id, sha256])
        .map(drop)
}

/// The hashes of those that are here.
pub fn all(db: &Connection, id: &WorkspaceId) -> Result<Vec<String>> {
    db.prepare_cached("SELECT sha256 FROM contents WHERE workspace = ?")?
        .query_map([id], |row| row.get(0))?
        .collect()
}

/// The hashes that a version names, whether the content is here or a blob.
pub fn wanted(db: &Connection, id: &WorkspaceId) -> Result<HashSet<String>> {
    db.prepare_cached("SELECT sha256 FROM versions WHERE workspace = ?")?
        .query_map([id], |row| row.get(0))?
        .collect()
}
