//! The site's `policies/*.cedar`, or its `servers/*.json`, as they are at this moment, at a cost that does not grow with their number.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::Home;
use super::section::Invalid;
use super::watched::{Loads, Watched};

/// Beyond so many files, even a process that is no gateway listens for changes.
const FEW_FILES: usize = 8;

/// One of those files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyFile {
    /// The path within the home.
    pub name: String,
    pub text: String,
}

/// In order of name. A file's `Arc` stays the same while its text does.
pub type PolicyFiles = Result<Arc<Vec<Arc<PolicyFile>>>, Invalid>;

pub(super) struct PolicyFolder {
    home: Home,
    path: PathBuf,
    is_wanted: fn(&str) -> bool,
    names: Watched<Vec<String>>,
    pub files: Watched<PolicyFile>,
    has_been_read: AtomicBool,
    /// The files as of a version of a fleet's documents, or of a count of the home's changes.
    as_of: Mutex<Option<(u64, PolicyFiles)>>,
}

impl PolicyFolder {
    pub fn new(home: &Home, path: PathBuf, is_wanted: fn(&str) -> bool, loads: &Loads) -> Self {
        let (has_been_read, as_of) = Default::default();
        let (names, files) = (Watched::of(home), Watched::of(home).reporting_to(loads));
        Self { home: home.clone(), path, is_wanted, names, files, has_been_read, as_of }
    }

    pub fn current(&self) -> PolicyFiles {
        let version = || {
            self.home
                .fleet()
                .map_or_else(|| self.home.changes.count(), |it| Some(it.version().unsigned_abs()))
        };
        loop {
            let before = version();
            if let Some((_, files)) = self.as_of.lock().as_ref().filter(|(known, _)| Some(*known) == before) {
                return files.clone();
            }
            let files = self.look();
            if self.files.len() > FEW_FILES && self.home.fleet().is_none() {
                self.home.changes.listen();
            }
            let has_held_still = version() == before;
            if has_held_still
                && files.is_ok()
                && self.files.overdue().is_empty()
                && self.names.overdue().is_empty()
            {
                *self.as_of.lock() = before.map(|version| (version, files.clone()));
            }
            // Two files of a fleet's one change are never seen apart.
            if has_held_still || self.home.fleet().is_none() {
                return files;
            }
        }
    }

    fn look(&self) -> PolicyFiles {
        // A file can go between the listing and its reading.
        let files = self.listed().or_else(|_| self.listed())?;
        self.has_been_read.store(true, Ordering::Relaxed);
        Ok(Arc::new(files))
    }

    fn names(&self) -> Result<Arc<Vec<String>>, Invalid> {
        let names = self.names.saved_names(&self.path, self.is_wanted);
        Ok(names.map_err(|cause| Invalid::unreadable(&self.shown(""), cause))?.unwrap_or_default())
    }

    fn shown(&self, name: &str) -> String {
        format!("{}/{name}", self.path.file_name().unwrap_or_default().display())
    }

    fn listed(&self) -> Result<Vec<Arc<PolicyFile>>, Invalid> {
        let names = self.names()?;
        let read = |name: &String| {
            let shown = || self.shown(name);
            match self
                .files
                .file(self.path.join(name), |text| PolicyFile { name: shown(), text: text.to_owned() })
            {
                Ok(file) => {
                    Some(file.ok_or_else(|| Invalid::unreadable(&shown(), "it is a link to nothing")))
                }
                // It is new, and the policies before it stand.
                Err(cause)
                    if cause.kind() == ErrorKind::WouldBlock
                        && self.has_been_read.load(Ordering::Relaxed) =>
                {
                    None
                }
                Err(cause) => Some(Err(Invalid::unreadable(&shown(), cause))),
            }
        };
        if self.files.len() > names.len() {
            let listed: HashSet<PathBuf> = names.iter().map(|name| self.path.join(name)).collect();
            self.files
                .known()
                .iter()
                .filter(|path| !listed.contains(*path))
                .for_each(|path| self.files.forget(path));
        }
        names.iter().filter_map(read).collect()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn many_files_are_not_asked_one_by_one_and_a_change_to_any_shows_at_once() {
        let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
        let (home, path) =
            (Home::locate(Some(scratch.path().into())).unwrap(), scratch.path().join("policies"));
        let save = |number: usize, text| fs::write(path.join(format!("{number}.cedar")), text).unwrap();
        fs::create_dir(&path).unwrap();
        (0..20).for_each(|number| save(number, "old"));
        let folder =
            PolicyFolder::new(&home, path.clone(), crate::base::text::is_policy_file, &Loads::default());
        for (number, text) in [(3, "changed"), (20, "added")] {
            let [_, listened, again] = [(); 3].map(|()| folder.current().unwrap());
            assert!(Arc::ptr_eq(&listened, &again));
            save(number, text);
            assert!(folder.current().unwrap().iter().any(|file| file.text == text), "{text}");
        }
    }
}
