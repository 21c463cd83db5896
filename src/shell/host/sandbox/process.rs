//! The one place that starts a process for an agent: a supervisor, inside its runner.
//!
//! Whether the sandbox stood is learnt from the supervisor's socket alone. Standard error is quoted
//! as the runner's only when that socket shows that no command ever started.

use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::spawn::{PosixSpawnAttr, PosixSpawnFlags, posix_spawn};
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::inherited::Inherited;
use super::output::{Capture, Output};
use super::runner::Runner;
use super::wire::{Assignment, Ending, STARTED, SUPERVISE, Task};
use super::{bubblewrap, seatbelt};

/// How long a supervisor that was told to stop may take before it is killed.
const PATIENCE: Duration = Duration::from_secs(5);

/// The gateway's end of a supervisor, shared between the thread that serves it and its owner.
pub(super) struct SupervisorLink {
    channel: UnixStream,
    stopped_at: Mutex<Option<Instant>>,
    captures: Mutex<[Capture; 2]>,
    pub started: watch::Sender<bool>,
}

impl SupervisorLink {
    /// The link, and the socket for the supervisor.
    pub(super) fn new() -> io::Result<(Self, UnixStream)> {
        let (channel, far_end) = UnixStream::pair()?;
        channel.set_write_timeout(Some(Duration::from_secs(30)))?;
        let (stopped_at, captures) = Default::default();
        Ok((Self { channel, stopped_at, captures, started: watch::Sender::new(false) }, far_end))
    }

    pub(super) fn stop(&self) {
        self.stopped_at.lock().get_or_insert_with(Instant::now);
        self.channel.shutdown(Shutdown::Write).ok();
    }

    pub(super) fn take_output(&self, ended: bool) -> Output {
        let [(stdout, cut_out), (stderr, cut_err)] =
            self.captures.lock().each_mut().map(|capture| capture.take(ended));
        Output { stdout, stderr, truncated: cut_out || cut_err }
    }
}

/// A supervisor that was started. Dropping it waits for it, so that no zombie is left.
pub(super) struct Process {
    pid: Pid,
    streams: [Option<PipeReader>; 2],
}

impl Process {
    /// bubblewrap dies with the calling thread, so that thread must outlive the process.
    pub(super) fn start(order: &Assignment, far_end: UnixStream) -> io::Result<Self> {
        let mut inherited = Inherited::new()?;
        let mut arguments = command_line(order, &mut inherited)?;
        arguments.extend([SUPERVISE.into(), inherited.pass(far_end.into())?.to_string().into()]);
        let arguments: Vec<CString> =
            arguments.into_iter().map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>()?;

        // Keys pressed at a terminal are for the command. Its runner and supervisor sit them out.
        let mut attributes = PosixSpawnAttr::init()?;
        attributes.set_sigmask(&SigSet::from_iter([Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP]))?;
        // What `nohup` or `&` made the gateway ignore, a command could neither receive nor trap.
        attributes.set_sigdefault(&SigSet::all())?;
        let mut flags = PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF;
        let mut streams = [None, None];
        if !matches!(&order.task, Task::Program(program) if program.on_terminal) {
            flags |= PosixSpawnFlags::POSIX_SPAWN_SETPGROUP;
            inherited.pass_as(File::open("/dev/null")?.into(), 0)?;
            for (number, stream) in (1..).zip(&mut streams) {
                let (reader, writer) = io::pipe()?;
                fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
                inherited.pass_as(writer.into(), number)?;
                *stream = Some(reader);
            }
        }
        attributes.set_flags(flags)?;
        let program = arguments.first().ok_or(io::ErrorKind::InvalidInput)?;
        let no_environment: [CString; 0] = [];
        let pid =
            posix_spawn(program.as_c_str(), &inherited.actions, &attributes, &arguments, &no_environment)?;
        Ok(Self { pid, streams })
    }

