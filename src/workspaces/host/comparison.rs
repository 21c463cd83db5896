//! A workspace's folder, held against its ledger.

use super::files::WalkedFile;
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::{Drift, Usage};

pub(super) struct Comparison {
    /// In order of path, each with its hash if it can be read.
    pub files: Vec<(WalkedFile, Option<String>)>,
    pub folders: Vec<WorkspacePath>,
    pub usage: Usage,
    pub unprocessable: usize,
    pub changed: Drift,
    pub gone: Drift,
}

impl Comparison {
    /// Whether all that it found is what the ledger has.
    pub fn is_in_order(&self) -> bool {
        self.unprocessable == 0
            && self.drift().next().is_none()
            && self.files.iter().all(|(_, sha256)| sha256.is_some())
    }

    pub fn drift(&self) -> impl Iterator<Item = WorkspacePath> {
        self.gone.iter().chain(&self.changed).cloned()
    }
}
