//! Where an employee's brokers and clerks take turns, in a folder that no command can reach.
//!
//! A path is judged by the folders above it. So whoever moves a folder does it alone, and the others then forget what
//! they knew.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use nix::fcntl::{AtFlags, OFlag, openat};
use nix::sys::stat::{Mode, fstatat};

use crate::home::{Access, FileLock, PATIENCE};
use crate::shell::confinement::Confinement;
use crate::shell::host::protection::Protection;
use crate::shell::host::scratch::Scratch;

pub(super) struct Desk {
    pub protection: Protection,
    folder: OwnedFd,
    /// Locked for each change. Its length counts the moves.
    turns: File,
    moves_seen: u64,
}

impl Desk {
    pub(super) fn open(folder: Option<&OwnedFd>, confinement: Confinement) -> io::Result<Self> {
        let folder = folder.ok_or(io::ErrorKind::NotFound)?.try_clone()?;
        Ok(Self {
            protection: Protection::new(confinement),
            turns: create(&folder, "turns")?,
            folder,
            moves_seen: 0,
        })
    }

    /// Begins a turn, beside other turns or `alone`.
    pub(super) fn begin(&mut self, alone: bool) -> io::Result<()> {
        if alone { self.turns.lock() } else { self.turns.lock_shared() }?;
        let moves = self.turns.metadata()?.len();
        if std::mem::replace(&mut self.moves_seen, moves) != moves {
            self.protection.forget();
        }
        Ok(())
    }

    pub(super) fn end(&self) {
        self.turns.unlock().ok();
    }

    /// In a turn taken alone: what was known of the folders is about to stop being true.
    pub(super) fn announce_move(&self) -> io::Result<()> {
        self.turns.set_len(self.moves_seen + 1)
    }

    /// Notes that one of the employee's commands serves this socket file.
    pub(super) fn claim(&self, socket: &Metadata) -> io::Result<()> {
        create(&self.folder, &receipt(socket)).map(drop)
    }

    pub(super) fn has_claimed(&self, socket: &Metadata) -> bool {
        fstatat(&self.folder, receipt(socket).as_str(), AtFlags::empty()).is_ok()
    }
}

/// The gateway's own turn, in which it may move anything.
pub fn turn_alone(scratch: &Scratch) -> io::Result<FileLock> {
    let turn = FileLock::acquire(create(&scratch.desk()?.into(), "turns")?, Access::Exclusive, PATIENCE)?;
    turn.file().set_len(turn.file().metadata()?.len() + 1).map(|()| turn)
}

/// With the time, since a file's number is used again.
fn receipt(socket: &Metadata) -> String {
    let made = socket.created().or_else(|_| socket.modified()).ok();
    let made = made.and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    format!("socket-{}-{}-{}", socket.dev(), socket.ino(), made.as_nanos())
}

fn create(folder: &OwnedFd, name: &str) -> io::Result<File> {
    let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_CLOEXEC;
    Ok(openat(folder, name, flags, Mode::S_IRUSR | Mode::S_IWUSR)?.into())
}
