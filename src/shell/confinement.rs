//! What a sandbox must enforce, in terms that every runner understands.
//!
//! Every path is absolute and free of links, so comparing parts of paths is enough.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The limits of one confined command. Whatever is not named can be read and not changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// Folders beneath which files may change.
    pub writable: Vec<PathBuf>,
    /// Paths that can be neither read nor changed. None lies beneath another.
    pub hidden: Vec<PathBuf>,
    /// Paths beneath a writable folder that stay read-only, because they later run outside.
    pub protected: Vec<PathBuf>,
}

impl Confinement {
    /// Whether `path` is a writable folder or lies beneath one.
    pub fn admits(&self, path: &Path) -> bool {
        self.writable.iter().any(|folder| path.starts_with(folder))
    }
}
