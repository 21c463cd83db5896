//! Copies every workspace for a backup, while gateways go on serving. One is locked at a time, and only while it is
//! read.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::files::{self, Files};
use super::mark::{self, MARK_FILE};
use super::registry::{MIGRATIONS, RegistryCopy};
use super::store::Store;
use crate::base::{Refusal, WorkspaceId, refusal};
use crate::blobs::{BLOBS, Blobs};
use crate::guard::{Action, Permit};
use crate::home::{Access, FileLock, PATIENCE, database};
use crate::workspaces::workspace::Workspace;

/// An action that, once allowed, takes a copy of every workspace with its files and their history.
pub trait CopiesEveryWorkspace: Action {}

/// The workspaces that a backup is to hold. Nothing was ever acknowledged in one that is not yet created, and a
/// deleted one must stay deleted.
pub struct Export<'a> {
    store: &'a Store,
    workspaces: Vec<Workspace>,
}

/// One workspace's files and blobs, back to back from the start of a scratch file.
pub struct Spooled {
    /// From the workspace's folder, each with its size.
    pub files: Vec<(PathBuf, u64)>,
    pub unprocessable: usize,
    /// If the registry has lost track of it: the name and text of the file beside `data/` that shows so.
    pub mark: Option<(&'static str, String)>,
}

impl Store {
    pub fn export(&self, _: &Permit<impl CopiesEveryWorkspace>) -> Result<Export<'_>, Refusal> {
        self.fleet().map_or(Ok(()), |_| Err(refusal!(WrongState, "fleet-no-backup")))?;
        if !self.registry.is_lost() {
            self.check_registry()?;
        }
        Ok(Export {
            store: self,
            workspaces: self.workspaces_and_folders()?.into_iter().filter(Workspace::is_whole).collect(),
        })
    }
}

impl Export<'_> {
    /// Whether there is a registry or a workspace to copy.
    pub fn is_needed(&self) -> bool {
        !self.workspaces.is_empty() || self.store.home().registry_file().exists()
    }

    pub fn bytes(&self) -> u64 {
        self.workspaces.iter().map(|one| (2 * one.usage.bytes_used + one.history_bytes).unsigned_abs()).sum()
    }

    /// Hands each workspace to `take`, by way of `spool`, and makes a registry at `copy` that knows of them what
    /// the home's does. For a lost one, that is an empty one.
    pub fn copy<E: From<Refusal>>(
        &self,
        copy: &Path,
        spool: &File,
        mut take: impl FnMut(&WorkspaceId, io::Result<Spooled>) -> Result<(), E>,
    ) -> Result<(), E> {
        let home = self.store.home();
        let failed = |error| Refusal::storage("copy the registry, computer_workspaces.db", error);
        let mut registry = if self.store.registry.is_lost() {
            database::open(copy, MIGRATIONS).map_err(|error| Refusal::storage("make a registry", error))?;
            None
        } else {
            Some(RegistryCopy::create(copy, &home.registry_file()).map_err(failed)?)
        };
        for Workspace { id, .. } in &self.workspaces {
            let lock = files::open_workspace_dir(home, id)
                .and_then(|folder| FileLock::acquire(folder, Access::Shared, PATIENCE));
            let workspace = self.store.workspace_or_folder(id)?;
            if !workspace.is_whole() {
                continue;
            }
            let mark = workspace.lost.map(|_| (MARK_FILE, mark::text(mark::read(home, id))));
            let spooled = lock.and_then(|lock| {
                let spooled = spool_files(
                    &self.store.files_in(lock.file(), &workspace)?,
                    &self.store.blobs(id),
                    spool,
                )?;
                Ok((spooled, lock))
            });
            if let (Ok(_), Some(registry)) = (&spooled, &mut registry) {
                registry.add(id).map_err(failed)?;
            }
            let unlocked = spooled.map(|(spooled, _lock)| Spooled { mark, ..spooled });
            take(id, unlocked)?;
        }
        Ok(registry.map_or(Ok(()), RegistryCopy::finish).map_err(failed)?)
    }
}

fn spool_files(files: &Files, blobs: &Blobs, mut spool: &File) -> io::Result<Spooled> {
    spool.rewind()?;
    let walk = files.walk()?;
    let mut spooled = Spooled { files: Vec::new(), unprocessable: walk.unprocessable, mark: None };
    for entry in walk.files {
        match files.find(&entry.path)?.into_file() {
            Some(file) => {
                let bytes = io::copy(&mut file.raw(), &mut spool)?;
                spooled.files.push((Path::new("data").join(entry.path.as_str()), bytes));
            }
            None => spooled.unprocessable += 1,
        }
    }
    for sha256 in blobs.all()? {
        if let Some(mut blob) = blobs.open(&sha256)? {
            spooled.files.push((Path::new(BLOBS).join(sha256), io::copy(&mut blob, &mut spool)?));
        }
    }
    spool.rewind().map(|()| spooled)
}
