//! The gateway's end of a supervisor: it collects a command's output and news until the command has ended.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::channel;
use super::fitting::fit_together;
use super::kept::Sandbox;
use super::output::Output;
use super::screen::Screen;
use super::wire::{Ending, Errand, News, Program, RefusedChange};
use crate::shell::host::touched::TouchedPaths;
use crate::shell::host::tracks::Tracks;

/// How long a supervisor that was told to stop may take before its whole sandbox is ended.
const PATIENCE: Duration = Duration::from_secs(5);

/// Shared between the thread that serves it and its owner.
pub(super) struct SupervisorLink {
    channel: UnixStream,
    stopped_at: Mutex<Option<Instant>>,
    screens: Mutex<[Screen; 2]>,
    /// Whether there is output to take. It is sent again whenever more comes.
    pub unread: watch::Sender<bool>,
    pub left_some_running: AtomicBool,
    pub refused: Mutex<Vec<RefusedChange>>,
    pub started: watch::Sender<bool>,
}

/// What the serving thread has for itself.
pub(super) struct Serving {
    pub link: Arc<SupervisorLink>,
    sandbox: Arc<Sandbox>,
    supervisor: Option<UnixStream>,
    streams: [Option<PipeReader>; 2],
}

/// A command's `connect`, which waits for this answer. Dropping it refuses.
pub struct Dialing {
    pub peer: SocketAddr,
    reply: UnixStream,
}

impl Dialing {
    /// As if nothing listened there, or else as forbidden.
    pub fn refuse(self, as_forbidden: bool) {
        let error = if as_forbidden { nix::libc::EACCES } else { nix::libc::ECONNREFUSED };
        channel::send(&self.reply, &Some(error), &[]).ok();
    }

    /// The other end of the command's socket.
    pub async fn accept(self) -> io::Result<tokio::net::TcpStream> {
        let meet = move || {
            self.reply.set_read_timeout(Some(PATIENCE))?;
            channel::send(&self.reply, &None::<i32>, &[])?;
            let [stream] = channel::exactly(channel::receive::<()>(&self.reply)?.1)?.map(TcpStream::from);
            stream.set_nodelay(true)?;
            stream.set_nonblocking(true).map(|()| stream)
        };
        tokio::net::TcpStream::from_std(tokio::task::spawn_blocking(meet).await??)
    }
}

impl SupervisorLink {
    pub(super) fn stop(&self) {
        self.stopped_at.lock().get_or_insert_with(Instant::now);
        self.channel.shutdown(Shutdown::Write).ok();
    }

    /// False if it was not sent. It never waits, whatever has become of the supervisor.
    pub(super) fn order(&self, order: u8) -> bool {
        rustix::net::send(&self.channel, &[order], rustix::net::SendFlags::DONTWAIT).is_ok()
    }

    pub(super) fn take_output(&self, ended: bool) -> Output {
        let mut screens = self.screens.lock();
        let streams = screens.each_mut().map(|screen| screen.settle(ended).take(ended));
        let overwritten = screens.iter_mut().map(Screen::take_overwritten).sum();
        self.unread.send_replace(false);
        fit_together(streams, overwritten)
    }
}

