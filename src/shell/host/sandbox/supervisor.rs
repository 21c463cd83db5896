//! The process between the gateway and one command or file operation: this binary, started again.
//!
//! It confines the task, reports on a socket that the task never holds, and leaves no descendant
//! behind. When the gateway closes that socket, or dies, the task is stopped.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

#[cfg(target_os = "linux")]
use super::restrict::Restrictions;

use super::files;
use super::wire::{Assignment, Ending, Program, STARTED, SUPERVISE, Task};

/// Between SIGTERM and SIGKILL: enough for git or make to remove its lock and half-made files.
const GRACE: Duration = Duration::from_millis(500);

/// Only a process that gained privileges under Full access can outlast this.
const SWEEP_LIMIT: Duration = Duration::from_secs(3);

/// Seatbelt has confined this process from outside, and leaves it nothing to add.
#[cfg(not(target_os = "linux"))]
struct Restrictions;

#[cfg(not(target_os = "linux"))]
impl Restrictions {
    fn prepare(_: super::runner::Runner, _: &crate::shell::confinement::Confinement) -> io::Result<Self> {
        Ok(Self)
    }

    fn apply(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Acts as a supervisor if this process was started as one. Call it first in `main`, while there is
/// one thread and no open file.
pub fn supervise_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == SUPERVISE)?;
    let descriptor = arguments.next()?.to_str()?.parse().ok().filter(|descriptor| *descriptor > 2)?;
    Some(supervise(descriptor).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn supervise(descriptor: RawFd) -> io::Result<()> {
    let mut channel = adopt(descriptor)?;
    let mut line = String::new();
    BufReader::new(&channel).read_line(&mut line)?;
    let report = carry_out(serde_json::from_str(&line)?, &channel)
        .unwrap_or_else(|error| Ending::NotConfined(error.to_string()));
    channel.write_all(&serde_json::to_vec(&report)?)?;
    // The runner may hold the socket a while longer, as it takes its namespaces down.
    channel.shutdown(std::net::Shutdown::Write)
}

/// Takes the channel, and closes every other inherited descriptor: each would be a way out.
#[allow(unsafe_code, reason = "an inherited descriptor is known only by its number")]
fn adopt(channel: RawFd) -> io::Result<UnixStream> {
    let open: Vec<RawFd> = std::fs::read_dir("/dev/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2 && *descriptor != channel) {
        // SAFETY: nothing in this process has opened a file yet, so no Rust value owns the descriptor.
        unsafe { nix::libc::close(descriptor) };
    }
    // SAFETY: `fcntl` accepts any number, and fails unless it is open.
    Errno::result(unsafe { nix::libc::fcntl(channel, nix::libc::F_SETFD, nix::libc::FD_CLOEXEC) })?;
    // SAFETY: it is open, as just shown, and nothing else owns it.
    Ok(unsafe { UnixStream::from_raw_fd(channel) })
}

fn carry_out(order: Assignment, channel: &UnixStream) -> io::Result<Ending> {
    let limits =
        order.sandbox.as_ref().map(|(runner, confinement)| Restrictions::prepare(*runner, confinement));
    let limits = limits.transpose().map_err(io::Error::other)?;
    match order.task {
        Task::Program(program) => {
            #[cfg(target_os = "linux")]
            if let Some((super::runner::Runner::Landlock, confinement)) = order.sandbox {
                super::metadata::broker(confinement)?;
            }
            run(&program, limits, channel)
        }
        Task::File { path, operation } => {
            limits.map(|mut limits| limits.apply()).transpose()?;
            Ok(Ending::File(files::operate(&path, &operation)))
        }
    }
}

fn run(program: &Program, limits: Option<Restrictions>, mut channel: &UnixStream) -> io::Result<Ending> {
    #[cfg(target_os = "linux")]
    {
        // Orphans become our children, and no command can read our memory or borrow our socket.
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_dumpable(false)?;
    }
    let mut listener = channel.try_clone()?;
    let child = match spawn(program, limits) {
        Ok(child) => child,
        Err(error) if error.raw_os_error() == Some(NOT_CONFINED) => {
            return Err(io::Error::other("the kernel refused the sandbox's limits"));
        }
        Err(error) => {
            let name = program.arguments.first().map_or("", String::as_str);
            return Ok(Ending::NotStarted(format!("{name} in {}: {error}", program.workdir.display())));
        }
    };
    // If the gateway is gone, the listener below finds out and stops the command.
    channel.write_all(&[STARTED]).ok();

    let (stopping, reaped) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let flags = (Arc::clone(&stopping), Arc::clone(&reaped));
    let listening = thread::Builder::new().spawn(move || {
        let (stopping, reaped) = flags;
        while listener.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        stopping.store(true, SeqCst);
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            if !reaped.load(SeqCst) {
                signal_with_group(child, signal);
                thread::sleep(GRACE);
            }
        }
    });
    if listening.is_err() {
        signal_with_group(child, Signal::SIGKILL);
    }

    let status = wait_for(child);
    reaped.store(true, SeqCst);
    sweep(child, if stopping.load(SeqCst) { GRACE } else { Duration::ZERO });
    Ok(Ending::Exited {
        code: status.and_then(|status| status.code()),
        signal: status.and_then(|status| status.signal()),
    })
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

/// Only an error number crosses from a forked child to its parent. No `exec` fails with this one.
const NOT_CONFINED: i32 = nix::libc::ENOTRECOVERABLE;

#[allow(unsafe_code, reason = "the limits must bind the command and not its supervisor")]
fn spawn(program: &Program, mut limits: Option<Restrictions>) -> io::Result<Pid> {
    let (name, arguments) = program.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(name);
    command.args(arguments).current_dir(&program.workdir).env_clear().envs(&program.environment);
    let on_terminal = program.on_terminal;
    command.stdin(if on_terminal { Stdio::inherit() } else { Stdio::null() });
    let prepare = move || {
        if !on_terminal {
            nix::unistd::setsid()?;
        }
        SigSet::empty().thread_set_mask()?;
        let confined = limits.as_mut().map_or(Ok(()), Restrictions::apply);
        confined.map_err(|_| io::Error::from_raw_os_error(NOT_CONFINED))
    };
    // SAFETY: the closure makes system calls and uses the allocator, which the C library keeps usable
    // across a fork. The only other thread, the metadata broker, shares no lock with it.
    unsafe { command.pre_exec(prepare) };
    Ok(Pid::from_raw(command.spawn()?.id().cast_signed()))
}

/// A process that leads no group, as on a terminal, is signalled alone.
fn signal_with_group(process: Pid, signal: Signal) {
    killpg(process, signal).or_else(|_| kill(process, signal)).ok();
}

/// Kills what the command left behind. Each round kills our own children, whose ids cannot have
/// been reused, and so inherits theirs.
fn sweep(command: Pid, grace: Duration) {
    let began = Instant::now();
    // macOS hands orphans to launchd, so there the command's group is all that can be found.
    if cfg!(not(target_os = "linux")) {
        killpg(command, Signal::SIGKILL).ok();
    }
    while began.elapsed() < SWEEP_LIMIT {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return,
            Ok(WaitStatus::StillAlive) => {
                if began.elapsed() >= grace {
                    children().for_each(|child| signal_with_group(child, Signal::SIGKILL));
                }
                thread::sleep(Duration::from_millis(1));
            }
            _ => {}
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let us = std::process::id().to_string();
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name in brackets may hold anything. The state and the parent's id follow it.
        let parent = stat.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ').nth(2)?;
        (parent == us.as_bytes()).then(|| Pid::from_raw(pid))
    })
}
