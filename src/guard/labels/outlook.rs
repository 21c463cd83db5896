//! Which of the machine's files something can read.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Real paths. The deepest entry above a file is the one that counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outlook {
    pub shown: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

impl Outlook {
    pub fn on(shown: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { shown: shown.into_iter().collect(), hidden: Vec::new() }
    }

    /// Whether it shows `path`, or anything beneath it.
    pub fn meets(&self, path: &Path) -> bool {
        let depth = |tops: &[PathBuf]| {
            tops.iter().filter(|top| path.starts_with(top)).map(|top| top.as_os_str().len()).max()
        };
        depth(&self.shown) > depth(&self.hidden) || self.shown.iter().any(|top| top.starts_with(path))
    }
}
