//! The broker's state, and the questions that each of its calls begins with.

use std::collections::HashSet;
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::libc;
use parking_lot::Mutex;

use super::caller::{Spot, Waiter};
use super::notices::Notices;
use crate::shell::confinement::TEMPORARY;
use crate::shell::host::protection::{Standing, VettedFile};
use crate::shell::host::sandbox::desk::Desk;
use crate::shell::host::sandbox::wire::{News, Obstacle, RefusedChange};
use crate::shell::host::sandbox::{channel, paths};
use crate::shell::host::touched::MAX_TOUCHED;

/// The result names no more than these.
const MAX_REPORTED: usize = 16;
const MAX_LINKS: usize = 40;

pub(super) struct Broker {
    pub notices: Arc<Notices>,
    pub gateway: Arc<Mutex<UnixStream>>,
    pub desk: Desk,
    /// Whether the command has its own `/dev` and network.
    pub has_namespaces: bool,
    /// The device and number of each of its standard streams that it can write.
    pub streams: Vec<(u64, u64)>,
    pub made: Vec<PathBuf>,
    pub scratch_is_full: bool,
    pub drafts: Vec<Draft>,
    pub reported: Vec<RefusedChange>,
    /// What the gateway has been told of. A whole agent has none, since each of its checkpoints starts afresh.
    pub touched: Option<HashSet<PathBuf>>,
    /// The zones that it has been told of, each with whether that was as a whole.
    pub entered: Vec<(PathBuf, bool)>,
}

/// One of git's files that a command believes it has open.
pub(super) struct Draft {
    /// The device and number of the file that it really has.
    pub placeholder: (u64, u64),
    pub kind: VettedFile,
    pub path: PathBuf,
    pub text: Vec<u8>,
}

impl Broker {
    /// Where something is to be made. Outside the view no folder exists, which is not the cause to give.
    pub(super) fn new_spot(&mut self, waiter: Waiter, path: &Path) -> io::Result<Spot> {
        waiter.spot(path).map_err(|error| match waiter.real(path) {
            Ok(real) if error.kind() == io::ErrorKind::NotFound => match self.standing(&real) {
                standing @ (Standing::Closed | Standing::Hidden | Standing::Protected) => {
                    self.refuse(&real, standing)
                }
                _ => error,
            },
            _ => error,
        })
    }

    /// Follows a last part that is a link, unless `stop` says not to.
    pub(super) fn follow(
        &mut self,
        waiter: Waiter,
        mut spot: Spot,
        stop: impl Fn(&Self, &Spot) -> bool,
    ) -> io::Result<Spot> {
        for _ in 0..MAX_LINKS {
            if spot.kind() != Ok(libc::S_IFLNK) || stop(self, &spot) {
                return Ok(spot);
            }
            let target = nix::fcntl::readlinkat(&spot.folder, spot.name.as_os_str())?;
            spot = self.new_spot(waiter, &spot.path.with_file_name(target))?;
        }
        Err(Errno::ELOOP.into())
    }

    pub(super) fn standing(&mut self, path: &Path) -> Standing {
        match self.has_namespaces && path.starts_with("/dev/shm") {
            true => Standing::Free,
            false => self.desk.protection.standing(path),
        }
    }

    /// The standing of a path at which something may be made, as far as its name goes.
    pub(super) fn may_make(&mut self, path: &Path) -> io::Result<Standing> {
        match self.standing(path) {
            Standing::Free if self.scratch_is_full => Err(self.report(path, Obstacle::Full)),
            standing @ (Standing::Closed | Standing::Hidden | Standing::Protected | Standing::Layout) => {
                Err(self.refuse(path, standing))
            }
            standing => self.touch(path, standing),
        }
    }

    /// Tells the gateway, whose checkpoints keep a command's changes apart from those of others.
    fn touch(&mut self, path: &Path, standing: Standing) -> io::Result<Standing> {
        self.enter(path, false)?;
        let is_scratch =
            self.desk.protection.confinement.zone(path).is_none_or(|(_, zone)| zone.source.is_some());
        let is_new = |told: &mut HashSet<PathBuf>| {
            told.len() <= MAX_TOUCHED
                && !path.ancestors().any(|it| told.contains(it))
                && told.insert(path.to_owned())
        };
        if !is_scratch && self.touched.as_mut().is_none_or(is_new) {
            channel::send(&self.gateway.lock(), &News::Touched(path.into()), &[]).ok();
        }
        Ok(standing)
    }

