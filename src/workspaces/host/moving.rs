//! Copies every workspace of a home into a new fleet's database, and reads all of it back.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::export::CopiesEveryWorkspace;
use super::registry::{blobs, contents, ledger};
use super::rows::keep_content;
use super::store::Store;
use crate::base::{Refusal, WorkspaceId, refusal};
use crate::blobs::Fingerprint;
use crate::guard::Permit;
use crate::home::{Access, PATIENCE};
use crate::sql::{Sql, SqlResult, copy_table, values};
use crate::workspaces::workspace::{Drift, Workspace};

/// Each with the columns that are copied, the one that names the workspace, and an order.
const TABLES: [(&str, &str, &str, &str); 6] = [
    (
        "workspaces",
        "id, owner, credential, state, state_version, data_revision, bytes_used, files_used, history_bytes, \
         owned_since_ms, last_attached_ms, lease_epoch, unknown_writes, late_writes, name, shares",
        "id",
        "id",
    ),
    ("files", "workspace, folded, path, size, sha256", "workspace", "folded, path"),
    (
        "changes",
        "workspace, revision, path, kind, author, at_ms, size, sha256, old_sha256",
        "workspace",
        "revision, path",
    ),
    ("versions", "workspace, path, since, sha256, size", "workspace", "path, since"),
    ("gaps", "workspace, since, until", "workspace", "since"),
    ("labels", "workspace, path, since, labels", "workspace", "path, since"),
];

#[derive(Debug, Default, serde::Serialize)]
pub struct MovedWorkspaces {
    pub workspaces: usize,
    pub files: i64,
    pub bytes: i64,
    /// Links, oversized files and the like, which no call could read either.
    pub unprocessable_items: usize,
}

impl Store {
    /// No gateway may run meanwhile. What was cut off or changed on the host is recorded first.
    pub fn move_into(
        &self,
        _: &Permit<impl CopiesEveryWorkspace>,
        to: Sql,
    ) -> Result<MovedWorkspaces, Refusal> {
        let mut moved = MovedWorkspaces::default();
        self.check_registry()?;
        for Workspace { id, lost, .. } in
            self.workspaces_and_folders()?.into_iter().filter(Workspace::is_whole)
        {
            lost.map_or(Ok(()), |_| Err(refusal!(WrongState, "fleet-lost-workspace", id = id.as_str())))?;
            self.settle(&self.lock(&id, Access::Exclusive, PATIENCE)?)?;
            let locked = self.lock(&id, Access::Exclusive, PATIENCE)?;
            self.catch_up(&locked, &Drift::new(), super::drift::HOST, None)?;
            let found = self.compare(&locked, &Drift::new())?;
            for (table, columns, key, order) in TABLES {
                let which = format!("WHERE {key} = ? ORDER BY {order}");
                self.registry.read(|from| copy_table(from, to, table, columns, &which, values![id]))?;
            }
            let (whole, files) =
                (self.move_contents(&id, to)?, self.registry.read(|db| ledger::all(db, &id))?);
            if let Some((path, _)) =
                files.iter().find(|(_, it)| !it.sha256.as_ref().is_some_and(|it| whole.contains(it)))
            {
                return Err(refusal!(
                    StorageFailed,
                    "fleet-unreadable-file",
                    id = id.as_str(),
                    path = path.as_str()
                ));
            }
            moved.workspaces += 1;
            moved.files += files.len() as i64;
            moved.bytes += files.values().map(|file| file.size).sum::<i64>();
            moved.unprocessable_items += found.unprocessable;
        }
        Ok(moved)
    }

    /// Gives the hashes of those that were read back from the database whole.
    fn move_contents(&self, id: &WorkspaceId, to: Sql) -> Result<HashSet<String>, Refusal> {
        let query = "SELECT DISTINCT sha256, size FROM versions WHERE workspace = ?";
        let all: Vec<Fingerprint> = self.registry.read(|db| {
            db.all(query, values![id], |row| Ok(Fingerprint { sha256: row.get(0)?, size: row.get(1)? }))
        })?;
        let mut whole = HashSet::new();
        for content in all {
            let Some(from) = self.open_kept(id, content.clone())? else { continue };
            keep_content(to, id, &content, from)?;
            if read_back(to, id, &content.sha256)? != content.sha256 {
                return Err(Refusal::storage(format_args!("verify {id}"), "a content came back changed"));
            }
            whole.insert(content.sha256);
        }
        Ok(whole)
    }
}

/// Of a content as the transaction that wrote it sees it.
fn read_back(db: Sql, id: &WorkspaceId, sha256: &str) -> SqlResult<String> {
    let (mut hash, mut number) = (Sha256::new(), 0);
    hash.update(contents::get(db, id, sha256)?.unwrap_or_default());
    if let Some(blob) = blobs::find(db, id, sha256)? {
        while let Some(part) = blobs::part(db, &blob, number)? {
            hash.update(part);
            number += 1;
        }
    }
    Ok(hex::encode(hash.finalize()))
}
