//! Opens a place that has been decided on.
//!
//! `resolve` follows links once, before the decision. [`open`] follows none, so what is opened is what was decided
//! on, even if a command swaps a folder for a link in between.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::fcntl::OFlag;

/// Opens a place only to name it, which needs no right to read it.
#[cfg(target_os = "linux")]
pub(super) const HANDLE: OFlag = OFlag::O_PATH;
#[cfg(not(target_os = "linux"))]
pub(super) const HANDLE: OFlag = OFlag::O_RDONLY;

/// Opens `path`, failing with `ELOOP` if any part of it is a link.
#[cfg(target_os = "linux")]
pub fn open(path: &Path, flags: OFlag) -> io::Result<File> {
    use nix::fcntl::{AT_FDCWD, OpenHow, ResolveFlag, openat2};
    let how = OpenHow::new().flags(flags | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    Ok(openat2(AT_FDCWD, path, how)?.into())
}

/// Opens `path`, failing with `ELOOP` if any part of it is a link.
#[cfg(not(target_os = "linux"))]
pub fn open(path: &Path, flags: OFlag) -> io::Result<File> {
    let flags = flags | OFlag::O_CLOEXEC | OFlag::from_bits_retain(nix::libc::O_NOFOLLOW_ANY);
    Ok(nix::fcntl::open(path, flags, nix::sys::stat::Mode::empty())?.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::home::resolve;

    #[test]
    fn a_path_is_followed_through_links_that_open_then_refuses() {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(base.join("a/b")).unwrap();
        symlink("a/b", base.join("link")).unwrap();
        symlink("loop", base.join("loop")).unwrap();

        let resolved = resolve(&base.join("link/../new/./file")).unwrap();
        assert_eq!((resolved.real, resolved.links), (base.join("a/new/file"), vec![base.join("link")]));
        assert!(resolve(&base.join("loop")).is_err());
        assert!(open(&base.join("a/b"), HANDLE).is_ok());
        assert!(open(&base.join("link/."), HANDLE).is_err());
    }
}
