//! Finds the files that the patterns of `hide` match.
//!
//! Every call looks afresh. A folder whose stamp has not changed is not read again.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use globset::{GlobBuilder, GlobSet};

use crate::home::resolve;

/// Time stamps are coarse, so a second change can share the first one's stamp.
const SETTLING_SECONDS: i64 = 2;

#[derive(Default)]
pub struct Hiding {
    patterns: Vec<String>,
    set: GlobSet,
    folders: HashMap<PathBuf, Listing>,
}

struct Listing {
    stamp: Option<(u64, i64, i64)>,
    folders: Vec<PathBuf>,
    matches: Vec<PathBuf>,
}

impl Hiding {
    /// What `patterns`, which are of whole paths, match at, above or beneath `tops`.
    pub fn matches(&mut self, patterns: &[String], tops: &[&Path]) -> Result<Vec<PathBuf>, globset::Error> {
        if patterns != self.patterns {
            let globs = patterns
                .iter()
                .map(|it| GlobBuilder::new(it).literal_separator(true).case_insensitive(true).build());
            let set = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?;
            *self = Self { patterns: patterns.to_vec(), set, folders: HashMap::new() };
        }
        let (mut found, mut waiting, mut known) = (Vec::new(), Vec::new(), std::mem::take(&mut self.folders));
        for top in tops.iter().filter(|_| !patterns.is_empty()) {
            match top.ancestors().find(|path| self.set.is_match(path)) {
                Some(hidden) => found.push(hidden.to_owned()),
                None => waiting.push(top.to_path_buf()),
            }
        }
        while let Some(folder) = waiting.pop() {
            let Some(metadata) = folder
                .symlink_metadata()
                .ok()
                .filter(|it| it.is_dir() && !self.folders.contains_key(&folder))
            else {
                continue;
            };
            let now =
                SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed();
            let stamp = (now - metadata.ctime() > SETTLING_SECONDS)
                .then(|| (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()));
            let listing = known.remove(&folder).filter(|it| stamp.is_some() && it.stamp == stamp);
            // A command could open a folder that cannot be read now, so all of it counts as a match.
            let closed = || Listing { stamp: None, folders: Vec::new(), matches: vec![folder.clone()] };
            let listing = listing.or_else(|| self.list(&folder, stamp)).unwrap_or_else(closed);
            waiting.extend_from_slice(&listing.folders);
            found.extend_from_slice(&listing.matches);
            self.folders.insert(folder, listing);
        }
        // What a link of that name leads to is the secret. A link to a folder could hide the whole root.
        let real = |path: PathBuf| match path.is_symlink() {
            true => resolve(&path).ok().map(|it| it.real).filter(|real| real.is_file()),
            false => Some(path),
        };
        Ok(found.into_iter().filter_map(real).collect())
    }

    fn list(&self, folder: &Path, stamp: Option<(u64, i64, i64)>) -> Option<Listing> {
        let mut listing = Listing { stamp, folders: Vec::new(), matches: Vec::new() };
        folder.join(".").metadata().ok()?;
        for entry in fs::read_dir(folder).ok()?.flatten() {
            if self.set.is_match(entry.path()) {
                listing.matches.push(entry.path());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.folders.push(entry.path());
            }
        }
        Some(listing)
    }
}
