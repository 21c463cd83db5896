//! The process between the gateway and one command at a time.
//!
//! It confines the command, brokers its changes and connections, reports on a socket that the command never holds,
//! and leaves no descendant behind. When the gateway closes that socket, or dies, the command is stopped. It takes a
//! next command only once nothing of the last is left.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::unistd::{AccessFlags, Pid, access};
use parking_lot::Mutex;

use super::channel;
use super::confining::{Confine, Confiner};
use super::freezing::Freezer;
use super::sweeping::{GRACE, signal_with_group, sweep, wait_for_stragglers};
use super::wire::{Bounds, Ending, FREEZE, News, Program, THAW};

/// Only an error number crosses from a forked child to its parent. No `exec` fails with this one.
const NOT_CONFINED: i32 = nix::libc::ENOTRECOVERABLE;

pub(super) fn supervise(orders: &UnixStream, bounds: &Bounds, desk: Option<&OwnedFd>) -> io::Result<()> {
    let mut confiner = Confiner::new(bounds, desk);
    while let Ok((program, attached)) = channel::receive::<Program>(orders) {
        let [socket, input, output, errors] = channel::exactly(attached)?;
        let (streams, socket) = ([input, output, errors], UnixStream::from(socket));
        let (listener, gateway) = (socket.try_clone()?, Arc::new(Mutex::new(socket)));
        let spawned = confiner
            .begin(&program, &streams, &gateway)
            .map_err(|error| Ending::NotConfined(error.to_string()))
            .and_then(|confine| spawn(&program, streams, confine).map_err(|error| failure(&program, &error)));
        let (ending, is_swept) = match spawned {
            Ok(command) => {
                // If the gateway is gone, `wait_out` finds that and stops the command.
                channel::send(&gateway.lock(), &News::Started, &[]).ok();
                wait_out(command, listener, || {
                    channel::send(&gateway.lock(), &News::LeftSomeRunning, &[]).ok();
                })
            }
            Err(ending) => (ending, true),
        };
        let takes_another = is_swept && matches!(ending, Ending::Exited { .. }) && confiner.can_go_on();
        channel::send(&gateway.lock(), &News::Ended { ending, takes_another }, &[])?;
        if !takes_another {
            // A failure has the keeper go on with what is left.
            return if is_swept { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) };
        }
    }
    Ok(())
}

fn failure(program: &Program, error: &io::Error) -> Ending {
    if error.raw_os_error() == Some(NOT_CONFINED) {
        return Ending::NotConfined("the kernel refused the sandbox's limits".to_owned());
    }
    let name = program.arguments.first().map_or("", String::as_str);
    let is_unseen = error.kind() == io::ErrorKind::NotFound;
    let advice = if is_unseen {
        ". A sandbox sees only the system, the toolchains, its root and `readable`"
    } else {
        ""
    };
    Ending::NotStarted(format!("{name} in {}: {error}{advice}", program.workdir.display()))
}

#[allow(unsafe_code, reason = "the limits must bind the command and not its supervisor")]
fn spawn(program: &Program, [input, output, errors]: [OwnedFd; 3], mut confine: Confine) -> io::Result<Pid> {
    let (name, arguments) = program.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // Given a path and nothing to do first, the standard library starts it without copying this process.
    let folders = program
        .environment
        .get("PATH")
        .filter(|_| !name.contains('/'))
        .into_iter()
        .flat_map(std::env::split_paths);
    let is_program = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let found = folders.map(|folder| program.workdir.join(folder).join(name)).find(is_program);
    let mut command = Command::new(found.unwrap_or_else(|| name.into()));
    command.arg0(name).args(arguments).current_dir(&program.workdir).env_clear().envs(&program.environment);
    command.stdin(input).stdout(output).stderr(errors);
    if !program.on_terminal {
        // It fails if this process has left the gateway's terminal already.
        nix::unistd::setsid().ok();
        SigSet::empty().thread_set_mask()?;
        command.process_group(0);
    }
    if program.on_terminal || confine.is_some() {
        let prepare = move || {
            SigSet::empty().thread_set_mask()?;
            confine
                .as_mut()
                .map_or(Ok(()), |confine| confine())
                .map_err(|_| io::Error::from_raw_os_error(NOT_CONFINED))
        };
        // SAFETY: the closure makes system calls and uses the allocator, which the C library keeps usable across a
        // fork. The other threads share no lock with it.
        unsafe { command.pre_exec(prepare) };
    }
    Ok(Pid::from_raw(command.spawn()?.id().cast_signed()))
}

/// Also says whether all that the command started has ended too.
fn wait_out(command: Pid, mut gateway: UnixStream, on_leftovers: impl FnOnce()) -> (Ending, bool) {
    let (stopping, reaped) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let flags = (Arc::clone(&stopping), Arc::clone(&reaped));
    let listening = thread::Builder::new().spawn(move || {
        let (stopping, reaped) = flags;
        let (mut freezer, mut order) = (Freezer::new(command), [0]);
        while gateway.read_exact(&mut order).is_ok() {
            match order {
                [FREEZE] if !reaped.load(SeqCst) => freezer.freeze(),
                [THAW] => freezer.thaw(),
                _ => {}
            }
        }
        stopping.store(true, SeqCst);
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            if !reaped.load(SeqCst) {
                signal_with_group(command, signal);
                thread::sleep(GRACE);
            }
        }
    });
    if listening.is_err() {
        signal_with_group(command, Signal::SIGKILL);
    }
    let status = wait_for(command);
    reaped.store(true, SeqCst);
    if !stopping.load(SeqCst) && !wait_for_stragglers() {
        on_leftovers();
    }
    // macOS hands orphans to launchd, so there the command's group is all that can be found.
    if cfg!(not(target_os = "linux")) {
        killpg(command, Signal::SIGKILL).ok();
    }
    let is_swept = sweep(if stopping.load(SeqCst) { GRACE } else { Duration::ZERO });
    let (code, signal) = status.map_or((None, None), |status| (status.code(), status.signal()));
    (Ending::Exited { code, signal }, is_swept)
}

/// Reaps orphans until `command` has ended.
#[allow(unsafe_code, reason = "nix loses the status of a process that a real-time signal ended")]
fn wait_for(command: Pid) -> Option<ExitStatus> {
    let mut status = 0;
    loop {
        // SAFETY: the call writes one integer, to a place that outlives it.
        match Errno::result(unsafe { nix::libc::wait(&mut status) }) {
            Ok(pid) if pid == command.as_raw() => return Some(ExitStatus::from_raw(status)),
            Err(Errno::ECHILD) => return None,
            _ => {}
        }
    }
}
