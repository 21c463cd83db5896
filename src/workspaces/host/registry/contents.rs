//! The small contents that versions name. Keeping them here saves the syncs that a file of their own would take.

use std::collections::HashSet;

use crate::base::WorkspaceId;
use crate::sql::{Sql, SqlResult as Result, values};

pub fn get(db: Sql, id: &WorkspaceId, sha256: &str) -> Result<Option<Vec<u8>>> {
    db.value("SELECT content FROM contents WHERE workspace = ? AND sha256 = ?", values![id, sha256])
}

pub fn has(db: Sql, id: &WorkspaceId, sha256: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM contents WHERE workspace = ? AND sha256 = ?", values![id, sha256])
}

/// A copy that is there already stays, unless it is damaged.
pub fn add(db: Sql, id: &WorkspaceId, sha256: &str, content: &[u8]) -> Result<()> {
    let add = "INSERT INTO contents SELECT id, ?2, ?3 FROM workspaces WHERE id = ?1 AND state != 'deleting'
               ON CONFLICT (workspace, sha256) DO UPDATE SET content = excluded.content WHERE contents.content != excluded.content";
    db.run(add, values![id, sha256, content])
}

pub fn remove(db: Sql, id: &WorkspaceId, sha256: &str) -> Result<()> {
    db.run("DELETE FROM contents WHERE workspace = ? AND sha256 = ?", values![id, sha256])
}

/// The hashes of those that are here.
pub fn all(db: Sql, id: &WorkspaceId) -> Result<Vec<String>> {
    db.all("SELECT sha256 FROM contents WHERE workspace = ?", values![id], |row| row.get(0))
}

/// The hashes that a version names, whether the content is here or a blob.
pub fn wanted(db: Sql, id: &WorkspaceId) -> Result<HashSet<String>> {
    db.all("SELECT sha256 FROM versions WHERE workspace = ?", values![id], |row| row.get(0))
}
