//! The list of what a command sees, while it is drawn up, and the rules for getting on it.
//!
//! Nothing gets on it that lies in or holds a credential or a folder that commands can write, that is reached
//! through a link in such a folder, or that holds the user's home.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::home::{Resolved, resolve};

/// Never as wholes: many people and programs keep things here.
const SHARED: &str = "/opt /var /var/lib /var/tmp /home /run /srv /mnt /media /tmp /Users /Volumes /Library \
    /Applications /private/tmp /private/var";
const KERNEL: [&str; 3] = ["/proc", "/sys", "/dev"];

/// The folders that some employee's commands can write, as real paths.
pub(super) struct Untrusted(Vec<PathBuf>);

impl Untrusted {
    pub fn new(folders: &[PathBuf]) -> Self {
        Self(folders.iter().map(|folder| real(folder)).collect())
    }

    pub fn has(&self, real: &Path) -> bool {
        self.0.iter().any(|folder| real.starts_with(folder))
    }

    /// Where `path` leads, unless a command has a say in that or in what is there.
    pub fn avoided_by(&self, path: &Path) -> Option<Resolved> {
        resolve(path)
            .ok()
            .filter(|found| !self.has(&found.real) && !found.links.iter().any(|it| self.has(it)))
    }
}

pub(super) struct View {
    pub home: PathBuf,
    pub system: Vec<PathBuf>,
    pub untrusted: Untrusted,
    shown: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, PathBuf>,
    credentials: BTreeSet<PathBuf>,
}

impl View {
    pub fn new(home: &Path, untrusted: &[PathBuf], credentials: Vec<PathBuf>) -> Self {
        let (system, shown, links, hidden) = Default::default();
        let untrusted = Untrusted::new(untrusted);
        let mut view = Self { home: real(home), system, untrusted, shown, links, credentials: hidden };
        view.keep_spelling(home);
        view.hide(credentials);
        view
    }

    pub fn set_system<'a>(&mut self, folders: impl Iterator<Item = &'a Path>) {
        let mut all = BTreeSet::new();
        for found in folders.filter_map(|folder| resolve(folder).ok()).filter(|found| found.real.exists()) {
            self.note_links(&found);
            all.insert(found.real);
        }
        self.system = topmost(&all);
        // A credential that is a link to one of these would hide it.
        let system = &self.system;
        self.credentials.retain(|path| !system.iter().any(|folder| folder.starts_with(path)));
    }

    /// People link a history to `/dev/null`, which is no credential.
    pub fn hide(&mut self, credentials: Vec<PathBuf>) {
        let paths: Vec<PathBuf> =
            credentials.iter().map(|path| real(path)).filter(|it| !self.is_too_wide(it)).collect();
        self.credentials.extend(paths);
    }

    /// Where `path` leads, if something is there that is neither a command's doing nor a credential.
    pub fn find(&self, path: &Path) -> Option<Resolved> {
        let found = self.untrusted.avoided_by(path).filter(|_| path.is_absolute())?;
        let is_plain = fs::metadata(&found.real).is_ok_and(|it| it.is_file() || it.is_dir());
        let is_secret = found.links.iter().chain([&found.real]).any(|path| self.is_credential(path));
        (is_plain && !is_secret).then_some(found)
    }

    /// Shows all of `path` if the rules allow it, and says whether it can be seen now.
    pub fn show(&mut self, path: &Path) -> bool {
        let Some(found) = self.find(path) else { return false };
        if !self.has(&found.real) {
            if self.holds_private(&found.real) || self.holds_untrusted(&found.real) {
                return false;
            }
            self.shown.insert(found.real.clone());
        }
        self.note_links(&found);
        true
    }

    /// Shows a toolchain's part, leaving out what was made writable in it.
    pub fn show_around(&mut self, path: &Path) {
        if !self.show(path)
            && let Some(found) = self.find(path).filter(|found| !self.holds_private(&found.real))
        {
            self.note_links(&found);
            let children = children(&found.real).into_iter().filter(|child| !child.is_symlink());
            children.for_each(|child| self.show_around(&child));
        }
    }

    /// Shows a file or folder of certificates, unless a key is kept with them.
    pub fn show_certificates(&mut self, path: &Path) -> bool {
        let Some(found) = self.find(path) else { return false };
        let files = if found.real.is_dir() { children(&found.real) } else { vec![found.real.clone()] };
        let is_public = |file: &PathBuf| {
            let is_small = fs::metadata(file).is_ok_and(|it| it.is_file() && it.len() < 8 << 20);
            let bytes = is_small.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            text.contains("CERTIFICATE-----") && !text.contains("PRIVATE KEY")
        };
        (self.has(&found.real) || files.iter().all(is_public)) && self.show(path)
    }

    /// Makes `path` lead where it does outside, without showing anything there.
    pub fn keep_spelling(&mut self, path: &Path) {
        if let Some(found) = resolve(path).ok().filter(|it| !it.links.iter().any(|it| self.untrusted.has(it)))
        {
            self.note_links(&found);
        }
    }

    /// Whether all of a real path is seen.
    pub fn has(&self, real: &Path) -> bool {
        self.is_system(real) || real.ancestors().any(|path| self.shown.contains(path))
    }

    /// Whether any of it is.
    pub fn has_part_of(&self, real: &Path) -> bool {
        self.has(real) || self.shown.iter().any(|path| path.starts_with(real))
    }

    pub fn is_system(&self, real: &Path) -> bool {
        self.system.iter().any(|folder| real.starts_with(folder))
    }

    pub fn is_credential(&self, real: &Path) -> bool {
        real.ancestors().any(|path| self.credentials.contains(path))
    }

    /// Whether a real path is more than any one program's.
    pub fn is_too_wide(&self, real: &Path) -> bool {
        self.home.starts_with(real)
            || SHARED.split(' ').any(|folder| real == Path::new(folder))
            || KERNEL.iter().any(|tree| real.starts_with(tree))
    }

    pub fn toolchains(&self) -> Vec<PathBuf> {
        topmost(&self.shown)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        [self.system.clone(), self.toolchains()].concat()
    }

    pub fn links(&self) -> Vec<(PathBuf, PathBuf)> {
        self.links.clone().into_iter().filter(|(place, _)| !self.has(place)).collect()
    }

    pub fn credentials(&self) -> Vec<PathBuf> {
        topmost(&self.credentials)
    }

    fn holds_private(&self, real: &Path) -> bool {
        self.is_too_wide(real) || self.credentials.iter().any(|path| path.starts_with(real))
    }

    fn holds_untrusted(&self, real: &Path) -> bool {
        self.untrusted.0.iter().any(|folder| folder.starts_with(real))
    }

    fn note_links(&mut self, found: &Resolved) {
        self.links
            .extend(found.links.iter().filter_map(|link| Some((link.clone(), fs::read_link(link).ok()?))));
    }
}

/// What a folder holds, in order.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let mut all: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    all.sort();
    all
}

fn real(path: &Path) -> PathBuf {
    resolve(path).map_or_else(|_| path.to_owned(), |found| found.real)
}

fn topmost(paths: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    paths
        .iter()
        .filter(|path| !path.ancestors().skip(1).any(|above| paths.contains(above)))
        .cloned()
        .collect()
}
