//! What a sandbox must enforce, in terms that every runner understands.
//!
//! It is a list: what no zone covers is not there. Every path is absolute and free of links, so comparing parts of
//! paths is enough.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// Where a command finds its employee's own folders.
pub const TEMPORARY: &str = if cfg!(target_os = "macos") { "/private/tmp" } else { "/tmp" };
pub const CACHES: &str = "/run/cedarchest/cache";
pub const SETTINGS: &str = "/run/cedarchest/settings";

/// What a command can do beneath a path, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Openness {
    Hidden,
    Readable,
    /// Writable, except for what other programs pick up by themselves.
    Guarded,
    /// Writable, since no program outside looks there.
    Free,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Zone {
    pub openness: Openness,
    /// Where it really lies, if that is somewhere else.
    pub source: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    /// The deepest zone above a path is the one that counts.
    pub zones: BTreeMap<PathBuf, Zone>,
    /// Links outside the zones, with their targets, through which the zones are usually named.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub user_home: PathBuf,
    /// What other programs pick up, beyond the names that they do in any folder.
    pub protected: Vec<PathBuf>,
    /// Folders that must keep their names, and stay readable, like those above a protected path.
    pub pinned: Vec<PathBuf>,
    /// No file that these match can be made, since it would be hidden from the next call and not from this one.
    pub hidden_patterns: Vec<String>,
    /// The user's own `core.hooksPath`, if it is relative and so counts in every repository.
    pub relative_hooks: Option<PathBuf>,
    /// Protected paths that a person has let this call change.
    pub unlocked: Vec<PathBuf>,
    /// When its employee's labels were last cleared. A sandbox from before that is not used again: it has a memory.
    pub cleared_ms: i64,
}

impl Confinement {
    /// Adds a zone, unless the one that it lies in gives as much already.
    pub fn show(&mut self, path: &Path, openness: Openness) {
        if !self.zone(path).is_some_and(|(_, zone)| zone.source.is_none() && zone.openness >= openness) {
            self.zones.retain(|inner, zone| {
                !inner.starts_with(path) || zone.source.is_some() || zone.openness > openness
            });
            self.zones.insert(path.to_owned(), Zone { openness, source: None });
        }
    }

    pub fn zone<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Zone)> {
        path.ancestors().find_map(|top| Some((top, self.zones.get(top)?)))
    }

    pub fn openness(&self, path: &Path) -> Option<Openness> {
        self.zone(path).map(|(_, zone)| zone.openness)
    }

    /// Whether the zone of `path` is a writable one.
    pub fn admits(&self, path: &Path) -> bool {
        self.openness(path) >= Some(Openness::Guarded)
    }

    /// Whether a command that names `path` means this machine's file of that name.
    pub fn shows(&self, path: &Path) -> bool {
        self.zone(path).is_some_and(|(_, zone)| zone.source.is_none() && zone.openness > Openness::Hidden)
    }

    /// This machine's name for what a command calls `path`.
    pub fn outside(&self, path: &Path) -> PathBuf {
        let moved = self
            .zone(path)
            .and_then(|(top, zone)| Some((zone.source.as_ref()?, path.strip_prefix(top).ok()?)));
        moved.map_or_else(
            || path.to_owned(),
            |(source, rest)| source.components().chain(rest.components()).collect(),
        )
    }

    /// The same limits for a runner that cannot move folders, where each has its real name.
    pub fn in_place(mut self) -> Self {
        let unmoved =
            |(path, zone): (PathBuf, Zone)| (zone.source.unwrap_or(path), Zone { source: None, ..zone });
        self.zones = self.zones.into_iter().map(unmoved).collect();
        self
    }
}

pub fn hidden_set(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let globs =
        patterns.iter().map(|it| GlobBuilder::new(it).literal_separator(true).case_insensitive(true).build());
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

/// `Path::starts_with`, for paths as they are here. Every call compares hundreds, and this parses none.
pub fn is_within(path: &Path, top: &Path) -> bool {
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(top.as_os_str().as_encoded_bytes());
    rest.is_some_and(|rest| rest.first().is_none_or(|next| *next == b'/') || top.as_os_str() == "/")
}
