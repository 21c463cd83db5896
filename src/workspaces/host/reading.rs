//! Reading a file, as it is or as it was, and packing all of them into an archive.

use std::io::Write;

use super::registry::history::{self, ChangeRow};
use super::registry::ledger;
use super::registry::versions::{self, KEPT_REVISIONS};
use super::store::{Locked, Store, io_failure};
use crate::base::secret::sha256_hex;
use crate::base::{Code, Refusal};
use crate::guard::Permit;
use crate::workspaces::actions::{Archive, ReadFile};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Workspace};

impl Store {
    /// The text, and its hash.
    pub fn read_file(
        &self,
        permit: Permit<ReadFile>,
        drift: &mut Drift,
    ) -> Result<(Vec<u8>, String), Refusal> {
        let ReadFile { locked, path, revision, .. } = permit.into_action();
        locked.require_existing()?;
        let content = match revision {
            Some(revision) => self.text_at(&locked, &path, revision)?,
            None => self.current(&locked, &path)?,
        };
        let sha256 = content.as_ref().map(sha256_hex);
        if revision.is_none() && sha256 != self.recorded(&locked.workspace, &path)? {
            drift.insert(path);
        }
        content.zip(sha256).ok_or_else(Refusal::not_found)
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

    /// What `path` held at `revision`, whatever the host has done since; `None` if there was no file.
    pub(super) fn text_at(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
        revision: i64,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let (workspace, id) = (&locked.workspace, &locked.workspace.id);
        self.require_revision(workspace, revision)?;
        let (kept, next) = self.registry.read(|db| {
            Ok((
                versions::text(db, id, path, revision)?,
                history::first_after(db, id, revision, Some(path))?.pop(),
            ))
        })?;
        if kept.is_none() {
            require_remembered(workspace, revision)?;
        }
        if let Some(change) = next {
            return checked(kept, change.old_sha256, revision);
        }
        let recorded = self.recorded(workspace, path)?;
        let kept = match kept {
            None => self.current(locked, path)?.filter(|text| Some(sha256_hex(text)) == recorded),
            kept => kept,
        };
        checked(kept, recorded, revision)
    }

    /// For each path, its first change after `revision`.
    pub(super) fn changes_after(&self, of: &Workspace, revision: i64) -> Result<Vec<ChangeRow>, Refusal> {
        self.require_revision(of, revision)?;
        require_remembered(of, revision)?;
        self.registry.read(|db| history::first_after(db, &of.id, revision, None))
    }

    /// What a change replaced; `None` if it created the file.
    pub(super) fn replaced(&self, of: &Workspace, change: &ChangeRow) -> Result<Option<Vec<u8>>, Refusal> {
        let kept = self.registry.read(|db| versions::text(db, &of.id, &change.path, change.revision - 1))?;
        checked(kept, change.old_sha256.clone(), change.revision - 1)
    }

    fn require_revision(&self, workspace: &Workspace, revision: i64) -> Result<(), Refusal> {
        let newest = workspace.data_revision;
        if !(0..=newest).contains(&revision) {
            let message =
                format!("There is no revision {revision}: this workspace has revisions 0 to {newest}.");
            return Err(Refusal::invalid(message));
        }
        if self.registry.read(|db| versions::is_in_gap(db, &workspace.id, revision))? {
            let message =
                format!("Revision {revision} was lost with a part of the registry. Choose another.");
            return Err(Refusal::new(Code::HistoryGone, message));
        }
        Ok(())
    }
}

fn require_remembered(workspace: &Workspace, revision: i64) -> Result<(), Refusal> {
    if revision >= workspace.data_revision - KEPT_REVISIONS {
        return Ok(());
    }
    let message = format!(
        "Revision {revision} is no longer kept: beyond {KEPT_REVISIONS} revisions there are only the single \
         versions that the history lists."
    );
    Err(Refusal::new(Code::HistoryGone, message))
}

/// The text that was `kept` of `revision`, whose file had this hash, or did not exist.
fn checked(kept: Option<Vec<u8>>, sha256: Option<String>, revision: i64) -> Result<Option<Vec<u8>>, Refusal> {
    let Some(sha256) = sha256 else { return Ok(None) };
    let Some(text) = kept else {
        let message = format!(
            "A text of revision {revision} is no longer kept: versions are dropped beyond `max_bytes` of history, \
             and an Admin can purge a path. Choose a revision that the history lists as restorable."
        );
        return Err(Refusal::new(Code::HistoryGone, message));
    };
    // SQLite keeps no checksum of a row's content.
    if sha256_hex(&text) != sha256 {
        let cause = "it no longer matches its hash, so computer_workspaces.db is damaged";
        return Err(Refusal::storage(format!("read a text of revision {revision}"), cause));
    }
    Ok(Some(text))
}
