//! The site's `policies/*.cedar`, or its `servers/*.json`, as they are at this moment, at a cost that does not grow with their number.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Home;
use super::changes::Listener;
use super::fleet::Fleet;
use super::section::Invalid;
use super::watched::{Loads, Watched};

/// So few files are asked one by one, since a user has only so many listeners.
const FEW_FILES: usize = 8;
/// Setting a listener up costs several looks, so files that keep changing, or cannot be heard, are only looked at.
const LISTEN_AGAIN_AFTER: Duration = Duration::from_secs(1);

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
    fleet: Option<Arc<Fleet>>,
    path: PathBuf,
    is_wanted: fn(&str) -> bool,
    names: Watched<Vec<String>>,
    pub files: Watched<PolicyFile>,
    has_been_read: AtomicBool,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    /// The listener began before the files were read.
    unchanged: Option<(Listener, PolicyFiles)>,
    last_began: Option<Instant>,
    /// In a fleet: the files as of this version of its documents.
    as_of: Option<(i64, PolicyFiles)>,
}

impl PolicyFolder {
    pub fn new(home: &Home, path: PathBuf, is_wanted: fn(&str) -> bool, loads: &Loads) -> Self {
        let (has_been_read, heard) = Default::default();
        let (names, files) = (Watched::of(home), Watched::of(home).reporting_to(loads));
        Self { fleet: home.fleet().cloned(), path, is_wanted, names, files, has_been_read, heard }
    }

    pub fn current(&self) -> PolicyFiles {
        let mut heard = self.heard.lock();
        if let Some(fleet) = &self.fleet {
            // Until the version holds still, so that two files of one change are never seen apart.
            loop {
                let version = fleet.version();
                match &heard.as_of {
                    Some((known, files)) if *known == version => return files.clone(),
                    _ => heard.as_of = Some((version, self.look())),
                }
            }
        }
        let spent = heard.unchanged.take_if(|(listener, _)| listener.has_heard());
        if let Some((_, files)) = &heard.unchanged {
            return files.clone();
        }
        let is_due = self.files.len() > FEW_FILES
            && self.files.overdue().is_empty()
            && heard.last_began.is_none_or(|at| at.elapsed() > LISTEN_AGAIN_AFTER);
        heard.last_began = is_due.then(Instant::now).or(heard.last_began);
        drop((heard, spent));

        let names = is_due.then(|| self.names().ok()).flatten();
        let listener = names.as_ref().and_then(|names| {
            Listener::to([self.path.clone()].into_iter().chain(names.iter().map(|name| self.path.join(name))))
        });
        let files = self.look();
        let is_all_heard = || self.names().ok() == names && self.files.overdue().is_empty();
        if let Some(listener) = listener.filter(|_| is_all_heard() && files.is_ok()) {
            self.heard.lock().unchanged = Some((listener, files.clone()));
        }
        files
    }

    /// Asks every file. That also finds what no listener hears of: a file system mounted over them.
    pub fn review(&self) {
        let files = self.look();
        self.heard.lock().unchanged.take_if(|(_, kept)| *kept != files);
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
    use std::os::unix::fs::symlink;
    use std::path::Path;

    use super::*;

    #[test]
    fn no_way_of_changing_one_of_many_files_is_missed() {
        type Change = fn(&Path) -> std::io::Result<()>;
        let changes: [Change; 8] = [
            |at| fs::write(at.join("home/policies/3.cedar"), "new"),
            |at| fs::write(at.join("home/policies/more.cedar"), "new"),
            |at| {
                fs::write(at.join("draft"), "new")
                    .and_then(|()| fs::rename(at.join("draft"), at.join("home/policies/3.cedar")))
            },
            |at| {
                fs::hard_link(at.join("home/policies/3.cedar"), at.join("alias"))
                    .and_then(|()| fs::write(at.join("alias"), "new"))
            },
            |at| fs::write(at.join("v1/linked"), "new"),
            |at| symlink("v2", at.join("next")).and_then(|()| fs::rename(at.join("next"), at.join("live"))),
            |at| {
                fs::rename(at.join("v1"), at.join("v0"))
                    .and_then(|()| fs::rename(at.join("v2"), at.join("v1")))
            },
            |at| {
                fs::rename(at.join("home"), at.join("old"))
                    .and_then(|()| fs::rename(at.join("other"), at.join("home")))
            },
        ];
        for (number, change) in changes.into_iter().enumerate() {
            let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
            let at = scratch.path();
            let mut files = vec![("v1/linked".to_owned(), "old"), ("v2/linked".to_owned(), "new")];
            for name in (0..20).map(|n| n.to_string()).chain(["linked".to_owned()]) {
                files.push((format!("other/policies/{name}.cedar"), "new"));
                files.extend((name != "linked").then(|| (format!("home/policies/{name}.cedar"), "old")));
            }
            for (path, text) in files {
                fs::create_dir_all(at.join(&path).parent().unwrap()).unwrap();
                fs::write(at.join(path), text).unwrap();
            }
            symlink("v1", at.join("live")).unwrap();
            symlink("../../live/linked", at.join("home/policies/linked.cedar")).unwrap();
            let folder = PolicyFolder::new(
                &Home::locate(Some(at.join("home"))).unwrap(),
                at.join("home/policies"),
                crate::base::text::is_policy_file,
                &Loads::default(),
            );
            let [_, listened, again] = [(); 3].map(|()| folder.current().unwrap());
            assert!(Arc::ptr_eq(&listened, &again), "the files were asked one by one");
            change(at).unwrap();
            assert!(folder.current().unwrap().iter().any(|file| file.text == "new"), "change {number}");
        }
    }
}
