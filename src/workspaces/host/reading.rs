//! Reading a file, as it is or as it was, and packing all of them into an archive.

use std::io::Write;

use super::registry::history::{self, ChangeRow, KEPT_REVISIONS};
use super::registry::ledger;
use super::store::{Locked, Store, io_failure};
use crate::base::secret::sha256_hex;
use crate::base::{Code, Refusal};
use crate::guard::Permit;
use crate::workspaces::actions::{Archive, ReadFile};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::Workspace;

impl Store {
    pub fn read_file(&self, permit: Permit<ReadFile>) -> Result<Vec<u8>, Refusal> {
        let ReadFile { locked, path, revision, .. } = permit.into_action();
        locked.require_existing()?;
        let next_change = revision
            .map(|revision| self.changes_after(&locked.workspace, revision, Some(&path)))
            .transpose()?;
        let content = match next_change.and_then(|mut changes| changes.pop()) {
            Some(change) => self.replaced(&locked.workspace, &change)?,
            None => self.current(&locked, &path)?,
        };
        content.ok_or_else(Refusal::not_found)
    }

    /// Writes the files as a gzipped tar, below a folder named after the workspace.
    pub fn archive(&self, permit: Permit<Archive>, into: impl Write) -> Result<(), Refusal> {
        let locked = permit.into_action().locked;
        locked.require_existing()?;
        let files = self.files(&locked)?;
        let pack = || {
            let mut archive =
                tar::Builder::new(flate2::write::GzEncoder::new(into, flate2::Compression::fast()));
            for entry in files.walk()?.files {
                let Some(content) = files.find(&entry.path)?.into_file() else { continue };
                let mut header = tar::Header::new_gnu();
                header.set_size(content.len() as u64);
                header.set_mode(0o600);
                header.set_mtime(self.clock.now().as_second().unsigned_abs());
                archive.append_data(
                    &mut header,
                    format!("{}/{}", locked.workspace.id, entry.path),
                    content.as_slice(),
                )?;
            }
            archive.into_inner()?.finish().map(drop)
        };
        pack().map_err(io_failure("pack the workspace"))
    }

    pub(super) fn current(&self, locked: &Locked, path: &WorkspacePath) -> Result<Option<Vec<u8>>, Refusal> {
        let files = self.files(locked)?;
        if files.ignores_case() && self.is_alias(&locked.workspace, path)? {
            return Ok(None);
        }
        Ok(files.find(path).map_err(io_failure("read the file"))?.into_file())
    }

    /// Whether `path` is another file's name in another letter case. A file system that ignores case would
    /// open that file, past any policy that names it.
    pub(super) fn is_alias(&self, workspace: &Workspace, path: &WorkspacePath) -> Result<bool, Refusal> {
        let id = &workspace.id;
        self.registry.read(|db| {
            Ok(ledger::one(db, id, path)?.is_none()
                && ledger::at_or_below(db, id, path, |_| false)?
                    .is_some_and(|other| other.folded() == path.folded()))
        })
    }

    /// For `path`, or for each path, its first change after `revision`.
    pub(super) fn changes_after(
        &self,
        workspace: &Workspace,
        revision: i64,
        path: Option<&WorkspacePath>,
    ) -> Result<Vec<ChangeRow>, Refusal> {
        let newest = workspace.data_revision;
        if !(0..=newest).contains(&revision) {
            let message =
                format!("There is no revision {revision}: this workspace has revisions 0 to {newest}.");
            return Err(Refusal::invalid(message));
        }
        if revision < newest - KEPT_REVISIONS {
            let message = format!(
                "Revision {revision} is no longer kept: history goes back {KEPT_REVISIONS} revisions."
            );
            return Err(Refusal::new(Code::HistoryGone, message));
        }
        self.registry.read(|db| history::first_after(db, &workspace.id, revision, path))
    }

    /// What a change replaced; `None` if it created the file.
    pub(super) fn replaced(
        &self,
        workspace: &Workspace,
        change: &ChangeRow,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        if change.old_sha256.is_none() {
            return Ok(None);
        }
        let kept = self.registry.read(|db| history::replaced(db, &workspace.id, change))?;
        // SQLite keeps no checksum of a row's content.
        if kept.as_ref().is_some_and(|content| Some(sha256_hex(content)) != change.old_sha256) {
            let cause = "it no longer matches its hash, so computer_workspaces.db is damaged";
            return Err(Refusal::storage(format!("read what revision {} replaced", change.revision), cause));
        }
        kept.map(Some).ok_or_else(|| {
            let message = format!(
                "The version that revision {} replaced is no longer kept: the oldest versions are dropped beyond \
                 `max_bytes` of history, and an Admin can purge a path. Choose a later revision.",
                change.revision
            );
            Refusal::new(Code::HistoryGone, message)
        })
    }
}
