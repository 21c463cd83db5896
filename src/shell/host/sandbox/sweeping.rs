//! Ends every descendant of this process, however it has detached itself.

use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// Between SIGTERM and SIGKILL: enough for git or make to remove its lock and half-made files.
pub(super) const GRACE: Duration = Duration::from_millis(500);

/// Only a process that gained privileges under Full access can outlast this.
const SWEEP_LIMIT: Duration = Duration::from_secs(3);

/// A process that leads no group, as on a terminal, is signalled alone.
pub(super) fn signal_with_group(process: Pid, signal: Signal) {
    killpg(process, signal).or_else(|_| kill(process, signal)).ok();
}

/// Lets what is about to end do so, as the `tee` in `> >(tee log)` is. Says whether none is left.
pub(super) fn wait_for_stragglers() -> bool {
    let began = Instant::now();
    while began.elapsed() < GRACE {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return true,
            Ok(WaitStatus::StillAlive) => thread::sleep(Duration::from_millis(1)),
            _ => {}
        }
    }
    false
}

/// Each round kills our own children, whose ids cannot have been reused, and so inherits theirs. Says whether none
/// is left.
pub(super) fn sweep(grace: Duration) -> bool {
    let began = Instant::now();
    while began.elapsed() < SWEEP_LIMIT {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return true,
            Ok(WaitStatus::StillAlive) => {
                if began.elapsed() >= grace {
                    children().for_each(|child| signal_with_group(child, Signal::SIGKILL));
                }
                thread::sleep(Duration::from_millis(1));
            }
            _ => {}
        }
    }
    false
}

pub(super) fn children() -> impl Iterator<Item = Pid> {
    let us = Pid::this();
    processes().filter(move |process| process.parent == us).map(|process| process.pid)
}

pub(super) struct ProcessEntry {
    pub pid: Pid,
    pub parent: Pid,
    pub is_stopped: bool,
}

pub(super) fn processes() -> impl Iterator<Item = ProcessEntry> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name in brackets may hold anything. The state and the parent's id follow it.
        let mut fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?.split_whitespace();
        let (is_stopped, parent) = (fields.next()? == "T", Pid::from_raw(fields.next()?.parse().ok()?));
        Some(ProcessEntry { pid, parent, is_stopped })
    })
}
