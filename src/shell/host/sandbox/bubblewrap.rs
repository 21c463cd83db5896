//! Says a [`Confinement`] in bubblewrap's arguments.
//!
//! Every bind takes an open handle, not a name, so no link can redirect it. Later mounts cover
//! earlier ones: parents come before their children, and what is hidden comes last.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::inherited::Inherited;
use super::paths::{self, HANDLE};
use crate::home::resolve;
use crate::shell::confinement::Confinement;

/// `PATH` is not searched: it often holds a folder that an agent can write, such as `.venv/bin`.
const PLACES: [&str; 3] = ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];

/// The supervisor is process 1, so every process dies with it. `/proc` is read-only because root
/// can write `/proc/sys` even without capabilities.
const BASE: &str = "--unshare-user --unshare-pid --unshare-ipc --as-pid-1 --die-with-parent --cap-drop ALL \
    --ro-bind / / --dev /dev --proc /proc --remount-ro /proc --chdir /";

fn program() -> io::Result<PathBuf> {
    let installed = || PLACES.into_iter().map(PathBuf::from).find(|place| place.exists());
    let named = std::env::var_os("CEDARCHEST_BWRAP").filter(|name| !name.is_empty()).map(PathBuf::from);
    named.or_else(installed).ok_or_else(|| io::Error::other("bwrap is not installed"))
}

/// The command line, up to the program that is to run inside.
pub(super) fn arguments(confinement: &Confinement, inherited: &mut Inherited) -> io::Result<Vec<OsString>> {
    let program = resolve(&program()?)?;
    if program.links.iter().chain([&program.real]).any(|path| confinement.admits(path)) {
        return Err(io::Error::other(format!("a command could replace {}", program.real.display())));
    }
    let mut arguments = vec![program.real.into_os_string()];
    arguments.extend(BASE.split(' ').map(OsString::from));

    let mut masks = Vec::new();
    for path in &confinement.hidden {
        masks.extend(open_if_there(path, confinement)?.map(|handle| (path, handle)));
    }
    // A protected name that is a link cannot be mounted over.
    let protected: Vec<&PathBuf> =
        confinement.protected.iter().filter(|path| paths::open(path, HANDLE).is_ok()).collect();

    // A mount point cannot be renamed. Making one of each writable folder above a covered path keeps
    // a command from moving that path out from under the next command's cover.
    let covered = masks.iter().map(|(path, _)| *path).chain(protected.iter().copied());
    let above = covered.flat_map(|path| path.ancestors().skip(1)).filter(|path| confinement.admits(path));
    let writable = confinement.writable.iter().map(PathBuf::as_path).chain(above);
    let mut binds: BTreeMap<&Path, &str> = writable.map(|path| (path, "--bind-fd")).collect();
    binds.extend(protected.iter().map(|path| (path.as_path(), "--ro-bind-fd")));
    for (path, flag) in binds {
        let handle = paths::open(path, HANDLE).map_err(|error| about(path, &error))?;
        arguments.extend([flag.into(), inherited.pass(handle.into())?.to_string().into(), path.into()]);
    }

    for (path, handle) in masks {
        let path = path.as_os_str();
        if handle.metadata()?.is_dir() {
            arguments.extend(["--perms", "0000", "--tmpfs"].map(OsString::from));
            arguments.extend([path.into(), "--remount-ro".into(), path.into()]);
        } else {
            // Devices do not open on such a mount, so a read fails instead of finding nothing.
            arguments.extend(["--ro-bind".into(), "/dev/null".into(), path.into()]);
        }
    }
    arguments.push("--".into());
    Ok(arguments)
}

/// What this user cannot reach needs no cover, unless a command could open the way with `chmod`.
fn open_if_there(path: &Path, confinement: &Confinement) -> io::Result<Option<std::fs::File>> {
    paths::open(path, HANDLE).map(Some).or_else(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(None),
        io::ErrorKind::PermissionDenied if !confinement.admits(path) => Ok(None),
        _ => Err(about(path, &error)),
    })
}

fn about(path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
