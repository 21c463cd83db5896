//! The first process of a sandbox, which stays so that the next call need not build one.
//!
//! It forks for each errand, and runs nothing itself. When the gateway closes its socket, or dies, everything in the
//! sandbox ends.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};
use rustix::net::{AddressFamily, SocketType};

use super::sweeping::{GRACE, children, signal_with_group, sweep};
use super::wire::{Bounds, Ending, Errand, News, Program};
use super::{channel, clerk, supervisor};

const TICK_MS: u8 = 50;

pub(super) fn keep(gateway: UnixStream) -> io::Result<()> {
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    let (bounds, desk): (Bounds, _) = channel::receive(&gateway)?;
    #[cfg(target_os = "linux")]
    {
        // Orphans become our children, and no command can read our memory or borrow our descriptors.
        nix::sys::prctl::set_child_subreaper(true)?;
        if bounds.is_some() {
            super::restrict::give_up_privileges()?;
        }
        nix::sys::prctl::set_dumpable(false)?;
    }
    channel::send(&gateway, &(), &[])?;

    let (mut forked, mut has_orphans, deaths) = (HashSet::new(), false, deaths());
    loop {
        let patience = if has_orphans || deaths.is_none() { TICK_MS.into() } else { PollTimeout::NONE };
        let sources = [gateway.as_fd()].into_iter().chain(deaths.as_ref().map(AsFd::as_fd));
        let mut sources: Vec<PollFd> = sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        let is_called = poll(&mut sources, patience).is_ok() && sources[0].any().unwrap_or(true);
        if let Some(mut deaths) = deaths.as_ref() {
            deaths.read_exact(&mut [0; 128]).ok();
        }
        if is_called {
            let Ok((errand, attached)) = channel::receive(&gateway) else { break };
            if let Ok([socket]) = channel::exactly(attached) {
                forked.extend(start(errand, socket.into(), &gateway, &bounds, desk.first()));
            }
        }
        has_orphans |= reap(&mut forked);
        if has_orphans {
            let orphans = children().filter(|child| !forked.contains(child));
            has_orphans = orphans.inspect(|orphan| signal_with_group(*orphan, Signal::SIGKILL)).count() > 0;
        }
    }
    sweep(GRACE + Duration::from_millis(100));
    Ok(())
}

/// Can be read when a child has ended or stopped.
#[cfg(target_os = "linux")]
fn deaths() -> Option<File> {
    use nix::sys::signalfd::{SfdFlags, SigSet, SignalFd};
    let signals = SigSet::from(Signal::SIGCHLD);
    signals.thread_block().ok()?;
    let reader = SignalFd::with_flags(&signals, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK).ok()?;
    reader.as_fd().try_clone_to_owned().ok().map(File::from)
}

#[cfg(not(target_os = "linux"))]
fn deaths() -> Option<File> {
    None
}

#[allow(unsafe_code, reason = "forking is what makes a kept sandbox quick")]
fn start(
    errand: Errand,
    socket: UnixStream,
    gateway: &UnixStream,
    bounds: &Bounds,
    desk: Option<&OwnedFd>,
) -> Option<Pid> {
    if let Errand::Socket { ipv6 } = errand {
        let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
        let made = rustix::net::socket(family, SocketType::STREAM, None).ok()?;
        channel::send(&socket, &(), &[made.as_fd()]).ok();
        return None;
    }
    // SAFETY: this process has one thread, so the child finds no lock held.
    match unsafe { fork() } {
        Ok(ForkResult::Parent { child }) => Some(child),
        Ok(ForkResult::Child) => {
            // SAFETY: the child never returns to the owner of this descriptor.
            unsafe { nix::libc::close(std::os::fd::AsRawFd::as_raw_fd(gateway)) };
            let done = match errand {
                Errand::Files => clerk::serve(&socket, bounds, desk),
                _ => supervisor::supervise(&socket, bounds, desk),
            };
            std::process::exit(i32::from(done.is_err()))
        }
        Err(error) => {
            let why =
                format!("no process could be made ({error}). End a job, or have `max_processes` raised");
            let news = News::Ended { ending: Ending::NotStarted(why), takes_another: false };
            let (_, attached) = channel::receive::<Program>(&socket).ok()?;
            channel::send(&attached.into_iter().next()?.into(), &news, &[]).ok();
            None
        }
    }
}

/// Says whether a supervisor died before it could clear up. One that a command has stopped is set going again.
fn reap(forked: &mut HashSet<Pid>) -> bool {
    let mut has_orphans = false;
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)) {
            Ok(WaitStatus::Stopped(pid, _)) => drop(kill(pid, Signal::SIGCONT)),
            Ok(WaitStatus::Exited(pid, 0)) => drop(forked.remove(&pid)),
            Ok(WaitStatus::Exited(pid, _) | WaitStatus::Signaled(pid, ..)) => {
                has_orphans |= forked.remove(&pid)
            }
            // nix reaps, but cannot name, a process that a real-time signal ended.
            Err(nix::Error::EINVAL) => {
                forked.retain(|pid| kill(*pid, None).is_ok());
                has_orphans = true;
            }
            _ => return has_orphans,
        }
    }
}
