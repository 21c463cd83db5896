//! Looks at the home's files: which there are, and whose. It reads no content and changes nothing.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{AccessFlags, access};

/// Down to `agents/<name>/state/<file>`.
const DEPTH: usize = 4;
/// Down to `computer_workspaces/<id>/data`: the files below are many, and that folder guards them.
const WORKSPACE_DEPTH: usize = 2;

/// Through a link.
pub fn metadata(path: &Path) -> Option<Metadata> {
    fs::metadata(path).ok()
}

/// Of a link itself.
pub fn own_metadata(path: &Path) -> io::Result<Metadata> {
    fs::symlink_metadata(path)
}

pub fn is_there(path: &Path) -> bool {
    path.exists()
}

/// Why a folder that exists cannot be listed.
pub fn unlistable(folder: &Path) -> Option<io::Error> {
    fs::read_dir(folder).err().filter(|error| error.kind() != ErrorKind::NotFound)
}

pub fn is_read_only(path: &Path) -> bool {
    metadata(path)
        .is_some_and(|found| found.permissions().readonly() || access(path, AccessFlags::W_OK).is_err())
}

/// Whether the disk that holds `path` lacks the room for a few rows of a log, or for one more file.
pub fn is_on_a_full_disk(path: &Path) -> bool {
    const LEAST_BYTES: u128 = 64 << 10;
    nix::sys::statvfs::statvfs(path).is_ok_and(|disk| {
        let free_bytes = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
        // A file system that sets no limit reports a total of nothing.
        (disk.blocks() > 0 && free_bytes < LEAST_BYTES) || (disk.files() > 0 && disk.files_available() == 0)
    })
}

/// Sorted, and without hidden files.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names.into_iter().filter(|name| !name.starts_with('.'))
}

/// The files of the home that are not its user's alone.
pub struct Survey<'a> {
    root: &'a Path,
    user: u32,
    /// With any right for the group or for others.
    pub loose: Vec<String>,
    /// Others can really change these, or read these secrets.
    pub exposed: Vec<String>,
    pub foreign: Vec<String>,
}

impl<'a> Survey<'a> {
    /// `home` is what `root` itself is like.
    pub fn of(root: &'a Path, home: &Metadata, user: u32) -> Self {
        let mut survey = Self { root, user, loose: Vec::new(), exposed: Vec::new(), foreign: Vec::new() };
        survey.folder(root, DEPTH, home.mode() & 0o011);
        survey
    }

    /// `reach` has the search bit of the group and of others, as long as every folder above has it.
    fn folder(&mut self, folder: &Path, depth: usize, reach: u32) {
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.into_iter().filter(|entry| entry.file_name() != "lost+found") {
            let Some(found) = entry.metadata().ok().filter(|found| !found.is_symlink()) else { continue };
            self.note(&entry.path(), &found, reach);
            let is_workspaces = depth == DEPTH && entry.file_name() == "computer_workspaces";
            let below = if is_workspaces { WORKSPACE_DEPTH } else { depth - 1 };
            if found.is_dir() && below > 0 && entry.file_name() != crate::home::SCRATCH_FOLDER {
                self.folder(&entry.path(), below, reach & found.mode());
            }
        }
    }

    fn note(&mut self, path: &Path, found: &Metadata, reach: u32) {
        let path = path.strip_prefix(self.root).unwrap_or(path);
        let name = || path.display().to_string();
        let is_secret = path.ends_with("data")
            || found.is_file()
                && !(path.starts_with("policies")
                    || path.ends_with("threat_level")
                    || path.extension().is_some_and(|it| it == "toml"));
        let harmful = if is_secret { reach << 1 | reach << 2 } else { reach << 1 };
        self.exposed.extend((found.mode() & harmful != 0).then(name));
        self.loose.extend((found.mode() & 0o077 != 0).then(name));
        self.foreign.extend((found.uid() != self.user).then(name));
    }
}
