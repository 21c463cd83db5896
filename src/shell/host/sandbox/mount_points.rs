//! Makes the places for what is shown beneath an employee's own `/tmp`, such as a root that lies in the machine's.
//!
//! Commands write there, and bubblewrap before 0.12 follows links while it makes such a place (GHSA-pxhw-h44j-8pfx).

use std::fs::File;
use std::io;
use std::path::Path;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, symlinkat, unlinkat};

use super::paths::{self, HANDLE};
use crate::shell::confinement::Confinement;

pub(super) fn make(confinement: &Confinement) -> io::Result<()> {
    for (path, zone) in &confinement.zones {
        let Ok(found) = zone.source.as_ref().unwrap_or(path).metadata() else { continue };
        let Some((folder, name)) = folder_of(confinement, path)? else { continue };
        if found.is_dir() {
            enter(&folder, name)?;
        } else {
            let flags = OFlag::O_CREAT | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
            openat(&folder, name, flags, Mode::S_IRUSR)?;
        }
    }
    for (link, target) in &confinement.links {
        if let Some((folder, name)) = folder_of(confinement, link)? {
            symlinkat(target, &folder, name).ok();
        }
    }
    Ok(())
}

/// The folder that `path` is to lie in, if that is one of the employee's own.
fn folder_of<'a>(confinement: &Confinement, path: &'a Path) -> io::Result<Option<(File, &'a Path)>> {
    let Some((above, name)) = path.parent().zip(path.file_name()) else { return Ok(None) };
    let Some((top, Some(source))) = confinement.zone(above).map(|(top, zone)| (top, &zone.source)) else {
        return Ok(None);
    };
    let mut between = above.strip_prefix(top).into_iter().flatten().map(Path::new);
    let folder = between.try_fold(paths::open(source, HANDLE)?, |folder, name| enter(&folder, name))?;
    Ok(Some((folder, Path::new(name))))
}

fn enter(folder: &File, name: &Path) -> io::Result<File> {
    let open = || {
        openat(
            folder,
            name,
            HANDLE | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC,
            Mode::empty(),
        )
    };
    let make = |_| {
        unlinkat(folder, name, UnlinkatFlags::NoRemoveDir).ok();
        mkdirat(folder, name, Mode::S_IRWXU).ok();
        open()
    };
    Ok(open().or_else(make)?.into())
}