    /// Sends the order and collects output until the supervisor reports. Also says whether
    /// `time_limit` ran out.
    pub(super) fn serve(
        &mut self,
        order: &Assignment,
        link: &SupervisorLink,
        time_limit: Option<Duration>,
    ) -> (Ending, bool) {
        let deadline = time_limit.map(|limit| Instant::now() + limit);
        let (mut received, mut timed_out) = (Vec::new(), false);
        let mut buffer = vec![0; 64 * 1024];
        match serde_json::to_string(order) {
            // A runner that fails never reads this. The closed socket says so below.
            Ok(line) => drop((&link.channel).write_all((line + "\n").as_bytes())),
            Err(error) => {
                link.stop();
                return (Ending::NotConfined(error.to_string()), false);
            }
        }
        loop {
            let spoke = self.wait_for_news(link);
            self.collect(link, &mut buffer);
            if spoke {
                let Ok(length @ 1..) = (&link.channel).read(&mut buffer) else { break };
                received.extend(buffer.iter().take(length));
                if received.first() == Some(&STARTED) {
                    link.started.send_replace(true);
                }
            }
            let stopped_at = *link.stopped_at.lock();
            if stopped_at.is_some_and(|at| at.elapsed() > PATIENCE) {
                kill(self.pid, Signal::SIGKILL).ok();
                break;
            } else if stopped_at.is_none() && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                timed_out = true;
                link.stop();
            }
        }
        // The writers are dead, so the pipes hold at most their capacity, which is 1 MiB at most.
        for _ in 0..32 {
            if !self.collect(link, &mut buffer) {
                break;
            }
        }
        let report = serde_json::from_slice(&received).unwrap_or_else(|_| {
            if *link.started.borrow() {
                return Ending::Exited { code: None, signal: Some(Signal::SIGKILL as i32) };
            }
            let said = link.take_output(true).stderr;
            Ending::NotConfined(match said.trim() {
                "" => "it ended without starting anything".to_owned(),
                said => said.to_owned(),
            })
        });
        (report, timed_out)
    }

    /// Returns after at most 50 ms, and says whether the supervisor's socket can be read.
    fn wait_for_news(&self, link: &SupervisorLink) -> bool {
        let sources =
            [link.channel.as_fd()].into_iter().chain(self.streams.iter().flatten().map(AsFd::as_fd));
        let mut sources: Vec<PollFd> = sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        poll(&mut sources, 50u8).is_ok() && sources.first().and_then(PollFd::any).unwrap_or(true)
    }

    /// Reads each stream once, and says whether either had anything.
    fn collect(&mut self, link: &SupervisorLink, buffer: &mut [u8]) -> bool {
        let mut any = false;
        for (stream, capture) in self.streams.iter_mut().zip(link.captures.lock().iter_mut()) {
            match stream.as_mut().map(|reader| reader.read(buffer)) {
                Some(Ok(0)) => *stream = None,
                Some(Ok(length)) => {
                    capture.push(&buffer[..length]);
                    any = true;
                }
                Some(Err(_)) | None => {}
            }
        }
        any
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        while nix::sys::wait::waitpid(self.pid, None) == Err(nix::Error::EINTR) {}
    }
}

/// On Linux the supervisor is the very file that runs now, whatever has become of its name.
fn command_line(order: &Assignment, inherited: &mut Inherited) -> io::Result<Vec<OsString>> {
    let ourselves =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let (mut arguments, supervisor) = match &order.sandbox {
        Some((Runner::Bubblewrap, confinement)) => (
            bubblewrap::arguments(confinement, inherited)?,
            format!("/proc/self/fd/{}", inherited.pass(File::open(ourselves)?.into())?).into(),
        ),
        Some((Runner::Seatbelt, confinement)) => (seatbelt::arguments(confinement, &ourselves), ourselves),
        Some((Runner::Landlock, _)) | None => (Vec::new(), ourselves),
    };
    arguments.push(supervisor.into());
    Ok(arguments)
}
