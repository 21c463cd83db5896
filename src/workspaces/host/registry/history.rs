//! Write intents and history, which are the same rows: an intent that is carried out becomes a revision.

use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::ledger;
use super::versions::{self, KEPT_REVISIONS};
use crate::base::WorkspaceId;
use crate::blobs::Fingerprint;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::Workspace;

/// How often a history that is never short of room forgets the changes beyond [`KEPT_REVISIONS`].
const FORGET_EVERY: i64 = 4096;
/// What stands in place of a hash that was purged.
pub const PURGED: &str = "";

#[derive(Clone, Debug)]
pub struct ChangeRow {
    pub revision: i64,
    pub path: WorkspacePath,
    pub kind: String,
    pub author: String,
    pub at_ms: i64,
    pub size: i64,
    pub sha256: Option<String>,
    pub old_sha256: Option<String>,
}

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT revision, path, kind, author, at_ms, size, sha256, old_sha256 FROM changes ", $rest)
    };
}

fn change(row: &Row) -> Result<ChangeRow> {
    Ok(ChangeRow {
        revision: row.get(0)?,
        path: row.get(1)?,
        kind: row.get(2)?,
        author: row.get(3)?,
        at_ms: row.get(4)?,
        size: row.get(5)?,
        sha256: row.get(6)?,
        old_sha256: row.get(7)?,
    })
}

/// False if the workspace is no longer as it was seen.
pub fn open_intent(db: &Connection, seen: &Workspace) -> Result<bool> {
    let open = "UPDATE workspaces SET unsettled = 1
                WHERE id = ? AND lease_epoch = ? AND data_revision = ? AND NOT unsettled";
    Ok(db.prepare_cached(open)?.execute(params![seen.id, seen.lease_epoch, seen.data_revision])? == 1)
}

/// Adds one path's change to the open intent. The content that it brings must be kept by the time this commits.
pub fn intend(db: &Connection, id: &WorkspaceId, row: &ChangeRow) -> Result<()> {
    db.prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(params![
        id,
        row.revision,
        row.path,
        row.kind,
        row.author,
        row.at_ms,
        row.size,
        row.sha256,
        row.old_sha256
    ])?;
    let new = row.sha256.clone().map(|sha256| Fingerprint { sha256, size: row.size });
    new.map_or(Ok(()), |new| versions::add(db, id, &row.path, row.revision, &new))
}

/// The size that the open intent gives `path`.
pub fn intended_size(db: &Connection, seen: &Workspace, path: &WorkspacePath) -> Result<Option<i64>> {
    db.prepare_cached("SELECT size FROM changes WHERE workspace = ? AND revision = ? AND path = ?")?
        .query_row(params![seen.id, seen.data_revision + 1, path], |row| row.get(0))
        .optional()
}

pub fn intent(db: &Connection, seen: &Workspace) -> Result<Vec<ChangeRow>> {
    db.prepare_cached(select!("WHERE workspace = ? AND revision > ?"))?
        .query_map(params![seen.id, seen.data_revision], change)?
        .collect()
}

/// Makes the intent a revision, and thins history if it has passed `max_bytes`. Returns whether it did that.
pub fn close_intent(
    db: &Connection,
    seen: &Workspace,
    changes: &[ChangeRow],
    max_bytes: Option<i64>,
) -> Result<bool> {
    let (id, revision, mut kept) = (&seen.id, seen.data_revision + 1, seen.history_bytes);
    for row in changes {
        kept += versions::at(db, id, &row.path, seen.data_revision)?.map_or(0, |held| held.size);
    }
    let close = "UPDATE workspaces SET unsettled = 0, data_revision = ?, history_bytes = ?
                 WHERE id = ? AND state != 'deleting'";
    // A delete does not wait for a frozen writer, which must not put names and hashes back when it wakes.
    if db.prepare_cached(close)?.execute(params![revision, kept, id])? == 0 {
        return Ok(false);
    }
    for row in changes {
        let entry = ledger::LedgerEntry { size: row.size, sha256: row.sha256.clone(), stamp: None };
        ledger::set(db, id, &row.path, row.sha256.is_some().then_some(&entry))?;
    }
    let forgotten = revision - KEPT_REVISIONS;
    let is_due = |max: &i64| kept > *max || (forgotten > 0 && forgotten % FORGET_EVERY == 0);
    let Some(max_bytes) = max_bytes.filter(is_due) else { return Ok(false) };
    let left = versions::thin(db, id, max_bytes, forgotten)?;
    db.execute("UPDATE workspaces SET history_bytes = ? WHERE id = ?", params![left, id]).map(|_| true)
}

