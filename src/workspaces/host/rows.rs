//! A fleet's workspace, which is nothing but rows. A change is one transaction, so it needs no intent and no settling.

use std::io::{Cursor, Read};

use super::files::{Found, WalkedFile};
use super::inheritance::Inheritance;
use super::plan::FileSwap;
use super::registry::history::{self, ChangeRow};
use super::registry::{blobs, contents, ledger, workspaces};
use super::staging::{NewContent, Origin};
use super::store::{Locked, Store, io_failure, lease_lost};
use super::uploads::{BlobReader, in_parts};
use crate::base::secret::random_hex;
use crate::base::{LabelSet, Refusal, WorkspaceId};
use crate::blobs::{ContentReader, Fingerprint};
use crate::sql::{Json, Sql, SqlError, SqlResult, SqlRow, values};
use crate::workspaces::actions::Author;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::MAX_FILE_BYTES;

/// An allowed change, with a row for each of its steps.
pub(super) struct Revising<'a> {
    pub locked: &'a Locked,
    pub rows: &'a [ChangeRow],
    pub steps: &'a [FileSwap],
    pub labels: &'a Inheritance<'a>,
}

impl Store {
    pub(super) fn commit_rows(
        &self,
        Revising { locked, rows, steps, labels }: Revising,
    ) -> Result<(), Refusal> {
        let (seen, id) = (&locked.workspace, &locked.workspace.id);
        locked.lock.as_ref().map_err(Refusal::clone)?;
        // Nobody can take the lease while the row is locked, but it can have run out.
        if matches!(labels.by, Author::Employee { .. }) && seen.lease_until_ms <= self.now_ms() {
            return Err(lease_lost());
        }
        self.conclude(&locked.lock, "record the revision", |db| {
            for (row, step) in rows.iter().zip(steps) {
                step.new.as_ref().map_or(Ok(()), |new| keep(db, id, new))?;
                history::intend(db, id, row)?;
                labels.pass_to(db, id, row)?;
            }
            let is_thinned = history::close_intent(db, seen, rows, labels.by.max_history_bytes())?;
            if is_thinned { blobs::sweep(db, id) } else { Ok(()) }
        })?;
        self.bring_the_copy_up_to(id, seen.data_revision + 1);
        Ok(())
    }

    /// A file as it is now, with its labels, in one round trip. Only a large one is fetched as it is read.
    pub(super) fn stored(
        &self,
        db: Sql,
        id: &WorkspaceId,
        path: &WorkspacePath,
    ) -> SqlResult<Option<(ContentReader, LabelSet)>> {
        let query = "SELECT sha256, size,
                (SELECT content FROM contents WHERE workspace = ?1 AND sha256 = files.sha256),
                (SELECT id FROM blobs WHERE workspace = ?1 AND sha256 = files.sha256),
                (SELECT labels FROM labels WHERE workspace = ?1 AND path = ?3 ORDER BY since DESC LIMIT 1)
            FROM files WHERE workspace = ?1 AND folded = ?2 AND path = ?3";
        let read = |row: &SqlRow| {
            let fingerprint = Fingerprint { sha256: row.get(0)?, size: row.get(1)? };
            let content = match (row.get::<Option<Vec<u8>>>(2)?, self.fleet()) {
                (None, Some(fleet)) => ContentReader::new(fingerprint, BlobReader::new(fleet, row.get(3)?)),
                (bytes, _) => ContentReader::new(fingerprint, Cursor::new(bytes.unwrap_or_default())),
            };
            Ok((content, row.get::<Option<Json<LabelSet>>>(4)?.map(|labels| labels.0).unwrap_or_default()))
        };
        db.one(query, values![id, path.folded(), path], read)
    }

    pub(super) fn find_in_the_ledger(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
    ) -> Result<Found<Fingerprint>, Refusal> {
        let id = &locked.workspace.id;
        let find = |db: Sql| {
            if let Some(file) = ledger::one(db, id, path)? {
                return Ok(Some(Found::File(Fingerprint {
                    sha256: file.sha256.unwrap_or_default(),
                    size: file.size,
                })));
            } else if ledger::at_or_below(db, id, path, &[].into())?.is_some_and(|other| other.is_below(path))
            {
                return Ok(Some(Found::Folder));
            }
            for above in std::iter::successors(path.parent(), WorkspacePath::parent) {
                if ledger::one(db, id, &above)?.is_some() {
                    return Ok(Some(Found::BelowFile));
                }
            }
            Ok(None)
        };
        Ok(self.look(locked, find)?.unwrap_or(Found::Nothing))
    }

    /// In order of path, each with its hash.
    pub(super) fn ledger_as_walked(
        &self,
        locked: &Locked,
    ) -> Result<Vec<(WalkedFile, Option<String>)>, Refusal> {
        let query = "SELECT path, size, sha256 FROM files WHERE workspace = ? ORDER BY path";
        let file = |row: &SqlRow| {
            Ok((WalkedFile { path: row.get(0)?, size: row.get(1)?, stamp: 0, changed_s: 0 }, row.get(2)?))
        };
        self.look(locked, |db| db.all(query, values![locked.workspace.id], file))
    }
}

fn keep(db: Sql, id: &WorkspaceId, NewContent { fingerprint, source }: &NewContent) -> SqlResult<()> {
    match source {
        Origin::Kept => Ok(()),
        Origin::Memory(bytes) => keep_content(db, id, fingerprint, &**bytes),
        Origin::Uploaded(upload) if blobs::keep(db, &upload.draft, id, fingerprint)? => Ok(()),
        _ => Err(SqlError::Unfit("the content has not arrived whole; send the file again".to_owned())),
    }
}

/// Within a transaction.
pub(super) fn keep_content(
    db: Sql,
    id: &WorkspaceId,
    content: &Fingerprint,
    mut from: impl Read,
) -> SqlResult<()> {
    let failed = io_failure("store the file");
    if content.size <= MAX_FILE_BYTES as i64 {
        let mut bytes = Vec::new();
        from.read_to_end(&mut bytes).map_err(failed)?;
        return contents::add(db, id, &content.sha256, &bytes);
    } else if blobs::has(db, id, &content.sha256)? {
        return Ok(());
    }
    let draft = random_hex::<16>();
    blobs::draft(db, &draft, id)?;
    in_parts(from, |number, part| blobs::append(db, &draft, number, part, false)).map_err(failed)?;
    let is_whole = blobs::keep(db, &draft, id, content)?;
    is_whole.then_some(()).ok_or_else(|| SqlError::Unfit("a content is not of its size".to_owned()))
}

pub(super) fn erase_rows(db: Sql, id: &WorkspaceId) -> SqlResult<()> {
    for table in ["versions", "changes", "files", "gaps", "labels", "contents", "blobs"] {
        db.run(&format!("DELETE FROM {table} WHERE workspace = ?"), values![id])?;
    }
    workspaces::erase(db, id)
}
