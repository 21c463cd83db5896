//! The paths that a command has set out to change, which tell its changes from those of anybody else.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Beyond this, everything counts as touched.
pub const MAX_TOUCHED: usize = 20_000;

/// What lies beneath a path goes with it, since a folder can be moved.
#[derive(Clone, Debug, Default)]
pub struct TouchedPaths {
    paths: BTreeSet<PathBuf>,
}

impl TouchedPaths {
    pub fn everything() -> Self {
        Self::from_iter([PathBuf::from("/")])
    }

    pub fn add(&mut self, path: PathBuf) {
        self.paths.insert(path);
        if self.paths.len() > MAX_TOUCHED {
            *self = Self::everything();
        }
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.paths.contains(above))
    }

    /// Those that lie beneath no other.
    pub fn tops(&self) -> impl Iterator<Item = &Path> {
        self.paths
            .iter()
            .map(PathBuf::as_path)
            .filter(|path| !path.parent().is_some_and(|above| self.covers(above)))
    }

    /// Whether it is covered, or a folder on the way to what is.
    pub fn concerns(&self, path: &Path) -> bool {
        self.beneath(path).next().is_some() || self.covers(path)
    }

    /// The names in `folder` that lead to something touched.
    pub fn names_in<'a>(&'a self, folder: &'a Path) -> BTreeSet<&'a OsStr> {
        self.beneath(folder).filter_map(|rest| rest.iter().next()).collect()
    }

    fn beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.paths.range(folder.to_owned()..).map_while(move |path| path.strip_prefix(folder).ok())
    }
}

impl FromIterator<PathBuf> for TouchedPaths {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(paths: I) -> Self {
        Self { paths: paths.into_iter().collect() }
    }
}
