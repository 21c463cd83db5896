//! Turns a name into the place it means, and opens that place.
//!
//! [`resolve`] follows links once, before the decision. [`open`] follows none, so what is opened
//! is what was decided on, even if a command swaps a folder for a link in between.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use nix::fcntl::OFlag;

/// Linux gives up after the same number.
const MAX_LINKS: usize = 40;

/// Opens a place only to name it, which needs no right to read it.
#[cfg(target_os = "linux")]
pub(super) const HANDLE: OFlag = OFlag::O_PATH;
#[cfg(not(target_os = "linux"))]
pub(super) const HANDLE: OFlag = OFlag::O_RDONLY;

/// Where a path leads.
#[derive(Debug)]
pub struct Resolved {
    /// The path without links, `.` or `..`. Its last parts need not exist.
    pub real: PathBuf,
    /// Where each link on the way lies. Whoever can write there chooses `real`.
    pub links: Vec<PathBuf>,
}

/// Follows `path` as the kernel would, as far as it exists.
pub fn resolve(path: &Path) -> io::Result<Resolved> {
    let mut resolved = Resolved { real: PathBuf::new(), links: Vec::new() };
    follow(&std::path::absolute(path)?, &mut resolved)?;
    Ok(resolved)
}

fn follow(path: &Path, resolved: &mut Resolved) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.real.pop()),
            part => {
                resolved.real.push(part);
                let Ok(target) = fs::read_link(&resolved.real) else { continue };
                if resolved.links.len() == MAX_LINKS {
                    return Err(nix::Error::ELOOP.into());
                }
                resolved.links.push(resolved.real.clone());
                resolved.real.pop();
                follow(&target, resolved)?;
            }
        }
    }
    Ok(())
}

/// Opens `path`, failing with `ELOOP` if any part of it is a link.
#[cfg(target_os = "linux")]
pub(super) fn open(path: &Path, flags: OFlag) -> io::Result<File> {
    use nix::fcntl::{AT_FDCWD, OpenHow, ResolveFlag, openat2};
    let how = OpenHow::new().flags(flags | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
    Ok(openat2(AT_FDCWD, path, how)?.into())
}

/// Opens `path`, failing with `ELOOP` if any part of it is a link.
#[cfg(not(target_os = "linux"))]
pub(super) fn open(path: &Path, flags: OFlag) -> io::Result<File> {
    let flags = flags | OFlag::O_CLOEXEC | OFlag::from_bits_retain(nix::libc::O_NOFOLLOW_ANY);
    Ok(nix::fcntl::open(path, flags, nix::sys::stat::Mode::empty())?.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_is_followed_through_links_that_open_then_refuses() {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        fs::create_dir_all(base.join("a/b")).unwrap();
        symlink("a/b", base.join("link")).unwrap();
        symlink("loop", base.join("loop")).unwrap();

        let resolved = resolve(&base.join("link/../new/./file")).unwrap();
        assert_eq!((resolved.real, resolved.links), (base.join("a/new/file"), vec![base.join("link")]));
        assert!(resolve(&base.join("loop")).is_err());
        assert!(open(&base.join("a/b"), HANDLE).is_ok());
        assert!(open(&base.join("link/."), HANDLE).is_err());
    }
}
