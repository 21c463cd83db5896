//! Stops every descendant of this process where it stands, and lets them go on.

use std::collections::HashMap;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::sweeping::{ProcessEntry, processes};

/// A pass finds what was forked during the one before. Whatever outruns these is caught by the next order.
const MAX_PASSES: usize = 16;

pub(super) struct Freezer {
    command: Pid,
    /// Parents before their children. A process that was stopped already is not among them, and stays so.
    stopped: Vec<Pid>,
}

impl Freezer {
    pub(super) fn new(command: Pid) -> Self {
        Self { command, stopped: Vec::new() }
    }

    pub(super) fn freeze(&mut self) {
        self.signal_group(Signal::SIGSTOP);
        for _ in 0..MAX_PASSES {
            let known = self.stopped.len();
            for ProcessEntry { pid, .. } in descendants().into_iter().filter(|process| !process.is_stopped) {
                if kill(pid, Signal::SIGSTOP).is_ok() && !self.stopped.contains(&pid) {
                    self.stopped.push(pid);
                }
            }
            if self.stopped.len() == known {
                break;
            }
        }
    }

    /// Children go first, so that no shell wakes to find its job stopped.
    pub(super) fn thaw(&mut self) {
        for pid in std::mem::take(&mut self.stopped).into_iter().rev() {
            kill(pid, Signal::SIGCONT).ok();
        }
        self.signal_group(Signal::SIGCONT);
    }

    /// Without `/proc`, the command's group is all that can be found.
    fn signal_group(&self, signal: Signal) {
        if cfg!(not(target_os = "linux")) {
            killpg(self.command, signal).ok();
        }
    }
}

/// Parents before their children.
fn descendants() -> Vec<ProcessEntry> {
    let mut children = HashMap::<Pid, Vec<ProcessEntry>>::new();
    processes().for_each(|process| children.entry(process.parent).or_default().push(process));
    let (mut found, mut next) = (children.remove(&Pid::this()).unwrap_or_default(), 0);
    while let Some(parent) = found.get(next).map(|process| process.pid) {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found
}
