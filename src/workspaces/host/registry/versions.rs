//! Which contents files hold and have held, and which revisions can still be had from them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::labels;
use super::thinning::{self, Earlier};
use crate::base::WorkspaceId;
use crate::blobs::Fingerprint;
use crate::sql::{Sql, SqlResult as Result, values};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::MAX_FILE_BYTES;

/// How many revisions back a workspace can be restored as a whole, and how many earlier versions it keeps.
pub const KEPT_REVISIONS: i64 = 100_000;

/// What `path` held at `revision`, if that is kept.
pub fn at(db: Sql, id: &WorkspaceId, path: &WorkspacePath, revision: i64) -> Result<Option<Fingerprint>> {
    let query = "SELECT sha256, size, until FROM spans WHERE workspace = ? AND path = ? AND since <= ?
                 ORDER BY since DESC LIMIT 1";
    let latest: Option<(Fingerprint, Option<i64>)> = db.one(query, values![id, path, revision], |row| {
        Ok((Fingerprint { sha256: row.get(0)?, size: row.get(1)? }, row.get(2)?))
    })?;
    Ok(latest.filter(|(_, until)| until.is_none_or(|until| until > revision)).map(|(held, _)| held))
}

pub fn add(db: Sql, id: &WorkspaceId, path: &WorkspacePath, since: i64, held: &Fingerprint) -> Result<()> {
    db.run("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", values![id, path, since, held.sha256, held.size])
}

/// Notes what `path` holds at `revision`, the newest, unless that is noted already. Format 1 kept no current text.
pub fn add_if_missing(
    db: Sql,
    id: &WorkspaceId,
    path: &WorkspacePath,
    revision: i64,
    held: &Fingerprint,
) -> Result<()> {
    if at(db, id, path, revision)?.is_some() {
        return Ok(());
    }
    let written = "SELECT coalesce(max(revision), 0) FROM changes INDEXED BY changes_by_path
                   WHERE workspace = ? AND path = ? AND revision <= ?";
    let since = db.value(written, values![id, path, revision])?.unwrap_or(0);
    add(db, id, path, since, held)
}

/// The files of the ledger whose current text is not kept.
pub fn missing(db: Sql, id: &WorkspaceId) -> Result<Vec<WorkspacePath>> {
    let query = "SELECT path FROM files WHERE workspace = ?1 AND sha256 IS NOT NULL
                 AND coalesce((SELECT max(since) FROM versions WHERE workspace = ?1 AND path = files.path), -1)
                   < coalesce((SELECT max(revision) FROM changes INDEXED BY changes_by_path
                               WHERE workspace = ?1 AND path = files.path), 0)";
    db.all(query, values![id], |row| row.get(0))
}

/// Drops earlier versions until they fit `max_bytes` with some room to spare, and the changes up to `forgotten` that
/// replaced none of those that stay. Returns the bytes that are left.
pub fn thin(db: Sql, id: &WorkspaceId, max_bytes: i64, forgotten: i64) -> Result<i64> {
    // A blob that a file still holds takes no room of history's, so moving a large file costs it nothing.
    let query = "SELECT path, since, until,
                        CASE WHEN size > ?2 AND sha256 IN (SELECT sha256 FROM files WHERE workspace = ?1) THEN 0 ELSE size END,
                        path NOT IN (SELECT path FROM files WHERE workspace = ?1)
                 FROM spans WHERE workspace = ?1 AND until IS NOT NULL";
    let earlier: Vec<Earlier> = db.all(query, values![id, MAX_FILE_BYTES as i64], |row| {
        let span = row.get(1)?..row.get(2)?;
        Ok(Earlier { path: row.get(0)?, span, size: row.get(3)?, removed: row.get(4)? })
    })?;
    let mut left: i64 = earlier.iter().map(|version| version.size).sum();
    let erase = "DELETE FROM versions WHERE workspace = ? AND path = ? AND since = ?";
    for version in thinning::surplus(&earlier, max_bytes, KEPT_REVISIONS) {
        db.run(erase, values![id, version.path, version.span.start])?;
        left -= version.size;
    }
    if forgotten > 0 {
        let forget = "DELETE FROM changes WHERE workspace = ?1 AND revision <= ?2 AND (path, revision) NOT IN
                      (SELECT path, until FROM spans WHERE workspace = ?1 AND since < ?2 AND until IS NOT NULL)";
        db.run(forget, values![id, forgotten])?;
        labels::thin(db, id)?;
    }
    Ok(left)
}

/// Whether `revision` went missing with a part of the registry.
pub fn is_in_gap(db: Sql, id: &WorkspaceId, revision: i64) -> Result<bool> {
    db.exists("SELECT 1 FROM gaps WHERE workspace = ?1 AND since <= ?2 AND ?2 < until", values![id, revision])
}

/// Those of `revisions` to which the whole workspace can go back. A purged text is in nobody's way.
pub fn whole(db: Sql, id: &WorkspaceId, mut revisions: BTreeSet<i64>) -> Result<BTreeSet<i64>> {
    let Some(&oldest) = revisions.first() else { return Ok(revisions) };
    let query = "SELECT since, until FROM gaps WHERE workspace = ?1
                 UNION ALL SELECT since, until FROM (
                     SELECT path, revision AS until,
                            (SELECT coalesce(max(revision), 0) FROM changes INDEXED BY changes_by_path
                             WHERE workspace = ?1 AND path = later.path AND revision < later.revision) AS since
                     FROM changes AS later WHERE workspace = ?1 AND revision > ?2 AND old_sha256 != ''
                 ) AS replaced WHERE NOT EXISTS (
                     SELECT 1 FROM versions WHERE workspace = ?1 AND path = replaced.path
                     AND since >= replaced.since AND since < replaced.until
                 )";
    let holes: Vec<Range<i64>> = db.all(query, values![id, oldest], |row| Ok(row.get(0)?..row.get(1)?))?;
    for hole in holes {
        while let Some(&inside) = revisions.range(hole.clone()).next() {
            revisions.remove(&inside);
        }
    }
    Ok(revisions)
}
