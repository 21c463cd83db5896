//! Reading a file, as it is or as it was, and packing all of them into an archive.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use super::files::{Files, Found, OpenFile, WalkedFile};
use super::located::{Located, Where};
use super::registry::history::{self, ChangeRow};
use super::registry::versions::{self, KEPT_REVISIONS};
use super::registry::{labels, ledger};
use super::store::{Locked, Store, changed_meanwhile, io_failure};
use crate::base::{Code, LabelDue, Refusal};
use crate::blobs::{ContentReader, Fingerprint};
use crate::guard::Permit;
use crate::workspaces::actions::{Archive, ReadFile};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, MAX_FILE_BYTES, Workspace};

impl Store {
    /// The file as `revision` had it, or else as it is now.
    pub fn locate(&self, locked: Locked, path: WorkspacePath, revision: Option<i64>) -> Located {
        if self.fleet().is_some() && revision.is_none() {
            let file = locked
                .require_existing()
                .and_then(|()| self.look(&locked, |db| self.stored(db, &locked.workspace.id, &path)));
            let labels = file.iter().flatten().flat_map(|(_, labels)| labels.keys());
            let labels = labels.map(|label| LabelDue::carried_by(&path, label)).collect();
            let found = file.map(|file| Where::Stored(file.map(|(content, _)| content)));
            return Located { locked, path, revision, found, labels };
        }
        let found = locked.require_existing().and_then(|()| match revision {
            Some(revision) => Ok(Where::Then(self.held_at(&locked, &path, revision)?, revision)),
            None => self.open_current(&locked, &path).map(Where::Now),
        });
        let mut labels = Vec::new();
        let found = found.and_then(|found| {
            if !matches!(found, Where::Now(None) | Where::Then(None, _)) {
                labels = self.carried(&locked, &path, revision)?;
            }
            Ok(found)
        });
        Located { locked, path, revision, found, labels }
    }

    /// The labels of `path` as `revision` had it, or else as it is now.
    pub(super) fn carried(
        &self,
        locked: &Locked,
        path: &WorkspacePath,
        revision: Option<i64>,
    ) -> Result<Vec<LabelDue>, Refusal> {
        let labels = self.look(locked, |db| {
            labels::at(db, &locked.workspace.id, path, revision.unwrap_or(locked.workspace.data_revision))
        })?;
        Ok(labels.keys().map(|label| LabelDue::carried_by(path, label)).collect())
    }

    /// What it returns can be read after the lock has gone.
    pub fn read_file(&self, permit: Permit<ReadFile>, drift: &mut Drift) -> Result<ContentReader, Refusal> {
        let Located { locked, path, found, .. } = permit.into_action().file;
        let workspace = &locked.workspace;
        match found? {
            Where::Now(file) => {
                let content = file.map(|file| self.content_of(workspace, &path, file)).transpose()?;
                if content.as_ref().map(|it| &it.sha256) != self.recorded(&locked, &path)?.as_ref() {
                    drift.insert(path);
                }
                content.ok_or_else(Refusal::not_found)
            }
            Where::Stored(content) => content.ok_or_else(Refusal::not_found),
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
        let (id, failed) = (&locked.workspace.id, io_failure("pack the workspace"));
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(into, flate2::Compression::fast()));
        let mut append = |path: &WorkspacePath, size: i64, content: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_size(size.unsigned_abs());
            header.set_mode(0o600);
            header.set_mtime(self.clock.now().as_second().unsigned_abs());
            // A file that the host shortens meanwhile must not shift the entries after it.
            let content = content.chain(io::repeat(0)).take(size.unsigned_abs());
            archive.append_data(&mut header, format!("{id}/{path}"), content).map_err(&failed)
        };
        if self.fleet().is_some() {
            for (WalkedFile { path, size, .. }, sha256) in self.ledger_as_walked(&locked)? {
                let content = self.open_kept(id, Fingerprint { sha256: sha256.unwrap_or_default(), size })?;
                append(&path, size, &mut content.ok_or_else(changed_meanwhile)?)?;
            }
        } else {
            let files = self.files(&locked)?;
            for entry in files.walk().map_err(&failed)?.files {
                let Some(content) = files.find(&entry.path).map_err(&failed)?.into_file() else { continue };
                append(&entry.path, content.size, &mut content.raw())?;
            }
        }
        archive.into_inner().and_then(|packed| packed.finish()).map(drop).map_err(&failed)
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
        if self.fleet().is_some() {
            return Ok(self
                .look(locked, |db| self.stored(db, &locked.workspace.id, path))?
                .map(|(content, _)| content));
        }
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
                && ledger::at_or_below(db, id, path, &BTreeSet::new())?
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
        self.require_revision(locked, revision)?;
        let (kept, next) = self.look(locked, |db| {
            Ok((
                versions::at(db, id, path, revision)?,
                history::first_after(db, id, revision, Some(path))?.pop(),
            ))
        })?;
        if kept.is_none() {
            require_remembered(workspace, revision)?;
        }
        if let Some(change) = next {
            return self.checked(locked, kept, change.old_sha256, revision);
        }
        let recorded = self.recorded(locked, path)?;
        if !kept.as_ref().map_or(Ok(false), |kept| self.is_kept(locked, kept))?
            && let Some(now) =
                self.current(locked, path)?.filter(|now| Some(&now.sha256) == recorded.as_ref())
        {
            return Ok(Some(now.fingerprint()));
        }
        self.checked(locked, kept, recorded, revision)
    }

    /// For each path, its first change after `revision`.
    pub(super) fn changes_after(&self, locked: &Locked, revision: i64) -> Result<Vec<ChangeRow>, Refusal> {
        let of = &locked.workspace;
        self.require_revision(locked, revision)?;
        require_remembered(of, revision)?;
        self.look(locked, |db| history::first_after(db, &of.id, revision, None))
    }

    /// What a change replaced; `None` if it created the file.
    pub(super) fn replaced(
        &self,
        locked: &Locked,
        change: &ChangeRow,
    ) -> Result<Option<Fingerprint>, Refusal> {
        let kept = self
            .look(locked, |db| versions::at(db, &locked.workspace.id, &change.path, change.revision - 1))?;
        self.checked(locked, kept, change.old_sha256.clone(), change.revision - 1)
    }

    /// The version that was `kept` of `revision`, whose file had this hash, or did not exist.
    fn checked(
        &self,
        locked: &Locked,
        kept: Option<Fingerprint>,
        sha256: Option<String>,
        revision: i64,
    ) -> Result<Option<Fingerprint>, Refusal> {
        let Some(sha256) = sha256 else { return Ok(None) };
        let kept = kept.ok_or_else(|| no_longer_kept(revision))?;
        if kept.sha256 != sha256 {
            let cause = "it no longer matches its hash, so the registry is damaged";
            return Err(Refusal::storage(format!("read a version of revision {revision}"), cause));
        }
        self.is_kept(locked, &kept)?.then_some(Some(kept)).ok_or_else(|| no_longer_kept(revision))
    }

    fn require_revision(&self, locked: &Locked, revision: i64) -> Result<(), Refusal> {
        let workspace = &locked.workspace;
        let newest = workspace.data_revision;
        if !(0..=newest).contains(&revision) {
            let message =
                format!("There is no revision {revision}: this workspace has revisions 0 to {newest}.");
            return Err(Refusal::invalid(message));
        }
        if self.look(locked, |db| versions::is_in_gap(db, &workspace.id, revision))? {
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
