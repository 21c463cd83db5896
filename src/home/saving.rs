//! Tells a file that has been saved from one that is being saved.
//!
//! `cp` and many editors empty a file and then fill it; others move it away and make a new one. In between, a site
//! policy forbids nothing and `config.toml` holds only defaults.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const MAX_BYTES: u64 = 8 << 20;
/// How long a file must have been empty or missing, and unchanged where the kernel cannot say who writes it.
const QUIET: Duration = Duration::from_millis(500);

/// What a path holds at one moment: the bytes, or `None` for nothing.
pub(super) struct Sight {
    pub raw: Option<Vec<u8>>,
    pub state: Saving,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Saving {
    Done,
    /// A program has it open for writing, or has just changed it.
    UnderWay,
    /// Something is missing from a folder that has just changed.
    MayComeBack,
}

/// Looks at a file. `last` is what it held when it was last found saved.
pub(super) fn file(path: &Path, last: Option<&[u8]>) -> io::Result<Sight> {
    let raw = present(read(path))?;
    let Some((file, _)) = raw.as_ref().filter(|(_, raw)| Some(raw.as_slice()) != last) else {
        let raw = raw.map(|(_, raw)| raw);
        return Ok(Sight { state: after_loss(raw.is_none() && last.is_some(), path), raw });
    };
    let (raw, is_closed) = match writers::kept_out(file, || bytes_of(file)) {
        Ok(raw) => (raw?, true),
        Err(has_writer) => (bytes_of(file)?, !has_writer && is_quiet(&file.metadata()?)),
    };
    // A file is made, and by some editors emptied, before it is opened for its text.
    let is_done = is_closed && (!raw.is_empty() || is_quiet(&file.metadata()?));
    Ok(Sight { raw: Some(raw), state: if is_done { Saving::Done } else { Saving::UnderWay } })
}

/// False where the kernel cannot say.
pub fn has_writer(file: &File) -> bool {
    writers::kept_out(file, || ()) == Err(true)
}

/// `MayComeBack` if something is lost and the nearest folder that is left at or above `path` has just changed.
pub(super) fn after_loss(is_lost: bool, path: &Path) -> Saving {
    let nearest = || path.ancestors().find_map(|folder| fs::metadata(folder).ok());
    if is_lost && nearest().is_some_and(|folder| !is_quiet(&folder)) {
        Saving::MayComeBack
    } else {
        Saving::Done
    }
}

pub(super) fn present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn changed_at(metadata: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec().try_into().unwrap_or(0))
}

/// A change in the future shows that the clock was set back, and is no recent one.
fn is_quiet(metadata: &Metadata) -> bool {
    !changed_at(metadata).elapsed().is_ok_and(|age| age < QUIET)
}

fn read(path: &Path) -> io::Result<(File, Vec<u8>)> {
    // Opening a pipe would wait for its writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = File::open(path)?;
    bytes_of(&file).map(|raw| (file, raw))
}

fn bytes_of(mut file: &File) -> io::Result<Vec<u8>> {
    let mut raw = Vec::new();
    io::Seek::rewind(&mut file)?;
    if file.take(MAX_BYTES + 1).read_to_end(&mut raw)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(raw)
}

#[cfg(target_os = "linux")]
mod writers {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    use nix::errno::Errno;
    use nix::libc::{self, c_int};
    use nix::sys::statfs::{NFS_SUPER_MAGIC, fstatfs};

    const F_SETSIG: c_int = 10;

    /// Runs `read` under a read lease, which the kernel gives only while nobody has the file open for writing. The
    /// error says whether somebody has; if not, there are no leases for this file, as for another user's.
    pub fn kept_out<T>(file: &File, read: impl FnOnce() -> T) -> Result<T, bool> {
        // A writer that comes meanwhile is announced by a signal, and the usual SIGIO would end this process.
        match control(file, F_SETSIG, libc::SIGURG)
            .and_then(|_| control(file, libc::F_SETLEASE, libc::F_RDLCK))
        {
            Ok(_) => {
                let done = read();
                let _ = control(file, libc::F_SETLEASE, libc::F_UNLCK);
                Ok(done)
            }
            // NFS says the same of every file that its server has not delegated.
            Err(Errno::EAGAIN) => {
                Err(fstatfs(file).is_ok_and(|disk| disk.filesystem_type() != NFS_SUPER_MAGIC))
            }
            Err(_) => Err(false),
        }
    }

    #[allow(unsafe_code, reason = "neither nix nor rustix wraps leases")]
    fn control(file: &File, command: c_int, argument: c_int) -> nix::Result<c_int> {
        // SAFETY: the descriptor is open, and both commands take an integer and touch no memory.
        Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), command, argument) })
    }
}

#[cfg(not(target_os = "linux"))]
mod writers {
    pub fn kept_out<T>(_: &std::fs::File, _: impl FnOnce() -> T) -> Result<T, bool> {
        Err(false)
    }
}