impl Serving {
    /// `talk` is the input and the output of a program that is spoken with.
    pub(super) fn start(
        sandbox: Arc<Sandbox>,
        program: &Program,
        talk: Option<[OwnedFd; 2]>,
    ) -> io::Result<Self> {
        let (theirs, streams): ([OwnedFd; 3], _) = if program.on_terminal {
            let [input, output, errors] = [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
                .map(|it| it.try_clone_to_owned());
            ([input?, output?, errors?], [None, None])
        } else if let Some([input, output]) = talk {
            let (errors, to_errors) = io::pipe()?;
            rustix::io::ioctl_fionbio(&errors, true)?;
            ([input, output, to_errors.into()], [None, Some(errors)])
        } else {
            let ((output, to_output), (errors, to_errors)) = (io::pipe()?, io::pipe()?);
            [&output, &errors].into_iter().try_for_each(|reader| rustix::io::ioctl_fionbio(reader, true))?;
            (
                [File::open("/dev/null")?.into(), to_output.into(), to_errors.into()],
                [Some(output), Some(errors)],
            )
        };
        let (channel, far_end) = UnixStream::pair()?;
        let [input, output, errors] = theirs.each_ref().map(AsFd::as_fd);
        let order = |to: UnixStream| {
            channel::send(&to, program, &[far_end.as_fd(), input, output, errors]).map(|()| to)
        };
        // One that a job has killed takes no order.
        let idle = sandbox.idle.lock().take().and_then(|idle| order(idle).ok());
        let supervisor = Some(idle.map_or_else(|| sandbox.errand(Errand::Command).and_then(order), Ok)?);
        let (stopped_at, screens, refused, left_some_running) = Default::default();
        let [started, unread] = [false; 2].map(watch::Sender::new);
        let link =
            SupervisorLink { channel, stopped_at, screens, unread, left_some_running, refused, started };
        Ok(Self { link: Arc::new(link), sandbox, supervisor, streams })
    }

    /// Also says whether `time_limit` ran out.
    pub(super) fn serve(
        &mut self,
        time_limit: Option<Duration>,
        dialings: &mpsc::UnboundedSender<Dialing>,
        touched: Option<&Mutex<TouchedPaths>>,
        mut tracks: Option<&mut Tracks>,
    ) -> (Ending, bool) {
        let (link, deadline) = (Arc::clone(&self.link), time_limit.map(|limit| Instant::now() + limit));
        let (mut timed_out, mut buffer) = (false, vec![0; 64 * 1024]);
        let ending = loop {
            let spoke = self.wait_for_news();
            self.collect(&mut buffer);
            match spoke.then(|| channel::receive(&link.channel)) {
                Some(Ok((News::Started, _))) => drop(link.started.send_replace(true)),
                Some(Ok((News::LeftSomeRunning, _))) => link.left_some_running.store(true, SeqCst),
                Some(Ok((News::Touched(path), _))) => {
                    touched.iter().for_each(|it| it.lock().add(path.clone().into()));
                    tracks.iter_mut().for_each(|it| it.touch(path.clone().into()));
                }
                Some(Ok((News::Entering { top, is_whole }, reply))) => {
                    let noted = tracks.as_mut().map_or(Ok(()), |it| it.enter(&top, is_whole));
                    let is_noted = noted.inspect_err(|refusal| tracing::error!("{refusal}")).is_ok();
                    reply.into_iter().for_each(|reply| drop(channel::send(&reply.into(), &is_noted, &[])));
                }
                Some(Ok((News::Refused(refused), _))) => link.refused.lock().push(refused),
                Some(Ok((News::Stored(stored), _))) => {
                    link.refused.lock().retain(|refused| *refused != stored)
                }
                Some(Ok((News::Dialing(peer), reply))) => {
                    reply
                        .into_iter()
                        .for_each(|reply| drop(dialings.send(Dialing { peer, reply: reply.into() })));
                }
                Some(Ok((News::Ended { ending, takes_another }, _))) => {
                    if takes_another {
                        *self.sandbox.idle.lock() = self.supervisor.take();
                    }
                    break Some(ending);
                }
                Some(Err(_)) => break None,
                None => {}
            }
            let stopped_at = *link.stopped_at.lock();
            if stopped_at.is_some_and(|at| at.elapsed() > PATIENCE) {
                self.sandbox.tear_down();
                break None;
            } else if stopped_at.is_none() && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                timed_out = true;
                link.stop();
            }
        };
        // A job is remembered long after its end, and its supervisor listens until this.
        link.channel.shutdown(Shutdown::Write).ok();
        // The writers are dead, so the pipes hold at most their capacity, which is 1 MiB at most.
        for _ in 0..32 {
            if !self.collect(&mut buffer) {
                break;
            }
        }
        // A command can kill its supervisor before that has said anything. The keeper then kills the command.
        (ending.unwrap_or(Ending::Exited { code: None, signal: Some(Signal::SIGKILL as i32) }), timed_out)
    }

    /// Returns after at most 50 ms, and says whether the supervisor's socket can be read.
    fn wait_for_news(&self) -> bool {
        let sources =
            [self.link.channel.as_fd()].into_iter().chain(self.streams.iter().flatten().map(AsFd::as_fd));
        let mut sources: Vec<PollFd> = sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
        poll(&mut sources, 50u8).is_ok() && sources.first().and_then(PollFd::any).unwrap_or(true)
    }

    /// Reads each stream once, and says whether either had anything.
    fn collect(&mut self, buffer: &mut [u8]) -> bool {
        let (mut any, mut screens) = (false, self.link.screens.lock());
        for (stream, screen) in self.streams.iter_mut().zip(screens.iter_mut()) {
            match stream.as_mut().map(|reader| reader.read(buffer)) {
                Some(Ok(0)) => *stream = None,
                Some(Ok(length)) => {
                    screen.push(&buffer[..length]);
                    any = true;
                }
                Some(Err(_)) | None => {}
            }
        }
        if any {
            self.link.unread.send_replace(!screens.iter().all(Screen::is_blank));
        }
        any
    }
}
