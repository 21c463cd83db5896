//! Write intents and history, which are the same rows: an intent that is carried out becomes a revision.

use super::ledger;
use super::versions::{self, KEPT_REVISIONS};
use crate::base::WorkspaceId;
use crate::blobs::Fingerprint;
use crate::sql::{Sql, SqlResult as Result, SqlRow, values};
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

fn change(row: &SqlRow) -> Result<ChangeRow> {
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
pub fn open_intent(db: Sql, seen: &Workspace) -> Result<bool> {
    let open = "UPDATE workspaces SET unsettled = true
                WHERE id = ? AND lease_epoch = ? AND data_revision = ? AND NOT unsettled";
    Ok(db.count(open, values![seen.id, seen.lease_epoch, seen.data_revision])? == 1)
}

/// Adds one path's change to the open intent. The content that it brings must be kept by the time this commits.
pub fn intend(db: Sql, id: &WorkspaceId, row: &ChangeRow) -> Result<()> {
    db.run(
        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        values![
            id,
            row.revision,
            row.path,
            row.kind,
            row.author,
            row.at_ms,
            row.size,
            row.sha256,
            row.old_sha256
        ],
    )?;
    let new = row.sha256.clone().map(|sha256| Fingerprint { sha256, size: row.size });
    new.map_or(Ok(()), |new| versions::add(db, id, &row.path, row.revision, &new))
}

/// The size that the open intent gives `path`.
pub fn intended_size(db: Sql, seen: &Workspace, path: &WorkspacePath) -> Result<Option<i64>> {
    db.one(
        "SELECT size FROM changes WHERE workspace = ? AND revision = ? AND path = ?",
        values![seen.id, seen.data_revision + 1, path],
        |row| row.get(0),
    )
}

pub fn intent(db: Sql, seen: &Workspace) -> Result<Vec<ChangeRow>> {
    db.all(select!("WHERE workspace = ? AND revision > ?"), values![seen.id, seen.data_revision], change)
}

/// Makes the intent a revision, and thins history if it has passed `max_bytes`. Returns whether it did that.
pub fn close_intent(
    db: Sql,
    seen: &Workspace,
    changes: &[ChangeRow],
    max_bytes: Option<i64>,
) -> Result<bool> {
    let (id, revision, mut kept) = (&seen.id, seen.data_revision + 1, seen.history_bytes);
    for row in changes.iter().filter(|row| row.old_sha256.is_some()) {
        kept += versions::at(db, id, &row.path, seen.data_revision)?.map_or(0, |held| held.size);
    }
    let close = "UPDATE workspaces SET unsettled = false, data_revision = ?, history_bytes = ? WHERE id = ? AND state != 'deleting'";
    // A delete does not wait for a frozen writer, which must not put names and hashes back when it wakes.
    if db.count(close, values![revision, kept, id])? == 0 {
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
    db.count("UPDATE workspaces SET history_bytes = ? WHERE id = ?", values![left, id]).map(|_| true)
}

/// Counts the write as late if the lease that it was made under has been voided since.
pub fn note_if_late(db: Sql, seen: &Workspace) -> Result<()> {
    db.run(
        "UPDATE workspaces SET late_writes = late_writes + 1 WHERE id = ? AND lease_epoch != ?",
        values![seen.id, seen.lease_epoch],
    )
}

pub fn drop_intent(db: Sql, seen: &Workspace, outcome_unknown: bool) -> Result<()> {
    let beyond = values![seen.id, seen.data_revision];
    db.run("DELETE FROM changes WHERE workspace = ? AND revision > ?", beyond)?;
    db.run("DELETE FROM versions WHERE workspace = ? AND since > ?", beyond)?;
    db.run("DELETE FROM labels WHERE workspace = ? AND since > ?", beyond)?;
    let close = "UPDATE workspaces SET unsettled = false, unknown_writes = unknown_writes + ? WHERE id = ?";
    db.run(close, values![outcome_unknown, seen.id])
}

/// Moves on to `reached`, a revision that the registry has no record of, and notes those in between as missing.
pub fn skip_to(db: Sql, seen: &Workspace, reached: i64) -> Result<()> {
    drop_intent(db, seen, false)?;
    if reached > seen.data_revision {
        db.run("INSERT INTO gaps VALUES (?, ?, ?)", values![seen.id, seen.data_revision + 1, reached + 1])?;
        db.run("UPDATE workspaces SET data_revision = ? WHERE id = ?", values![reached, seen.id])?;
    }
    Ok(())
}

/// For `path`, or for each path, its first change after `revision`: what that replaced is what `revision` had.
pub fn first_after(
    db: Sql,
    id: &WorkspaceId,
    revision: i64,
    path: Option<&WorkspacePath>,
) -> Result<Vec<ChangeRow>> {
    match path {
        Some(path) => db.all(select!("INDEXED BY changes_by_path WHERE workspace = ? AND revision > ? AND path = ? ORDER BY revision LIMIT 1"), values![id, revision, path], change),
                None => db.all(select!("WHERE workspace = ?1 AND (revision, path) IN (
                SELECT min(revision), path FROM changes WHERE workspace = ?1 AND revision > ?2 GROUP BY path) ORDER BY path"), values![id, revision], change),
    }
}

/// Newest first, from revision `newest` down, after skipping `skip` rows.
pub fn page(
    db: Sql,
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
            "WHERE workspace = ?1 AND CAST(?2 AS TEXT) IS NULL AND revision <= ?3 ORDER BY revision DESC, path DESC LIMIT ?5 OFFSET ?4"
        ),
    };
    db.all(query, values![id, path, newest, skip, limit], change)
}

/// Erases a path's earlier versions and their hashes, since a short secret can be guessed from its hash.
/// Returns how many versions there were.
pub fn purge(db: Sql, id: &WorkspaceId, path: &WorkspacePath) -> Result<usize> {
    let erase = "DELETE FROM versions WHERE workspace = ?1 AND path = ?2 AND since IN
                 (SELECT since FROM spans WHERE workspace = ?1 AND path = ?2 AND until IS NOT NULL)";
    let erased = db.count(erase, values![id, path])?;
    let current = ledger::sha256(db, id, path)?;
    db.run(
        "UPDATE changes SET old_sha256 = CASE WHEN old_sha256 IS NOT NULL THEN ?4 END, sha256 = CASE WHEN sha256 IS NULL OR sha256 = ?3 THEN sha256 ELSE ?4 END
         WHERE workspace = ?1 AND path = ?2",
        values![id, path, current, PURGED],
    )?;
    let recount = "UPDATE workspaces SET history_bytes =
                   (SELECT coalesce(sum(size), 0) FROM spans WHERE workspace = ?1 AND until IS NOT NULL)
                   WHERE id = ?1";
    db.count(recount, values![id]).map(|_| erased)
}
