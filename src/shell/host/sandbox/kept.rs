//! The gateway's end of one sandbox. Dropping it ends everything inside.

use std::fs::File;
use std::io::{self, Write};
use std::net::{Shutdown, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::channel;
use super::files::{FileReport, FileStream};
use super::process::Process;
use super::runner::Runner;
use super::steady::Steady;
use super::wire::{Bounds, Errand, FileTask, Part, Start};
use crate::base::Refusal;
use crate::blobs::in_chunks;
use crate::shell::confinement::Openness;

/// A file operation can be held up by a lock or a stalled file system.
const FILE_TIME_LIMIT: Duration = Duration::from_secs(20);

/// A mount stays on the file that it was made on, whatever takes that file's name. Numbers are used again, so this has
/// the time of birth, or failing that of the last change.
pub(super) type Identity = Option<(u64, u64, Result<SystemTime, i64>)>;

pub(super) fn identity(path: &Path) -> Identity {
    let found = path.symlink_metadata().ok()?;
    let changed = if found.is_dir() { 0 } else { found.ctime_nsec() };
    Some((found.dev(), found.ino(), found.created().map_err(|_| changed)))
}

/// A network of its own, for as long as this is held or a sandbox is in it.
pub(super) struct OwnNetwork([OwnedFd; 2]);

impl OwnNetwork {
    /// With the socket on which its commands ask for names.
    pub(super) fn make() -> io::Result<(Self, UdpSocket)> {
        let (mut maker, made) = Process::start(Part::Network, false, |_| Ok(()))?;
        maker.child.wait()?;
        let [user, network, names] = channel::exactly(made)?;
        Ok((Self([user, network]), names.into()))
    }
}

/// What a sandbox is built with, besides its bounds.
#[derive(Default)]
pub(super) struct Fittings<'a> {
    pub network: Option<&'a OwnNetwork>,
    pub desk: Option<File>,
    pub groups: Vec<PathBuf>,
    pub on_terminal: bool,
    pub umask: Option<u32>,
    /// Dropped once the sandbox's processes are gone.
    pub held: Option<Box<dyn Send + Sync>>,
}

pub(super) struct Sandbox {
    /// Absent for Full access.
    pub runner: Option<Runner>,
    pub pid: i32,
    /// The hidden paths, each with the file that was there to be covered.
    covers: Vec<(PathBuf, Identity)>,
    keeper: UnixStream,
    clerk: Mutex<Option<UnixStream>>,
    /// A supervisor that has no command.
    pub idle: Mutex<Option<UnixStream>>,
    remains: Option<(Child, Option<Box<dyn Send + Sync>>)>,
}

impl Sandbox {
    pub(super) fn build(bounds: Bounds, fittings: Fittings) -> io::Result<Self> {
        let Fittings { network, desk, groups, on_terminal, umask, held } = fittings;
        let zones = bounds.iter().flat_map(|(_, confinement)| &confinement.zones);
        let covers = zones
            .filter(|(_, zone)| zone.openness == Openness::Hidden)
            .map(|(path, _)| (path.clone(), identity(path)))
            .collect();
        let (runner, start) = (bounds.as_ref().map(|(runner, _)| *runner), Start { bounds, groups, umask });
        let (Process { socket, child }, _) = Process::start(Part::Start, on_terminal, |socket| {
            let namespaces: Vec<BorrowedFd> = network.iter().flat_map(|it| &it.0).map(AsFd::as_fd).collect();
            channel::send(socket, &start, &namespaces)?;
            channel::send(socket, &start.bounds, desk.as_ref().map(AsFd::as_fd).as_slice())
        })?;
        let (pid, clerk) = (child.id().cast_signed(), Mutex::default());
        Ok(Self {
            runner,
            pid,
            covers,
            keeper: socket,
            clerk,
            idle: Mutex::default(),
            remains: Some((child, held)),
        })
    }

    /// A cover falls off a file that is replaced from outside, and there is none on one that came later.
    pub(super) fn uncovered(&self) -> Vec<PathBuf> {
        let is_bare =
            |(path, then): &&(PathBuf, Identity)| identity(path).is_some_and(|now| Some(now) != *then);
        self.covers.iter().filter(is_bare).map(|(path, _)| path.clone()).collect()
    }

    /// The keeper says nothing more once it is ready, so whatever can be read is its end.
    pub(super) fn stands(&self) -> bool {
        let mut keeper = [nix::poll::PollFd::new(self.keeper.as_fd(), nix::poll::PollFlags::POLLIN)];
        nix::poll::poll(&mut keeper, 0u8) == Ok(0)
    }

    pub(super) fn errand(&self, errand: Errand) -> io::Result<UnixStream> {
        let (near, far) = UnixStream::pair()?;
        near.set_read_timeout(Some(FILE_TIME_LIMIT))?;
        near.set_write_timeout(Some(FILE_TIME_LIMIT))?;
        channel::send(&self.keeper, &errand, &[far.as_fd()])?;
        Ok(near)
    }

    /// The inner error says why the clerk could not confine itself. `stream` goes to the clerk, or comes from it.
    pub(super) fn file(
        &self,
        task: &FileTask,
        stream: &mut Option<FileStream>,
    ) -> io::Result<Result<FileReport, String>> {
        let mut kept = self.clerk.lock();
        let (near, far) = stream.as_ref().map(|_| UnixStream::pair()).transpose()?.unzip();
        let send = |clerk: UnixStream| {
            channel::send(&clerk, task, far.as_ref().map(AsFd::as_fd).as_slice()).map(|()| clerk)
        };
        // One that a command has killed takes no task.
        let clerk = kept.take().and_then(|clerk| send(clerk).ok());
        let clerk = clerk.map_or_else(|| self.errand(Errand::Files).and_then(send), Ok)?;
        drop(far);
        let mut unread = None;
        if let Some((mut near, content)) = near.zip(stream.take()) {
            near.set_write_timeout(Some(FILE_TIME_LIMIT))?;
            // If the clerk has stopped reading, its report says why.
            unread = in_chunks(content, |chunk| near.write_all(chunk))
                .err()
                .filter(|it| it.kind() == io::ErrorKind::InvalidData);
        }
        let (report, mut opened) = channel::receive(&clerk)?;
        *kept = Some(clerk);
        *stream = opened.pop().and_then(|file| Steady::of(file.into())).map(|file| Box::new(file) as _);
        Ok(unread.map_or(report, |cause| Ok(Err(Refusal::storage("read the file", cause)))))
    }

    pub(super) fn tear_down(&self) {
        self.keeper.shutdown(Shutdown::Both).ok();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.tear_down();
        // Namespaces are slow to go, and nobody need wait for that.
        if let Some((mut child, held)) = self.remains.take() {
            std::thread::Builder::new()
                .name("sandbox".to_owned())
                .spawn(move || drop((child.wait(), held)))
                .ok();
        }
    }
}
