//! A fleet's contents of over 48 KiB, in parts, so that they come and go as streams.

use crate::base::WorkspaceId;
use crate::blobs::Fingerprint;
use crate::sql::{Sql, SqlResult as Result, values};

pub fn draft(db: Sql, draft: &str, id: &WorkspaceId) -> Result<()> {
    db.run("INSERT INTO blobs (id, workspace) VALUES (?, ?)", values![draft, id])
}

/// Where it stands `alone`, outside a transaction, it need not wait for the disk: [`keep`] counts what is there.
pub fn append(db: Sql, draft: &str, number: i64, bytes: &[u8], alone: bool) -> Result<()> {
    let append = "INSERT INTO blob_parts VALUES (?, ?, ?)
        RETURNING CASE WHEN ? THEN set_config('synchronous_commit', 'off', true) END";
    db.count(append, values![draft, number, bytes, alone]).map(drop)
}

/// Makes a draft the blob of its hash, unless there is one. False if it is not whole.
pub fn keep(db: Sql, draft: &str, id: &WorkspaceId, content: &Fingerprint) -> Result<bool> {
    if has(db, id, &content.sha256)? {
        return Ok(true);
    }
    let keep = "UPDATE blobs SET sha256 = ?3 WHERE id = ?1 AND workspace = ?2
        AND ?4 = (SELECT sum(length(bytes)) FROM blob_parts WHERE blob = ?1)";
    Ok(db.count(keep, values![draft, id, content.sha256, content.size])? == 1)
}

pub fn discard(db: Sql, draft: &str) -> Result<()> {
    db.run("DELETE FROM blobs WHERE id = ? AND sha256 IS NULL", values![draft])
}

pub fn has(db: Sql, id: &WorkspaceId, sha256: &str) -> Result<bool> {
    Ok(find(db, id, sha256)?.is_some())
}

pub fn find(db: Sql, id: &WorkspaceId, sha256: &str) -> Result<Option<String>> {
    db.value("SELECT id FROM blobs WHERE workspace = ? AND sha256 = ?", values![id, sha256])
}

pub fn part(db: Sql, blob: &str, number: i64) -> Result<Option<Vec<u8>>> {
    db.value("SELECT bytes FROM blob_parts WHERE blob = ? AND number = ?", values![blob, number])
}

/// Erases the contents of either size that no version names.
pub fn sweep(db: Sql, id: &WorkspaceId) -> Result<()> {
    ["contents", "blobs"].iter().try_for_each(|table| {
        let erase = format!(
            "DELETE FROM {table} WHERE workspace = ?1 AND sha256 IN (
                SELECT sha256 FROM {table} WHERE workspace = ?1 EXCEPT SELECT sha256 FROM versions WHERE workspace = ?1)"
        );
        db.run(&erase, values![id])
    })
}
