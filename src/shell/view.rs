//! The sandbox that a call is to get, with the facts by which Cedar decides whether it may have it.

use std::path::{Path, PathBuf};

use super::confinement::Confinement;
use crate::base::Reach;

#[derive(Clone, Debug, Default)]
pub struct View {
    pub confinement: Confinement,
    /// What the call itself names.
    pub named: Reach,
    /// What it gets beyond the settings: by naming it, or by a grant.
    pub wanted: Reach,
    /// What it makes writable of what the settings give, and what workspace-write could.
    pub writes: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// What the patterns of `hide` match.
    pub hidden: Vec<PathBuf>,
    /// Whether it holds something that the session's other commands must not share.
    pub is_for_once: bool,
}

impl View {
    /// What is hidden at or above the paths that the call is about.
    pub fn hidden_above<'a>(&'a self, paths: &'a [&Path]) -> impl Iterator<Item = &'a PathBuf> {
        self.hidden.iter().filter(|hidden| paths.iter().any(|path| path.starts_with(hidden)))
    }
}