    /// Waits until the zone of `path` has the employee's labels. With `is_whole`, more than `path` may change.
    pub(super) fn enter(&mut self, path: &Path, is_whole: bool) -> io::Result<()> {
        let Some((top, zone)) = self.desk.protection.confinement.zone(path) else { return Ok(()) };
        let is_its_own = zone.source.is_some() && top == Path::new(TEMPORARY);
        if is_its_own || self.entered.iter().any(|(told, was_whole)| told == top && (*was_whole || !is_whole))
        {
            return Ok(());
        }
        let (answer, theirs) = UnixStream::pair()?;
        channel::send(
            &self.gateway.lock(),
            &News::Entering { top: top.to_owned(), is_whole },
            &[theirs.as_fd()],
        )?;
        drop(theirs);
        if !channel::receive::<bool>(&answer).is_ok_and(|(is_noted, _)| is_noted) {
            return Err(Errno::EIO.into());
        }
        self.entered.push((top.to_owned(), is_whole));
        Ok(())
    }

    /// As [`Self::may_make`], for a file that is changed in place. That shows under each of its names.
    pub(super) fn may_write(&mut self, spot: &Spot) -> io::Result<Standing> {
        let standing = self.may_make(&spot.path)?;
        if spot.stat().is_ok_and(|found| found.st_nlink > 1) {
            self.enter(&spot.path, true)?;
        }
        Ok(standing)
    }

    /// The standing of a path that may be removed, or have its mode changed.
    pub(super) fn may_alter(&mut self, path: &Path) -> io::Result<Standing> {
        match self.standing(path) {
            standing @ (Standing::Closed | Standing::Hidden | Standing::Protected) => {
                Err(self.refuse(path, standing))
            }
            standing => self.touch(path, standing),
        }
    }

    /// The standing of a path that may lose its name. A configuration that goes is one that becomes empty.
    pub(super) fn may_take_away(&mut self, path: &Path) -> io::Result<Standing> {
        match self.may_alter(path)? {
            standing @ Standing::Vetted(kind @ VettedFile::Configuration)
                if !self.desk.protection.is_harmless(kind, path, b"") =>
            {
                Err(self.refuse(path, standing))
            }
            standing => Ok(standing),
        }
    }

    /// Whether `path` was made for this command, which has not yet made it itself. From now on it has.
    pub(super) fn takes_as_new(&mut self, waiter: Waiter, path: &Path, mode: u32) -> bool {
        let Some(at) = self.made.iter().position(|made| made == path) else { return false };
        let claim = |made: File| {
            made.set_modified(SystemTime::now())?;
            made.set_permissions(Permissions::from_mode(mode & 0o777 & !waiter.umask()?))
        };
        paths::open(&self.made.swap_remove(at), OFlag::O_RDONLY).and_then(claim).ok();
        true
    }

    pub(super) fn refuse(&mut self, path: &Path, standing: Standing) -> io::Error {
        let why = match standing {
            Standing::Closed => Obstacle::Closed,
            Standing::Hidden => Obstacle::Hidden,
            _ if self.desk.protection.is_unclear(path) => Obstacle::Unclear,
            _ => Obstacle::Protected,
        };
        self.report(path, why)
    }

    pub(super) fn retract(&mut self, path: &Path) {
        let stored = RefusedChange { path: path.to_string_lossy().into_owned(), why: Obstacle::Protected };
        self.reported.retain(|refused| *refused != stored);
        channel::send(&self.gateway.lock(), &News::Stored(stored), &[]).ok();
    }

    pub(super) fn report(&mut self, path: &Path, why: Obstacle) -> io::Error {
        let refused = RefusedChange { path: path.to_string_lossy().into_owned(), why };
        // Python tries to leave its compiled modules beside the system's, and does not mind failing. The others
        // cannot be asked for.
        let is_noise = path.iter().any(|part| part == "__pycache__")
            || ["/proc", "/sys", "/dev"].iter().any(|it| path.starts_with(it));
        let alike = self.reported.iter().filter(|earlier| earlier.why == why).count();
        if !is_noise && alike < MAX_REPORTED && !self.reported.contains(&refused) {
            channel::send(&self.gateway.lock(), &News::Refused(refused.clone()), &[]).ok();
            self.reported.push(refused);
        }
        let error = match why {
            Obstacle::Closed => Errno::EROFS,
            Obstacle::Full => Errno::EDQUOT,
            _ => Errno::EACCES,
        };
        error.into()
    }
}
