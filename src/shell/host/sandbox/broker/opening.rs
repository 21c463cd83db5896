//! Opens a file for writing on a command's behalf.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, OFlag, openat};
use nix::libc;
use nix::sys::stat::Mode;

use super::caller::{Named, Spot, Waiter, ends_with_slash};
use super::judge::Broker;
use super::notices::Reply;
use crate::shell::host::protection::{Standing, shapes_a_repository};
use crate::shell::host::sandbox::restrict::DEVICES;

/// The major number of the terminals in `/dev/pts`.
const PSEUDO_TERMINALS: u64 = 136;

impl Broker {
    pub(super) fn open(&mut self, waiter: Waiter, named: Named, flags: u64, mode: u64) -> io::Result<Reply> {
        let (mut flags, mode) =
            (OFlag::from_bits_retain(flags as i32), Mode::from_bits_truncate(mode as u32));
        if flags.contains(OFlag::O_PATH) {
            // The flags lie in a register, and with this one the others count for nothing.
            return Ok(Reply::LetThrough);
        } else if flags.contains(OFlag::O_TMPFILE) {
            return Err(Errno::EOPNOTSUPP.into());
        }
        let path = waiter.path(named)?;
        if ends_with_slash(&path) {
            return Err(Errno::EISDIR.into());
        }
        self.desk.begin(shapes_a_repository(&path))?;
        let mut spot =
            if flags.contains(OFlag::O_CREAT) { self.new_spot(waiter, &path) } else { waiter.spot(&path) }?;
        let is_exclusive = flags.contains(OFlag::O_CREAT | OFlag::O_EXCL);
        let mut found = spot.stat();
        let kind = |found: &nix::Result<libc::stat>| found.map(|it| it.st_mode & libc::S_IFMT);
        if kind(&found) == Ok(libc::S_IFLNK) && !is_exclusive && !flags.contains(OFlag::O_NOFOLLOW) {
            spot = self.follow(waiter, spot, |broker, spot| broker.stream(waiter, spot).is_some())?;
            if let Some(stream) = self.stream(waiter, &spot) {
                let again = PathBuf::from(format!("/proc/self/fd/{}", stream.as_raw_fd()));
                return self.without_waiting(waiter, flags, move || {
                    let _held = &stream;
                    Ok(openat(AT_FDCWD, &again, flags | OFlag::O_CLOEXEC | OFlag::O_NOCTTY, mode)?.into())
                });
            }
            // Making such a name takes a turn alone, which cannot be begun halfway.
            if shapes_a_repository(&spot.path)
                && spot.stat().is_err()
                && self.standing(&spot.path) == Standing::InGit
            {
                return Err(self.refuse(&spot.path, Standing::Protected));
            }
            found = spot.stat();
        }
        match kind(&found) {
            Ok(libc::S_IFREG)
                if flags.contains(OFlag::O_CREAT) && self.takes_as_new(waiter, &spot.path, mode.bits()) =>
            {
                flags.remove(OFlag::O_EXCL)
            }
            Ok(_) if is_exclusive => return Err(Errno::EEXIST.into()),
            Ok(libc::S_IFDIR) => return Err(Errno::EISDIR.into()),
            Ok(libc::S_IFCHR) if self.is_device(&spot.path) => return device(waiter, spot, flags),
            Err(Errno::ENOENT) if flags.contains(OFlag::O_CREAT) => {}
            Err(error) => return Err(error.into()),
            Ok(_) => {}
        }
        // `flock` opens its file this way, and changes nothing if it is there.
        let only_reads = !flags.intersects(OFlag::O_WRONLY | OFlag::O_RDWR | OFlag::O_TRUNC) && found.is_ok();
        if only_reads && self.desk.protection.confinement.shows(&spot.path) {
            flags.remove(OFlag::O_CREAT);
        } else if let Standing::Vetted(vetted) = self.may_write(&spot)? {
            return self.begin_draft(waiter, vetted, &spot, flags);
        }
        match kind(&found) {
            Ok(libc::S_IFIFO) => {
                return self.without_waiting(waiter, flags, move || spot.open(flags - OFlag::O_CREAT, mode));
            }
            Ok(libc::S_IFCHR | libc::S_IFBLK) => return Err(Errno::EACCES.into()),
            _ if flags.contains(OFlag::O_CREAT) => waiter.adopt_umask()?,
            _ => {}
        }
        let is_program = found.map_or(mode.bits(), |found| found.st_mode) & 0o111 != 0;
        Ok(handed(spot.open(flags, mode)?, flags, is_program))
    }

