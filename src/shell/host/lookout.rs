//! Walks what a call will see, for what no name alone tells: the files that `hide` matches, and those that some other
//! folder's link or repository makes a program run.
//!
//! A folder whose stamp has not changed is not read again.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use globset::GlobSet;

use super::machine::Machine;
use super::protection::{ANYWHERE, Discovered, START_UP};
use crate::home::{Stamp, resolve, resolve_beneath};
use crate::shell::confinement::hidden_set;

/// How long a change that a person makes above the zones, or to a start-up file's link, can go unseen.
const MEMORY: Duration = Duration::from_secs(1);
/// A walk that takes longer than this is repeated for at most a twentieth of the time, where it can wait.
const QUICK: Duration = Duration::from_millis(5);
const REST: u32 = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Territory {
    /// Of whole paths.
    pub patterns: Vec<String>,
    /// Where the patterns count.
    pub seen: Vec<PathBuf>,
    pub guarded: Vec<PathBuf>,
    /// What is only asked for so far. It is not walked, since that costs whatever the asker likes.
    pub asked: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Sighting {
    pub hidden: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    /// The folders that point outside themselves. Moved, they would point somewhere else.
    pub pinned: Vec<PathBuf>,
}

/// What a walk is for, which says how old a result will do.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Reading,
    Changing,
    /// A command is running already.
    Watching,
}

#[derive(Default)]
pub struct Lookout {
    territory: Territory,
    set: GlobSet,
    folders: HashMap<PathBuf, Listing>,
    around: Option<(Instant, Vec<PathBuf>)>,
    last: Option<(Instant, Duration, Arc<Sighting>)>,
}

#[derive(Default)]
struct Listing {
    stamp: Option<Stamp>,
    folders: Vec<PathBuf>,
    matches: Vec<PathBuf>,
    /// Whether it holds a name that can point elsewhere.
    may_point: bool,
}

impl Lookout {
    pub fn look(
        &mut self,
        territory: Territory,
        machine: &Machine,
        purpose: Purpose,
    ) -> Result<Arc<Sighting>, globset::Error> {
        if territory.patterns != self.territory.patterns {
            *self = Self { set: hidden_set(&territory.patterns)?, ..Self::default() };
        }
        if territory != self.territory {
            (self.territory, self.around, self.last) = (territory, None, None);
        }
        if let Some((at, took, sighting)) = &self.last {
            let is_resting = *took > QUICK && at.elapsed() < *took * REST;
            let will_do = match purpose {
                Purpose::Watching => is_resting,
                // What is hidden must be right for every call.
                _ if !self.territory.patterns.is_empty() => false,
                Purpose::Reading => true,
                Purpose::Changing => is_resting && at.elapsed() < MEMORY * REST,
            };
            if will_do {
                return Ok(Arc::clone(sighting));
            }
        }
        let began = Instant::now();
        let mut sighting = self.walk(&machine.user_home);
        self.around.take_if(|(at, _)| at.elapsed() > MEMORY);
        let tops = self.territory.guarded.iter().chain(&self.territory.asked);
        sighting
            .protected
            .extend_from_slice(&self.around.get_or_insert_with(|| (began, around(machine, tops))).1);
        for paths in [&mut sighting.hidden, &mut sighting.protected, &mut sighting.pinned] {
            paths.sort();
            paths.dedup();
        }
        Ok(Arc::clone(&self.last.insert((Instant::now(), began.elapsed(), Arc::new(sighting))).2))
    }

    fn walk(&mut self, user_home: &Path) -> Sighting {
        let (mut sighting, mut known) = (Sighting::default(), std::mem::take(&mut self.folders));
        let Territory { patterns, seen, guarded, asked } = &self.territory;
        let matched =
            seen.iter().chain(asked).filter_map(|top| top.ancestors().find(|path| self.set.is_match(path)));
        let mut matches: Vec<PathBuf> = matched.map(Path::to_owned).collect();
        let mut waiting = if patterns.is_empty() { guarded } else { seen }.clone();
        while let Some(folder) = waiting.pop() {
            let is_new = |found: &fs::Metadata| found.is_dir() && !self.folders.contains_key(&folder);
            let Some(found) = folder.symlink_metadata().ok().filter(is_new) else { continue };
            let stamp = Some(Stamp::of(&found)).filter(|stamp| stamp.has_settled());
            let listing = known.remove(&folder).filter(|it| stamp.is_some() && it.stamp == stamp);
            // A command could open a folder that cannot be read now, so any of it may match.
            let closed = || Listing {
                matches: Vec::from_iter((!patterns.is_empty()).then(|| folder.clone())),
                ..Listing::default()
            };
            let listing = match listing.map_or_else(|| self.list(&folder, stamp), Ok) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    continue;
                }
                listing => listing.unwrap_or_else(|_| closed()),
            };
            if listing.may_point {
                let Discovered { targets, links, .. } =
                    Discovered::in_folder(&folder, user_home).unwrap_or_default();
                let outward: Vec<_> =
                    targets.into_iter().chain(links).filter(|it| !it.starts_with(&folder)).collect();
                sighting.pinned.extend((!outward.is_empty()).then(|| folder.clone()));
                sighting.protected.extend(outward);
            }
            waiting.extend_from_slice(&listing.folders);
            matches.extend_from_slice(&listing.matches);
            self.folders.insert(folder, listing);
        }
        // What a link of that name leads to is the secret. A link to a folder could hide the whole root.
        let real = |path: PathBuf| match path.is_symlink() {
            true => resolve(&path).ok().map(|it| it.real).filter(|real| real.is_file()),
            false => Some(path),
        };
        Sighting { hidden: matches.into_iter().filter_map(real).collect(), ..sighting }
    }

    fn list(&self, folder: &Path, stamp: Option<Stamp>) -> io::Result<Listing> {
        let mut listing = Listing { stamp, ..Listing::default() };
        folder.join(".").metadata()?;
        for entry in fs::read_dir(folder)?.flatten() {
            let name = entry.file_name();
            listing.may_point |=
                ANYWHERE.iter().chain(&[".git", "HEAD"]).any(|it| name.eq_ignore_ascii_case(it));
            if !self.set.is_empty() && self.set.is_match(entry.path()) {
                listing.matches.push(entry.path());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && (name != ".git" || !self.set.is_empty())
            {
                listing.folders.push(entry.path());
            }
        }
        Ok(listing)
    }
}

/// What the user's home, and the folders above `tops`, point at. A sandbox does not see them.
fn around<'a>(machine: &Machine, tops: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let (home, mut found) = (&machine.user_home, Discovered::default());
    for place in START_UP.iter().chain(&ANYWHERE).flat_map(|name| resolve_beneath(home, Path::new(name))) {
        found.targets.push(place.real);
        found.links.extend(place.links);
    }
    for folder in tops.flat_map(|top| top.ancestors().skip(1)).collect::<std::collections::BTreeSet<_>>() {
        let above = Discovered::in_folder(folder, home).unwrap_or_default();
        let own = ["hooks", "config"].map(|name| folder.join(name)).into_iter();
        found.targets.extend(
            above.targets.into_iter().chain(own.filter(|_| above.is_bare && !folder.ends_with(".git"))),
        );
        found.links.extend(above.links);
    }
    found.targets.into_iter().chain(found.links).chain(machine.run_by_git.iter().cloned()).collect()
}
