//! Reading a file, as it is or as it was, and packing all of them into an archive.

use std::io::{self, Read, Write};

use super::files::{Files, Found, OpenFile};
use super::located::{Located, Where};
use super::registry::history::{self, ChangeRow};
use super::registry::versions::{self, KEPT_REVISIONS};
use super::registry::{labels, ledger};
use super::store::{LocalStore, Locked, io_failure};
use crate::base::{Code, LabelDue, Refusal};
use crate::blobs::{ContentReader, Fingerprint};
use crate::guard::Permit;
use crate::workspaces::actions::{Archive, ReadFile};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, MAX_FILE_BYTES, Workspace};

impl LocalStore {
    /// The file as `revision` had it, or else as it is now.
    pub(super) fn locate(&self, locked: Locked, path: WorkspacePath, revision: Option<i64>) -> Located {
        let found = locked.require_existing().and_then(|()| match revision {
            Some(revision) => Ok(Where::Then(self.held_at(&locked, &path, revision)?, revision)),
            None => self.open_current(&locked, &path).map(Where::Now),
        });
        let mut labels = Vec::new();
        let found = found.and_then(|found| {
            if !matches!(found, Where::Now(None) | Where::Then(None, _)) {
                labels = self.carried(&locked.workspace, &path, revision)?;
            }
            Ok(found)
        });
        Located { locked, path, revision, found, labels }
    }

    /// The labels of `path` as `revision` had it, or else as it is now.
    pub(super) fn carried(
        &self,
        of: &Workspace,
        path: &WorkspacePath,
        revision: Option<i64>,
    ) -> Result<Vec<LabelDue>, Refusal> {
        let labels =
            self.registry.read(|db| labels::at(db, &of.id, path, revision.unwrap_or(of.data_revision)))?;
        Ok(labels.keys().map(|label| LabelDue::carried_by(path, label)).collect())
    }

