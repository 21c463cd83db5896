//! Write intents and history, which are the same rows: an intent that is carried out becomes a revision.

use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::ledger;
use crate::base::WorkspaceId;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::Workspace;

/// How many revisions back a workspace remembers what changed.
pub const KEPT_REVISIONS: i64 = 100_000;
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

/// Records the changes with the content that they replace. False if the workspace is no longer as it was seen.
pub fn open_intent<'a>(
    db: &Connection,
    seen: &Workspace,
    changes: impl Iterator<Item = (&'a ChangeRow, Option<&'a [u8]>)>,
) -> Result<bool> {
    let open = "UPDATE workspaces SET unsettled = 1
                WHERE id = ? AND lease_epoch = ? AND data_revision = ? AND NOT unsettled";
    if db.prepare_cached(open)?.execute(params![seen.id, seen.lease_epoch, seen.data_revision])? == 0 {
        return Ok(false);
    }
    for (row, old) in changes {
        db.prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(params![
            seen.id,
            row.revision,
            row.path,
            row.kind,
            row.author,
            row.at_ms,
            row.size,
            row.sha256,
            row.old_sha256
        ])?;
        if let Some(old) = old {
            db.prepare_cached("INSERT INTO versions VALUES (?, ?, ?, ?)")?.execute(params![
                seen.id,
                row.revision,
                row.path,
                old
            ])?;
        }
    }
    Ok(true)
}

pub fn intent(db: &Connection, seen: &Workspace) -> Result<Vec<ChangeRow>> {
    db.prepare_cached(select!("WHERE workspace = ? AND revision > ?"))?
        .query_map(params![seen.id, seen.data_revision], change)?
        .collect()
}

/// Makes the intent a revision, and drops the oldest versions until at most `max_bytes` of them are left.
pub fn close_intent(
    db: &Connection,
    seen: &Workspace,
    changes: &[ChangeRow],
    max_bytes: Option<i64>,
) -> Result<()> {
    let (id, revision) = (&seen.id, seen.data_revision + 1);
    let added = "SELECT coalesce(sum(length(content)), 0) FROM versions WHERE workspace = ? AND revision = ?";
    let mut kept = seen.history_bytes
        + db.prepare_cached(added)?.query_row(params![id, revision], |row| row.get::<_, i64>(0))?;
    let forgotten = revision - KEPT_REVISIONS;
    let oldest = "SELECT rowid, revision, length(content) FROM versions WHERE workspace = ? ORDER BY revision, path LIMIT 1";
    let figures = |row: &Row| Ok((row.get::<_, i64>(0)?, row.get::<_, i64>(1)?, row.get::<_, i64>(2)?));
    while let Some((row, replaced_at, bytes)) =
        db.prepare_cached(oldest)?.query_row([id], figures).optional()?
    {
        if replaced_at > forgotten && max_bytes.is_none_or(|max| kept <= max) {
            break;
        }
        db.prepare_cached("DELETE FROM versions WHERE rowid = ?")?.execute([row])?;
        kept -= bytes;
    }
    db.prepare_cached("DELETE FROM changes WHERE workspace = ? AND revision <= ?")?
        .execute(params![id, forgotten])?;
    let close = "UPDATE workspaces SET unsettled = 0, data_revision = ?, history_bytes = ?
                 WHERE id = ? AND state != 'deleting'";
    // A delete does not wait for a frozen writer, which must not put names and hashes back when it wakes.
    if db.prepare_cached(close)?.execute(params![revision, kept, id])? == 0 {
        return Ok(());
    }
    for row in changes {
        let entry =
            row.sha256.is_some().then(|| ledger::LedgerEntry { size: row.size, sha256: row.sha256.clone() });
        ledger::set(db, id, &row.path, entry.as_ref())?;
    }
    Ok(())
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
    db.execute("DELETE FROM versions WHERE workspace = ? AND revision > ?", beyond)?;
    let close = "UPDATE workspaces SET unsettled = 0, unknown_writes = unknown_writes + ? WHERE id = ?";
    db.execute(close, params![outcome_unknown, seen.id]).map(drop)
}

/// What `row`'s path held before `row` changed it, if that is still kept.
pub fn replaced(db: &Connection, id: &WorkspaceId, row: &ChangeRow) -> Result<Option<Vec<u8>>> {
    db.prepare_cached("SELECT content FROM versions WHERE workspace = ? AND revision = ? AND path = ?")?
        .query_row(params![id, row.revision, row.path], |row| row.get(0))
        .optional()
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
    let erased = db.execute("DELETE FROM versions WHERE workspace = ? AND path = ?", params![id, path])?;
    let current = ledger::one(db, id, path)?.and_then(|entry| entry.sha256);
    db.execute(
        "UPDATE changes SET old_sha256 = iif(old_sha256 IS NULL, NULL, ?4), sha256 = iif(sha256 IS NULL OR sha256 = ?3, sha256, ?4)
         WHERE workspace = ?1 AND path = ?2",
        params![id, path, current, PURGED],
    )?;
    let recount = "UPDATE workspaces SET history_bytes =
                   (SELECT coalesce(sum(length(content)), 0) FROM versions WHERE workspace = ?1) WHERE id = ?1";
    db.execute(recount, [id]).map(|_| erased)
}