    pub(super) fn truncate(&mut self, waiter: Waiter, named: Named, length: u64) -> io::Result<Reply> {
        self.desk.begin(false)?;
        let spot = self.follow(waiter, waiter.spot(&waiter.path(named)?)?, |_, _| false)?;
        match self.may_make(&spot.path)? {
            standing @ Standing::Vetted(_) => Err(self.refuse(&spot.path, standing)),
            _ => spot
                .open(OFlag::O_WRONLY | OFlag::O_NONBLOCK, Mode::empty())?
                .set_len(length)
                .map(|()| Reply::Value(0)),
        }
    }

    /// What `/dev/stderr` or `/dev/fd/63` stands for, if the caller can write that already or it has no name.
    fn stream(&self, waiter: Waiter, spot: &Spot) -> Option<File> {
        spot.path.strip_prefix("/proc").ok()?;
        let flags = OFlag::O_PATH | OFlag::O_CLOEXEC;
        let handle = File::from(openat(&spot.folder, spot.name.as_os_str(), flags, Mode::empty()).ok()?);
        let (found, name) =
            (handle.metadata().ok()?, fs::read_link(format!("/proc/self/fd/{}", handle.as_raw_fd())).ok()?);
        let is_nameless =
            found.file_type().is_fifo() && name.is_relative() || found.is_file() && found.nlink() == 0;
        let is_own = is_nameless && spot.path.starts_with(waiter.own("fd"));
        (is_own || self.streams.contains(&(found.dev(), found.ino()))).then_some(handle)
    }

    fn is_device(&self, path: &Path) -> bool {
        DEVICES.iter().any(|device| path == Path::new(device))
            || (self.has_namespaces && path.starts_with("/dev"))
    }

    /// A named pipe opens only once it has a reader, who may need the broker first.
    fn without_waiting(
        &self,
        waiter: Waiter,
        flags: OFlag,
        open: impl FnOnce() -> io::Result<File> + Send + 'static,
    ) -> io::Result<Reply> {
        let notices = Arc::clone(&self.notices);
        std::thread::Builder::new()
            .spawn(move || notices.answer(waiter.id, open().map(|file| handed(file, flags, false))))?;
        Ok(Reply::Later)
    }
}

/// `/dev/tty` is the terminal of whoever opens it, and the caller's need not be ours.
fn device(waiter: Waiter, mut spot: Spot, flags: OFlag) -> io::Result<Reply> {
    if spot.path == Path::new("/dev/tty") {
        let terminal = |status: &Path| -> io::Result<u64> {
            let status = String::from_utf8_lossy(&fs::read(status)?).into_owned();
            let number = status.rsplit(')').next().and_then(|rest| rest.split(' ').nth(5)?.parse().ok());
            Ok(number.ok_or(Errno::ENXIO)?)
        };
        match terminal(&waiter.own("stat"))? {
            0 => return Err(Errno::ENXIO.into()),
            theirs if theirs == terminal(Path::new("/proc/self/stat"))? => {}
            theirs if nix::sys::stat::major(theirs) == PSEUDO_TERMINALS => {
                spot = waiter.spot(Path::new(&format!("/dev/pts/{}", nix::sys::stat::minor(theirs))))?;
            }
            _ => return Err(Errno::ENXIO.into()),
        }
    }
    Ok(handed(spot.open(flags, Mode::empty())?, flags, false))
}

fn handed(file: File, flags: OFlag, is_program: bool) -> Reply {
    Reply::File {
        file: file.into(),
        close_on_exec: flags.contains(OFlag::O_CLOEXEC),
        number: None,
        is_program,
    }
}
