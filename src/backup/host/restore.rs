//! Fills an empty home from an archive.
//!
//! The archive is read twice and checked both times: first without writing, then into a staging folder. The
//! employees are moved out of that last, so a restore that is cut off never leaves one without its policies.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use super::archive::{self, Counted};
use crate::backup::actions::RestoreHome;
use crate::backup::report::{ArchiveError, Contents, Progress};
use crate::base::Refusal;
use crate::guard::Permit;
use crate::home::{Home, durable};

/// Where a restore gathers its files. A home that has this folder is not whole.
const STAGING: &str = ".restoring";

/// How many files and folders the home holds. A file system of its own comes with `lost+found`.
pub fn entries(home: &Home) -> io::Result<usize> {
    match fs::read_dir(home.root()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
        listed => {
            Ok(listed?.filter(|entry| !entry.as_ref().is_ok_and(|it| it.file_name() == "lost+found")).count())
        }
    }
}

/// Whether a restore into this home was cut off.
pub fn restore_was_cut_off(home: &Home) -> bool {
    home.root().join(STAGING).exists()
}

/// `check` looks at the staged home before it takes effect.
pub fn restore(
    permit: Permit<RestoreHome>,
    home: &Home,
    check: impl FnOnce(Home) -> Result<(), Refusal>,
    progress: Progress,
) -> Result<Contents, ArchiveError> {
    let RestoreHome { archive: path, .. } = permit.into_action();
    let (at_archive, at_home) = (ArchiveError::at(&path), ArchiveError::at(home.root()));
    if !fs::metadata(&path).map_err(&at_archive)?.is_file() {
        return Err(ArchiveError::NotABackup);
    }
    let file = File::open(&path).map_err(&at_archive)?;
    let (mut done, total) = (0, 2 * file.metadata().map_err(&at_archive)?.len());
    let mut source = Counted(&file, |count| {
        done += count;
        progress(done, total);
    });

    let needed = archive::read(&mut source, &mut |_, _| Ok(()))?.bytes;
    let free = home.free_bytes().map_err(&at_home)?;
    if needed > free {
        return Err(ArchiveError::NoRoom { needed, free });
    }

    (&file).rewind().map_err(&at_archive)?;
    let (is_new, staging) = (!home.root().exists(), home.root().join(STAGING));
    durable::create_dirs(home.root()).map_err(&at_home)?;
    // Of two restores at once, only one makes this folder.
    DirBuilder::new().mode(0o700).create(&staging).map_err(&at_home)?;
    let staged = archive::read(&mut source, &mut |path, content| {
        let path = staging.join(path);
        unpack(&path, content).map_err(ArchiveError::at(&path))
    });
    let staged = staged.and_then(|contents| {
        check(Home::locate(Some(staging.clone())).map_err(&at_home)?)?;
        sync_all_below(&staging).map_err(&at_home)?;
        match entries(home).map_err(&at_home)? {
            1 => Ok(contents),
            _ => Err(at_home(io::Error::other("something else wrote to it during the restore"))),
        }
    });
    match staged {
        Ok(contents) => move_up(&staging, home).map(|()| contents).map_err(&at_home),
        Err(error) => {
            let _ = fs::remove_dir_all(&staging);
            let _ = is_new.then(|| fs::remove_dir(home.root()));
            Err(error)
        }
    }
}

fn unpack(path: &Path, content: Option<&mut dyn Read>) -> io::Result<()> {
    let folder = if content.is_some() { path.parent().unwrap_or(path) } else { path };
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let Some(content) = content else { return Ok(()) };
    io::copy(content, &mut OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?).map(drop)
}

/// One sync of the file system costs far less than one for each file.
#[cfg(target_os = "linux")]
fn sync_all_below(folder: &Path) -> io::Result<()> {
    Ok(nix::unistd::syncfs(File::open(folder)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_all_below(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| sync_all_below(&entry?.path()))?;
    }
    File::open(path)?.sync_all()
}

fn move_up(staging: &Path, home: &Home) -> io::Result<()> {
    fs::set_permissions(home.root(), Permissions::from_mode(0o700))?;
    let mut names =
        fs::read_dir(staging)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_by_key(|name| home.root().join(name) == home.agents_dir());
    for name in names {
        fs::rename(staging.join(&name), home.root().join(&name))?;
    }
    fs::remove_dir(staging)?;
    durable::sync_dir(home.root())
}