/// Counts the write as late if the lease that it was made under has been voided since.
pub fn note_if_late(db: &Connection, seen: &Workspace) -> Result<()> {
    db.prepare_cached(
        "UPDATE workspaces SET late_writes = late_writes + 1 WHERE id = ? AND lease_epoch != ?",
    )?
    .execute(params![seen.id, seen.lease_epoch])
    .map(drop)
}

pub fn drop_intent(db: &Connection, seen: &Workspace, outcome_unknown: bool) -> Result<()> {
    let beyond = params![seen.id, seen.data_revision];
    db.execute("DELETE FROM changes WHERE workspace = ? AND revision > ?", beyond)?;
    db.execute("DELETE FROM versions WHERE workspace = ? AND since > ?", beyond)?;
    db.execute("DELETE FROM labels WHERE workspace = ? AND since > ?", beyond)?;
    let close = "UPDATE workspaces SET unsettled = 0, unknown_writes = unknown_writes + ? WHERE id = ?";
    db.execute(close, params![outcome_unknown, seen.id]).map(drop)
}

/// Moves on to `reached`, a revision that the registry has no record of, and notes those in between as missing.
pub fn skip_to(db: &Connection, seen: &Workspace, reached: i64) -> Result<()> {
    drop_intent(db, seen, false)?;
    if reached > seen.data_revision {
        db.execute(
            "INSERT INTO gaps VALUES (?, ?, ?)",
            params![seen.id, seen.data_revision + 1, reached + 1],
        )?;
        db.execute("UPDATE workspaces SET data_revision = ? WHERE id = ?", params![reached, seen.id])?;
    }
    Ok(())
}

/// For `path`, or for each path, its first change after `revision`: what that replaced is what `revision` had.
pub fn first_after(
    db: &Connection,
    id: &WorkspaceId,
    revision: i64,
    path: Option<&WorkspacePath>,
) -> Result<Vec<ChangeRow>> {
    match path {
        Some(path) => db
            .prepare_cached(select!("INDEXED BY changes_by_path WHERE workspace = ? AND revision > ? AND path = ? ORDER BY revision LIMIT 1"))?
            .query_map(params![id, revision, path], change)?
            .collect(),
        // Beside `min`, SQLite takes the other columns from the row that has the minimum.
        None => db
            .prepare_cached(
                "SELECT min(revision), path, kind, author, at_ms, size, sha256, old_sha256 FROM changes
                 WHERE workspace = ? AND revision > ? GROUP BY path",
            )?
            .query_map(params![id, revision], change)?
            .collect(),
    }
}

/// Newest first, from revision `newest` down, after skipping `skip` rows.
pub fn page(
    db: &Connection,
    id: &WorkspaceId,
    path: Option<&WorkspacePath>,
    newest: i64,
    skip: i64,
    limit: i64,
) -> Result<Vec<ChangeRow>> {
    let query = match path {
        Some(_) => select!(
            "INDEXED BY changes_by_path WHERE workspace = ?1 AND path = ?2 AND revision <= ?3 ORDER BY revision DESC LIMIT ?5 OFFSET ?4"
        ),
        None => select!(
            "WHERE workspace = ?1 AND revision <= ?3 ORDER BY revision DESC, path DESC LIMIT ?5 OFFSET ?4"
        ),
    };
    db.prepare_cached(query)?.query_map(params![id, path, newest, skip, limit], change)?.collect()
}

/// Erases a path's earlier versions and their hashes, since a short secret can be guessed from its hash.
/// Returns how many versions there were.
pub fn purge(db: &Connection, id: &WorkspaceId, path: &WorkspacePath) -> Result<usize> {
    let erase = "DELETE FROM versions WHERE workspace = ?1 AND path = ?2 AND since IN
                 (SELECT since FROM spans WHERE workspace = ?1 AND path = ?2 AND until IS NOT NULL)";
    let erased = db.execute(erase, params![id, path])?;
    let current = ledger::sha256(db, id, path)?;
    db.execute(
        "UPDATE changes SET old_sha256 = iif(old_sha256 IS NULL, NULL, ?4), sha256 = iif(sha256 IS NULL OR sha256 = ?3, sha256, ?4)
         WHERE workspace = ?1 AND path = ?2",
        params![id, path, current, PURGED],
    )?;
    let recount = "UPDATE workspaces SET history_bytes =
                   (SELECT coalesce(sum(size), 0) FROM spans WHERE workspace = ?1 AND until IS NOT NULL)
                   WHERE id = ?1";
    db.execute(recount, [id]).map(|_| erased)
}