    /// What it returns can be read after the lock has gone.
    pub(super) fn read_file(
        &self,
        permit: Permit<ReadFile>,
        drift: &mut Drift,
    ) -> Result<ContentReader, Refusal> {
        let Located { locked, path, found, .. } = permit.into_action().file;
        let workspace = &locked.workspace;
        match found? {
            Where::Now(file) => {
                let content = file.map(|file| self.content_of(workspace, &path, file)).transpose()?;
                if content.as_ref().map(|it| &it.sha256) != self.recorded(workspace, &path)?.as_ref() {
                    drift.insert(path);
                }
                content.ok_or_else(Refusal::not_found)
            }
            Where::Then(held, revision) => {
                let held = held.ok_or_else(Refusal::not_found)?;
                let content = match self.open_kept(&workspace.id, held.clone())? {
                    None => self.current(&locked, &path)?.filter(|now| now.sha256 == held.sha256),
                    kept => kept,
                };
                content.ok_or_else(|| no_longer_kept(revision))
            }
        }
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
                // A file that the host shortens meanwhile must not shift the entries after it.
                let size = content.size.unsigned_abs();
                let mut header = tar::Header::new_gnu();
                header.set_size(size);
                header.set_mode(0o600);
                header.set_mtime(self.clock.now().as_second().unsigned_abs());
                archive.append_data(
                    &mut header,
                    format!("{}/{}", locked.workspace.id, entry.path),
                    content.raw().chain(io::repeat(0)).take(size),
                )?;
            }
            archive.into_inner()?.finish().map(drop)
        };
        pack().map_err(io_failure("pack the workspace"))
    }

    pub(super) fn open_current(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
    ) -> Result<Option<OpenFile>, Refusal> {
        let files = self.files(locked)?;
        if files.ignores_case() && self.is_alias(&locked.workspace, path)? {
            return Ok(None);
        }
        Ok(files.find(path).map_err(io_failure("read the file"))?.into_file())
    }

    pub(super) fn current(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
    ) -> Result<Option<ContentReader>, Refusal> {
        self.open_current(locked, path)?
            .map(|file| self.content_of(&locked.workspace, path, file))
            .transpose()
    }

    /// A large file is not read for its hash while it has the ledger's stamp.
    pub(super) fn content_of(
        &self,
        of: &Workspace,
        path: &WorkspacePath,
        file: OpenFile,
    ) -> Result<ContentReader, Refusal> {
        let is_large = file.size > MAX_FILE_BYTES as i64 && of.lost.is_none();
        let entry = if is_large { self.registry.read(|db| ledger::one(db, &of.id, path))? } else { None };
        let (stamp, is_settled) = (file.stamp, file.changed_s < self.settled_s());
        let is_vouched_for = entry.as_ref().is_some_and(|it| (it.size, it.stamp) == (file.size, Some(stamp)));
        let recorded = entry.and_then(|entry| entry.sha256);
        let content =
            file.content(recorded.clone().filter(|_| is_vouched_for)).map_err(io_failure("read the file"))?;
        if !is_vouched_for && is_settled && recorded.as_ref() == Some(&content.sha256) {
            self.note_stamps(&of.id, &[(path.clone(), stamp)]);
        }
        Ok(content)
    }

    /// The hash of the file at `path`, if there is one; `None` if what stands there is unprocessable.
    pub(super) fn hash_at(
        &self,
        of: &Workspace,
        files: &Files,
        path: &WorkspacePath,
    ) -> Result<Option<Option<String>>, Refusal> {
        match files.find(path).map_err(io_failure("read the file"))? {
            Found::File(file) => Ok(Some(Some(self.content_of(of, path, file)?.sha256))),
            Found::Unprocessable => Ok(None),
            _ => Ok(Some(None)),
        }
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
    pub(super) fn held_at(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
        revision: i64,
    ) -> Result<Option<Fingerprint>, Refusal> {
        let (workspace, id) = (&locked.workspace, &locked.workspace.id);
        self.require_revision(workspace, revision)?;
        let (kept, next) = self.registry.read(|db| {
            Ok((
                versions::at(db, id, path, revision)?,
                history::first_after(db, id, revision, Some(path))?.pop(),
            ))
        })?;
        if kept.is_none() {
            require_remembered(workspace, revision)?;
        }
        if let Some(change) = next {
            return self.checked(workspace, kept, change.old_sha256, revision);
        }
        let recorded = self.recorded(workspace, path)?;
        if !kept.as_ref().map_or(Ok(false), |kept| self.is_kept(id, kept))?
            && let Some(now) =
                self.current(locked, path)?.filter(|now| Some(&now.sha256) == recorded.as_ref())
        {
            return Ok(Some(now.fingerprint()));
        }
        self.checked(workspace, kept, recorded, revision)
    }

    /// For each path, its first change after `revision`.
    pub(super) fn changes_after(&self, of: &Workspace, revision: i64) -> Result<Vec<ChangeRow>, Refusal> {
        self.require_revision(of, revision)?;
        require_remembered(of, revision)?;
        self.registry.read(|db| history::first_after(db, &of.id, revision, None))
    }

    /// What a change replaced; `None` if it created the file.
    pub(super) fn replaced(
        &self,
        of: &Workspace,
        change: &ChangeRow,
    ) -> Result<Option<Fingerprint>, Refusal> {
        let kept = self.registry.read(|db| versions::at(db, &of.id, &change.path, change.revision - 1))?;
        self.checked(of, kept, change.old_sha256.clone(), change.revision - 1)
    }

    /// The version that was `kept` of `revision`, whose file had this hash, or did not exist.
    fn checked(
        &self,
        of: &Workspace,
        kept: Option<Fingerprint>,
        sha256: Option<String>,
        revision: i64,
    ) -> Result<Option<Fingerprint>, Refusal> {
        let Some(sha256) = sha256 else { return Ok(None) };
        let kept = kept.ok_or_else(|| no_longer_kept(revision))?;
        if kept.sha256 != sha256 {
            let cause = "it no longer matches its hash, so computer_workspaces.db is damaged";
            return Err(Refusal::storage(format!("read a version of revision {revision}"), cause));
        }
        self.is_kept(&of.id, &kept)?.then_some(Some(kept)).ok_or_else(|| no_longer_kept(revision))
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

pub(super) fn no_longer_kept(revision: i64) -> Refusal {
    let message = format!(
        "A text of revision {revision} is no longer kept: versions are dropped beyond `max_bytes` of history, \
         and an Admin can purge a path. Choose a revision that the history lists as restorable."
    );
    Refusal::new(Code::HistoryGone, message)
}
