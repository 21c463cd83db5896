//! Says a [`Confinement`] in bubblewrap's arguments.
//!
//! Every bind takes an open handle, not a name, so no link can redirect it. Later mounts cover earlier ones, and the
//! zones are in order of their paths.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use super::paths::{self, HANDLE};
use crate::home::resolve;
use crate::shell::confinement::{Confinement, Openness, SETTINGS};

/// `PATH` is not searched: it often holds a folder that an agent can write, such as `.venv/bin`.
const PLACES: [&str; 3] = ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
pub(super) const VARIABLE: &str = "CEDARCHEST_BWRAP";

/// The keeper is process 1, so every process dies with it. `/proc` is read-only because root can write `/proc/sys`
/// even without capabilities.
const BASE: &str = "--unshare-user --unshare-pid --unshare-ipc --as-pid-1 --cap-drop ALL --chdir / \
    --dev /dev --size 1073741824 --tmpfs /dev/shm --remount-ro /dev --proc /proc --remount-ro /proc";

/// The machine's own would give a command addresses where Cedar is to be given names.
const HOSTS: &str = "127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\n";
const NAME_SERVER: &str = "nameserver 127.0.0.1\n";

pub fn program() -> io::Result<PathBuf> {
    let installed = || PLACES.into_iter().map(PathBuf::from).find(|place| place.exists());
    let named = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from);
    named.or_else(installed).ok_or_else(|| io::Error::other("bwrap is not installed"))
}

/// Refuses a bubblewrap that a command could have replaced.
pub(super) fn check_program(confinement: &Confinement) -> io::Result<()> {
    let program = resolve(&program()?)?;
    let is_writable = |path: &PathBuf| confinement.shows(path) && confinement.admits(path);
    match program.links.iter().chain([&program.real]).any(is_writable) {
        true => Err(io::Error::other(format!("a command could replace {}", program.real.display()))),
        false => Ok(()),
    }
}

/// The command line, up to this program's own arguments. `passed` must stay open until it has started.
pub(super) fn arguments(confinement: &Confinement, passed: &mut Vec<File>) -> io::Result<Vec<OsString>> {
    let mut arguments = vec![program()?.into_os_string()];
    arguments.extend(BASE.split(' ').map(OsString::from));
    let mut read_only = vec![Path::new("/")];
    for (path, zone) in &confinement.zones {
        let handle = match paths::open(zone.source.as_ref().unwrap_or(path), HANDLE) {
            Ok(handle) => handle,
            Err(error) if needs_no_mount(confinement, path, &error) => continue,
            Err(error) => return Err(io::Error::other(format!("{}: {error}", path.display()))),
        };
        match zone.openness {
            Openness::Hidden if handle.metadata()?.is_dir() => {
                // It can be passed through, to whatever was named beneath it, and not listed.
                arguments.extend(["--perms", "0111", "--tmpfs"].map(OsString::from));
                read_only.push(path);
            }
            // Devices do not open on such a mount, so a read fails instead of finding nothing.
            Openness::Hidden => arguments.extend(["--ro-bind".into(), "/dev/null".into()]),
            Openness::Readable => arguments.extend(["--ro-bind-fd".into(), pass(handle, passed)?.into()]),
            Openness::Guarded | Openness::Free => {
                arguments.extend(["--bind-fd".into(), pass(handle, passed)?.into()])
            }
        }
        arguments.push(path.into());
    }
    let mut links = confinement.links.clone();
    let own_name = nix::sys::utsname::uname()?.nodename().to_string_lossy().into_owned();
    let hosts = format!("{HOSTS}127.0.1.1 {own_name}\n");
    // In a user namespace, ssh takes the files that the system's settings include for a stranger's, and stops.
    let ssh = format!("GlobalKnownHostsFile {SETTINGS}/known_hosts /etc/ssh/ssh_known_hosts\n");
    for (name, text) in
        [("/etc/hosts", &*hosts), ("/etc/resolv.conf", NAME_SERVER), ("/etc/ssh/ssh_config", &ssh)]
    {
        let place = resolve(Path::new(name))?;
        if place.real.exists() && confinement.openness(&place.real) != Some(Openness::Hidden) {
            let (reader, mut writer) = io::pipe()?;
            writer.write_all(text.as_bytes())?;
            let data = pass(OwnedFd::from(reader).into(), passed)?;
            arguments.extend(["--ro-bind-data".into(), data.into(), place.real.into()]);
            links.extend(
                place.links.into_iter().filter_map(|link| Some((link.clone(), fs::read_link(link).ok()?))),
            );
        }
    }
    links.sort();
    links.dedup_by(|one, other| one.0 == other.0);
    for (link, target) in links.into_iter().filter(|(link, _)| confinement.zone(link).is_none()) {
        arguments.extend(["--symlink".into(), target.into(), link.into()]);
    }
    if confinement.user_home.is_absolute() && confinement.zone(&confinement.user_home).is_none() {
        arguments.extend(["--dir".into(), confinement.user_home.clone().into()]);
    }
    arguments.extend(read_only.into_iter().flat_map(|path| ["--remount-ro".into(), path.into()]));
    arguments.extend(["--".into(), ourselves(passed)?]);
    Ok(arguments)
}

/// The very file that runs now, whatever has become of its name.
pub(super) fn ourselves(passed: &mut Vec<File>) -> io::Result<OsString> {
    Ok(format!("/proc/self/fd/{}", pass(File::open("/proc/self/exe")?, passed)?).into())
}

fn pass(file: File, passed: &mut Vec<File>) -> io::Result<String> {
    rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty())?;
    Ok(passed.push_mut(file).as_raw_fd().to_string())
}

/// What is not there need not be shown or covered. Nor need what this user cannot reach, unless a command could open
/// the way with `chmod`.
fn needs_no_mount(confinement: &Confinement, path: &Path, error: &io::Error) -> bool {
    let is_open_to_change = path.ancestors().any(|folder| confinement.admits(folder));
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => !confinement.admits(path),
        io::ErrorKind::PermissionDenied => !is_open_to_change,
        _ => false,
    }
}
