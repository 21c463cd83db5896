//! Listing a workspace. The folder says which files there are and the ledger what their hashes are; only a
//! file that the ledger does not know is read.

use std::collections::HashMap;

use serde::Serialize;

use super::files::{self, Files};
use super::registry::{Commit, ledger};
use super::store::{Locked, Store, io_failure};
use crate::base::Refusal;
use crate::base::secret::sha256_hex;
use crate::guard::Permit;
use crate::workspaces::actions::ListFiles;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::Usage;

#[derive(Debug, Serialize)]
pub struct FileEntry {
    pub path: WorkspacePath,
    pub size: i64,
    pub sha256: Option<String>,
    pub hash_unknown: bool,
}

#[derive(Debug, Default)]
pub struct FileListing {
    pub files: Vec<FileEntry>,
    pub more: bool,
    /// Of the whole folder, not of this page.
    pub usage: Usage,
    pub unprocessable: usize,
}

impl Store {
    pub fn list_files(&self, permit: Permit<ListFiles>) -> Result<FileListing, Refusal> {
        let ListFiles { locked, page, .. } = permit.into_action();
        locked.require_existing()?;
        let (files, walk, mut known) = self.survey(&locked)?;
        let usage = Usage {
            bytes_used: walk.files.iter().map(|file| file.size).sum(),
            files_used: walk.files.len() as i64,
        };
        let mut wanted = walk
            .files
            .into_iter()
            .filter(|file| file.path.as_str().starts_with(&page.prefix) && *file.path.as_str() > *page.after);
        let listed = wanted.by_ref().take(page.limit).map(|file| {
            let sha256 = hash(&files, &file, known.remove(file.path.as_str()));
            FileEntry { hash_unknown: sha256.is_none(), sha256, size: file.size, path: file.path }
        });
        Ok(FileListing {
            files: listed.collect(),
            more: wanted.next().is_some(),
            usage,
            unprocessable: walk.unprocessable,
        })
    }

    /// Brings the ledger in line with what was added, changed or removed from the host, so that quotas count it.
    pub(super) fn true_up(&self, locked: &Locked) -> Result<(), Refusal> {
        let (files, walk, mut known) = self.survey(locked)?;
        let mut corrections = Vec::new();
        for file in walk.files {
            let recorded = known.remove(file.path.as_str());
            let actual =
                ledger::LedgerEntry { size: file.size, sha256: hash(&files, &file, recorded.clone()) };
            if recorded.as_ref() != Some(&actual) {
                corrections.push((file.path, Some(actual)));
            }
        }
        corrections.extend(known.into_keys().filter_map(|gone| Some((gone.parse().ok()?, None))));
        if corrections.is_empty() {
            return Ok(());
        }
        self.registry.write("correct the ledger", Commit::Lazy, |db| {
            corrections
                .iter()
                .try_for_each(|(path, entry)| ledger::set(db, &locked.workspace.id, path, entry.as_ref()))
        })
    }

    fn survey<'a>(
        &'a self,
        locked: &'a Locked,
    ) -> Result<(Files<'a>, files::Walk, HashMap<String, ledger::LedgerEntry>), Refusal> {
        let files = self.files(locked)?;
        let walk = files.walk().map_err(io_failure("list the workspace's folder"))?;
        Ok((files, walk, self.registry.read(|db| ledger::all(db, &locked.workspace.id))?))
    }
}

fn hash(files: &Files, file: &files::WalkedFile, recorded: Option<ledger::LedgerEntry>) -> Option<String> {
    let trusted = recorded.filter(|recorded| recorded.size == file.size && file.plainly_readable);
    trusted
        .and_then(|recorded| recorded.sha256)
        .or_else(|| files.find(&file.path).ok()?.into_file().map(sha256_hex))
}
