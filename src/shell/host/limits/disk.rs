//! Adds up the disk that a folder takes, whatever the commands that fill it have done to it.
//!
//! It goes from handle to handle and follows no link. A folder that its owner has closed is opened for as long as
//! it is being counted.

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::dir::Dir;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat};
use nix::sys::stat::{FchmodatFlags, FileStat, Mode, SFlag, fchmod, fchmodat, fstat, fstatat};
use nix::unistd::geteuid;

const FOLDER: OFlag =
    OFlag::O_RDONLY.union(OFlag::O_DIRECTORY).union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);
/// Deeper folders give up their handle while a child is counted, and get it back through `..`.
const KEPT_HANDLES: usize = 32;

struct Level {
    handle: Option<OwnedFd>,
    found: FileStat,
    /// The mode to put back.
    closed: Option<Mode>,
    folders: Vec<CString>,
}

#[derive(Default)]
struct Count {
    bytes: u64,
    /// Files with several names.
    seen: HashSet<nix::libc::ino_t>,
}

/// The blocks in use, so a sparse file counts for what it holds. A folder that is missing takes none.
pub fn disk_bytes(folder: &Path) -> u64 {
    let mut count = Count::default();
    let top = CString::new(folder.as_os_str().as_bytes()).ok();
    let mut levels = Vec::from_iter(top.and_then(|top| count.enter(AT_FDCWD, &top)));
    loop {
        let is_deep = levels.len() > KEPT_HANDLES;
        let Some(level) = levels.last_mut() else { return count.bytes };
        match (level.folders.pop(), &level.handle) {
            (Some(name), Some(handle)) => {
                let Some(child) = count.enter(handle.as_fd(), &name) else { continue };
                level.handle.take_if(|_| is_deep);
                levels.push(child);
            }
            _ => leave(&mut levels),
        }
    }
}

impl Count {
    /// Counts a folder and its files.
    fn enter(&mut self, parent: BorrowedFd, name: &CStr) -> Option<Level> {
        let mode = Mode::from_bits_truncate(look(parent, name).filter(is_folder)?.st_mode);
        let needed = Mode::S_IRUSR | Mode::S_IXUSR;
        let closed = Some(mode).filter(|mode| !mode.contains(needed) && !geteuid().is_root());
        if closed.is_some() {
            fchmodat(parent, name, mode | needed, FchmodatFlags::NoFollowSymlink).ok();
        }
        let handle = openat(parent, name, FOLDER, Mode::empty()).ok()?;
        let (found, mut folders) = (fstat(&handle).ok()?, Vec::new());
        self.add(&found);
        let mut listing = Dir::from_fd(handle.try_clone().ok()?).ok()?;
        for entry in listing.iter().map_while(Result::ok) {
            let name = entry.file_name();
            match look(handle.as_fd(), name) {
                _ if name == c"." || name == c".." => {}
                Some(found) if is_folder(&found) => folders.push(name.to_owned()),
                Some(found) if found.st_nlink < 2 || self.seen.insert(found.st_ino) => self.add(&found),
                _ => {}
            }
        }
        Some(Level { handle: Some(handle), found, closed, folders })
    }

    fn add(&mut self, found: &FileStat) {
        self.bytes += found.st_blocks.unsigned_abs() * 512;
    }
}

fn leave(levels: &mut Vec<Level>) {
    let Some(Level { handle: Some(handle), closed, .. }) = levels.pop() else { return };
    if let Some(parent) = levels.last_mut().filter(|parent| parent.handle.is_none()) {
        // A folder that was moved meanwhile has another parent, which may lie outside.
        let identity = |found: FileStat| (found.st_dev, found.st_ino);
        let above = openat(&handle, c"..", FOLDER, Mode::empty()).ok();
        parent.handle = above.filter(|above| fstat(above).map(identity) == Ok(identity(parent.found)));
    }
    if let Some(mode) = closed {
        fchmod(&handle, mode).ok();
    }
}

fn look(parent: BorrowedFd, name: &CStr) -> Option<FileStat> {
    fstatat(parent, name, AtFlags::AT_SYMLINK_NOFOLLOW).ok()
}

fn is_folder(found: &FileStat) -> bool {
    SFlag::from_bits_truncate(found.st_mode) & SFlag::S_IFMT == SFlag::S_IFDIR
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    const MIB: u64 = 1 << 20;

    /// Random, so that no file system can compress it.
    fn fill(file: &Path) {
        let mut bytes = vec![0; 1 << 20];
        getrandom::fill(&mut bytes).unwrap();
        fs::write(file, bytes).unwrap();
    }

    #[test]
    fn a_closed_folder_counts_and_stays_closed_and_links_and_holes_do_not_count() {
        let base = tempfile::tempdir().unwrap();
        let (folder, closed) = (base.path().join("scratch"), base.path().join("scratch/closed"));
        fs::create_dir_all(&closed).unwrap();
        [base.path().join("outside"), closed.join("a")].iter().for_each(|file| fill(file));
        fill(&folder.join("b"));
        fs::hard_link(folder.join("b"), folder.join("c")).unwrap();
        symlink(base.path(), folder.join("link")).unwrap();
        File::create(folder.join("sparse")).unwrap().set_len(8 * MIB).unwrap();
        fs::set_permissions(&closed, Permissions::from_mode(0o000)).unwrap();

        assert_eq!(disk_bytes(&folder) / MIB, 2);
        assert_eq!(fs::metadata(&closed).unwrap().permissions().mode() & 0o777, 0);
        assert_eq!((disk_bytes(&folder.join("link")), disk_bytes(&folder.join("missing"))), (0, 0));
        fs::set_permissions(&closed, Permissions::from_mode(0o700)).unwrap();
    }

    #[test]
    fn files_count_deeper_than_a_path_can_name() {
        let base = tempfile::tempdir().unwrap();
        let (top, next) = (base.path().join("top"), base.path().join("next"));
        for branch in ["top/a", "top/b"].map(|branch| base.path().join(branch)) {
            fs::create_dir_all(&branch).unwrap();
            fill(&branch.join("file"));
        }
        for _ in 0..2 * KEPT_HANDLES {
            fs::create_dir(&next).unwrap();
            fs::rename(&top, next.join("n".repeat(100))).unwrap();
            fs::rename(&next, &top).unwrap();
        }
        assert_eq!(disk_bytes(&top) / MIB, 2);
    }
}
