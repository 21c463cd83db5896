//! Finds what was done to `data/` from the host, and makes a revision of it.
//!
//! A path has drifted when its file no longer has the ledger's hash. History has the content that the ledger
//! means, so it becomes an earlier version like any other.

use std::io;

use super::comparison::Comparison;
use super::files::Files;
use super::mark;
use super::registry::history::{self, ChangeRow};
use super::registry::{Commit, ledger, versions, workspaces};
use super::store::{Locked, Store, changed_meanwhile, io_failure};
use crate::base::{Refusal, WorkspaceId};
use crate::blobs::{ContentReader, Fingerprint};
use crate::guard::Permit;
use crate::sql::{Sql, SqlResult};
use crate::workspaces::actions::RecordDrift;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Workspace};

/// A file that changed within this time could change again and keep its stamp.
const SETTLED_AFTER_SECONDS: i64 = 2;
/// Every workspace's writes wait for a transaction, so one takes no more files than this.
const FILES_AT_ONCE: usize = 256;

/// The `kind` and the author of a revision that the gateway only found.
#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    pub kind: &'a str,
    pub author: &'a str,
}

pub(super) const HOST: Finder = Finder { kind: "host", author: "host" };

impl Store {
    /// Whether a workspace has drifted, has a file of which history has no copy, or a copy that nothing names.
    pub fn needs_catching_up(&self, locked: &Locked) -> Result<bool, Refusal> {
        Ok(self.compare(locked, &Drift::new())?.drift().next().is_some()
            || !self.registry.read(|db| versions::missing(db, &locked.workspace.id))?.is_empty()
            || self.has_litter(&locked.workspace.id)?)
    }

    pub fn record_drift(&self, permit: Permit<RecordDrift>) -> Result<(), Refusal> {
        let RecordDrift { locked, drift, max_history_bytes, .. } = permit.into_action();
        self.catch_up(&locked, &drift, HOST, max_history_bytes)?;
        self.try_to_sweep(&locked.workspace.id);
        Ok(())
    }

    /// Brings the registry in line with the folder. The files in `suspects` are read whatever their stamp.
    pub(super) fn catch_up(
        &self,
        locked: &Locked,
        suspects: &Drift,
        finder: Finder,
        max_history_bytes: Option<i64>,
    ) -> Result<(), Refusal> {
        if self.fleet().is_some() {
            return Ok(());
        }
        let (files, found) = (self.files(locked)?, self.compare(locked, suspects)?);
        let drift = Vec::from_iter(found.drift());
        for paths in drift.chunks(FILES_AT_ONCE) {
            let mut texts = Vec::new();
            let mut read = |path| {
                let content = if found.gone.contains(path) { Ok(None) } else { read(&files, path) };
                let content = content.map_err(io_failure("read the file"))?;
                texts.push((path, content.as_ref().map(ContentReader::fingerprint)));
                Ok(content)
            };
            self.keep_all(&locked.workspace.id, paths.iter().filter_map(|path| read(path).transpose()))?;
            self.record_found(locked, &texts, finder, max_history_bytes)?;
        }
        let uncopied = self.registry.read(|db| versions::missing(db, &locked.workspace.id))?;
        uncopied.chunks(FILES_AT_ONCE).try_for_each(|paths| self.copy_in(&locked.workspace, &files, paths))
    }

