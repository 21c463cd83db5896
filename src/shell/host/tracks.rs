//! What one command changes, as its sandbox tells it, so that its employee's labels get there first.

use std::path::{Path, PathBuf};

use super::touched::TouchedPaths;
use crate::base::Refusal;
use crate::guard::FileExposure;
use crate::shell::confinement::{CACHES, Confinement};

/// Dropping it blocks.
pub struct Tracks {
    exposure: FileExposure,
    /// Absent for Full access.
    confinement: Option<Confinement>,
    /// Nobody else sees what lies beneath it, and that goes with the labels.
    private: PathBuf,
    touched: TouchedPaths,
}

impl Tracks {
    pub fn new(exposure: FileExposure, confinement: Option<Confinement>, private: PathBuf) -> Self {
        Self { exposure, confinement, private, touched: TouchedPaths::default() }
    }

    /// `top` is that of a zone, as the command names it. With `is_whole`, or in the caches, no path is told.
    pub fn enter(&mut self, top: &Path, is_whole: bool) -> Result<(), Refusal> {
        let real = self.confinement.as_ref().map_or_else(|| top.to_owned(), |it| it.outside(top));
        if real.starts_with(&self.private) {
            return Ok(());
        } else if is_whole || real != top {
            self.touched.add(real.clone());
        }
        self.exposure.enter(&real)
    }

    /// For a command whose sandbox tells nothing.
    pub fn enter_all(&mut self, changeable: &[PathBuf]) -> Result<(), Refusal> {
        let caches =
            self.confinement.as_ref().is_some_and(|it| it.admits(Path::new(CACHES))).then(|| CACHES.into());
        changeable.iter().cloned().chain(caches).try_for_each(|top| self.enter(&top, true))
    }

    pub fn touch(&mut self, path: PathBuf) {
        self.touched.add(path);
    }
}

impl Drop for Tracks {
    fn drop(&mut self) {
        self.exposure.changed = Some(self.touched.tops().map(Path::to_owned).collect());
    }
}
