//! What a root's checkpoints are of, and how much they may take.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::home::Home;

#[derive(Clone, Debug)]
pub struct Coverage {
    /// The root, and its git folder if that lies outside it.
    pub tops: Vec<PathBuf>,
    /// For all its checkpoints together.
    pub max_bytes: u64,
    pub home: Home,
    pub min_free_bytes: u64,
}

impl Coverage {
    /// So that there is room for several that have nothing in common.
    pub(super) fn max_state_bytes(&self) -> u64 {
        self.max_bytes / 4
    }

    /// The gateway's own folders, which may lie in a root.
    pub(super) fn own_folders(&self) -> Vec<(u64, u64)> {
        let own = [self.home.root().to_owned(), self.home.workspaces_dir(), self.home.checkpoints_dir()];
        own.iter().flat_map(fs::metadata).map(|found| (found.dev(), found.ino())).collect()
    }

    pub(super) fn spare_disk_bytes(&self, store: &Path) -> nix::Result<u64> {
        let disk = nix::sys::statvfs::statvfs(store)?;
        let free = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        Ok(u64::try_from(free).unwrap_or(u64::MAX).saturating_sub(self.min_free_bytes))
    }
}