    /// Those of `paths` that have drifted. The cost does not grow with the workspace.
    pub(super) fn drift_among<'a>(
        &self,
        locked: &Locked,
        paths: impl IntoIterator<Item = &'a WorkspacePath>,
    ) -> Result<Drift, Refusal> {
        let mut drift = Drift::new();
        for path in paths.into_iter().filter(|_| self.fleet().is_none()) {
            if self.current(locked, path)?.map(|now| now.sha256) != self.recorded(locked, path)? {
                drift.insert(path.clone());
            }
        }
        Ok(drift)
    }

    /// The ledger's hash.
    pub(super) fn recorded(&self, locked: &Locked, path: &WorkspacePath) -> Result<Option<String>, Refusal> {
        self.look(locked, |db| ledger::sha256(db, &locked.workspace.id, path))
    }

    /// Reads only `suspects` and the files whose stamp is not the ledger's.
    pub(super) fn compare(&self, locked: &Locked, suspects: &Drift) -> Result<Comparison, Refusal> {
        if self.fleet().is_some() {
            let (files, (folders, changed, gone)) = (self.ledger_as_walked(locked)?, Default::default());
            return Ok(Comparison {
                files,
                folders,
                usage: locked.workspace.usage,
                unprocessable: 0,
                changed,
                gone,
            });
        }
        let (id, files) = (&locked.workspace.id, self.files(locked)?);
        let settled_s = self.settled_s();
        let walk = files.walk().map_err(io_failure("list the workspace's folder"))?;
        let mut known = self.registry.read(|db| ledger::all(db, id))?;
        let (usage, mut hashed, mut changed, mut stamps) =
            (walk.usage(), Vec::new(), Drift::new(), Vec::new());
        for file in walk.files {
            let recorded = known.remove(file.path.as_str());
            let is_vouched_for = !suspects.contains(&file.path)
                && recorded.as_ref().is_some_and(|it| (it.size, it.stamp) == (file.size, Some(file.stamp)));
            let mut sha256 = recorded.and_then(|recorded| recorded.sha256);
            if !is_vouched_for {
                let read = read(&files, &file.path).ok().flatten().map(|content| content.sha256);
                if read.is_some() && read != sha256 {
                    changed.insert(file.path.clone());
                } else if read.is_some() && file.changed_s < settled_s {
                    stamps.push((file.path.clone(), file.stamp));
                }
                sha256 = read;
            }
            hashed.push((file, sha256));
        }
        self.note_stamps(id, &stamps);
        // A file in a folder that cannot be entered is not thereby gone.
        let gone =
            known.into_keys().filter_map(|path| path.parse().ok()).filter(|path| files.find(path).is_ok());
        Ok(Comparison {
            files: hashed,
            folders: walk.folders,
            usage,
            unprocessable: walk.unprocessable,
            changed,
            gone: gone.collect(),
        })
    }

    /// The stamp of a file that last changed before this second can vouch for it.
    pub(super) fn settled_s(&self) -> i64 {
        self.clock.now().as_second() - SETTLED_AFTER_SECONDS
    }

    pub(super) fn note_stamps(&self, id: &WorkspaceId, stamps: &[(WorkspacePath, i64)]) {
        if !stamps.is_empty() {
            // Stamps only save reading, so a full disk must not fail a look for their sake.
            let _ = self.registry.write("note the stamps", Commit::Lazy, |db| {
                stamps.iter().try_for_each(|(path, stamp)| ledger::stamp(db, id, path, *stamp))
            });
        }
    }

    /// One revision, in one transaction: the files are in place already, and history has their contents.
    pub(super) fn record_found(
        &self,
        locked: &Locked,
        texts: &[(&WorkspacePath, Option<Fingerprint>)],
        Finder { kind, author }: Finder,
        max_history_bytes: Option<i64>,
    ) -> Result<(), Refusal> {
        let (id, at_ms) = (&locked.workspace.id, self.now_ms());
        let revision = self.registry.write("record what was found", Commit::Synced, |db| {
            let Some(seen) = still(db, &locked.workspace)? else { return Ok(None) };
            let (revision, mut rows) = (seen.data_revision + 1, Vec::new());
            for (path, text) in texts {
                let row = ChangeRow {
                    revision,
                    path: (*path).clone(),
                    kind: kind.to_owned(),
                    author: author.to_owned(),
                    at_ms,
                    size: text.as_ref().map_or(0, |text| text.size),
                    sha256: text.as_ref().map(|text| text.sha256.clone()),
                    old_sha256: ledger::sha256(db, id, path)?,
                };
                if row.sha256.is_none() || row.sha256 != row.old_sha256 {
                    history::intend(db, id, &row)?;
                    rows.push(row);
                }
            }
            history::close_intent(db, &seen, &rows, max_history_bytes).map(|_| Some(revision))
        })?;
        self.mark(locked, revision.ok_or_else(changed_meanwhile)?);
        Ok(())
    }

    fn copy_in(&self, of: &Workspace, files: &Files, paths: &[WorkspacePath]) -> Result<(), Refusal> {
        let mut texts = Vec::new();
        let found = paths.iter().filter_map(|path| {
            let content = read(files, path).ok()??;
            texts.push((path, content.fingerprint()));
            Some(Ok(content))
        });
        self.keep_all(&of.id, found)?;
        self.registry.write("keep a copy of the files", Commit::Synced, |db| {
            let Some(seen) = still(db, of)? else { return Ok(()) };
            for (path, text) in &texts {
                if ledger::sha256(db, &of.id, path)?.as_ref() == Some(&text.sha256) {
                    versions::add_if_missing(db, &of.id, path, seen.data_revision, text)?;
                }
            }
            Ok(())
        })
    }

    /// A mark that lags loses nothing, so failing to write one fails no change.
    pub(super) fn mark(&self, locked: &Locked, revision: i64) {
        if let Ok(Err(error)) = locked.folder().map(|folder| mark::write(folder, revision)) {
            tracing::warn!(workspace = %locked.workspace.id, "its revision was not marked: {error}");
        }
    }
}

/// The file as it is, whatever its stamp.
fn read(files: &Files, path: &WorkspacePath) -> io::Result<Option<ContentReader>> {
    files.find(path)?.into_file().map(|file| file.content(None)).transpose()
}

/// The row as it is now, unless an order has come since `seen`: a delete does not wait for a frozen process.
fn still(db: Sql, seen: &Workspace) -> SqlResult<Option<Workspace>> {
    Ok(workspaces::one(db, &seen.id)?.filter(|now| now.lease_epoch == seen.lease_epoch && !now.unsettled))
}
