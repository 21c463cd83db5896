//! The copies of a fleet's workspaces that this gateway's containers have mounted.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::WorkspaceId;

#[derive(Default)]
pub(super) struct Mounted(pub Mutex<HashMap<WorkspaceId, OfEpoch>>);

type OfEpoch = (i64, Arc<Mutex<MountedCopy>>);

/// Removed when it is dropped.
pub(super) struct MountedCopy {
    pub folder: PathBuf,
    /// It is at least as new as this.
    pub revision: i64,
    pub hashes: HashMap<String, String>,
}

impl Drop for MountedCopy {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
