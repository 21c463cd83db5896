//! Listing a workspace. The folder says which files there are and the ledger what their hashes are; only a
//! file that may have changed is read.

use serde::Serialize;

use super::registry::labels;
use super::store::Store;
use crate::base::{LabelSet, Refusal};
use crate::guard::Permit;
use crate::workspaces::actions::ListFiles;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Usage};

#[derive(Debug, Serialize)]
pub struct FileEntry {
    pub path: WorkspacePath,
    pub size: i64,
    pub sha256: Option<String>,
    pub hash_unknown: bool,
    /// An employee is told their names alone.
    #[serde(serialize_with = "names")]
    pub labels: LabelSet,
}

#[derive(Debug, Default)]
pub struct FileListing {
    pub files: Vec<FileEntry>,
    pub more: bool,
    /// Of the whole folder, not of this page.
    pub usage: Usage,
    pub unprocessable: usize,
}

fn names<S: serde::Serializer>(labels: &LabelSet, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(labels.keys())
}

impl Store {
    pub fn list_files(&self, permit: Permit<ListFiles>, drift: &mut Drift) -> Result<FileListing, Refusal> {
        let ListFiles { locked, page, .. } = permit.into_action();
        locked.require_existing()?;
        let (workspace, compare) = (&locked.workspace, || self.compare(&locked, &Drift::new()));
        let found = match locked.folder() {
            Ok(_) if workspace.is_tracked() => self.unchanged.recall_or(
                &self.home().data_dir(&workspace.id),
                workspace.data_revision,
                compare,
            )?,
            _ => compare()?.into(),
        };
        drift.extend(found.drift());
        let mut wanted = found.files.iter().filter(|(file, _)| {
            file.path.as_str().starts_with(&page.prefix) && *file.path.as_str() > *page.after
        });
        let mut labels = self.look(&locked, |db| labels::current(db, &locked.workspace.id))?;
        let listed = wanted.by_ref().take(page.limit).map(|(file, sha256)| FileEntry {
            hash_unknown: sha256.is_none(),
            sha256: sha256.clone(),
            labels: labels.remove(file.path.as_str()).unwrap_or_default(),
            size: file.size,
            path: file.path.clone(),
        });
        Ok(FileListing {
            files: listed.collect(),
            more: wanted.next().is_some(),
            usage: found.usage,
            unprocessable: found.unprocessable,
        })
    }
}
