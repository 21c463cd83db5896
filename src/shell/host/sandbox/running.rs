//! A command in progress, served by a thread of its own. Dropping it stops it.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, watch};
use tokio::time::timeout;

use super::kept::Sandbox;
use super::link::{Dialing, Serving, SupervisorLink};
use super::output::Output;
use super::placeholders::Placeholders;
use super::runner::Runner;
use super::wire::{Ending, FREEZE, Program, RefusedChange, THAW};
use crate::base::{Code, Refusal};
use crate::shell::host::checkpoints::Recording;
use crate::shell::host::tracks::Tracks;

/// The silence that ends a burst of output, and how long one is listened to.
const PAUSE: Duration = Duration::from_millis(300);
const LONGEST_SPEECH: Duration = Duration::from_secs(1);
/// The commands that a whole agent runs are not seen one by one, so its checkpoints go by the clock.
const RENEW_EVERY: Duration = Duration::from_secs(10);

/// How a command ended.
#[derive(Clone, Copy, Debug)]
pub struct CommandExit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub timed_out: bool,
}

pub struct Running {
    link: Arc<SupervisorLink>,
    sandbox: Weak<Sandbox>,
    /// The report, and whether the time ran out.
    ended: watch::Receiver<Option<(Ending, bool)>>,
    dialings: Mutex<mpsc::UnboundedReceiver<Dialing>>,
    frozen: AtomicBool,
    /// Absent for Full access.
    pub runner: Option<Runner>,
}

impl Running {
    /// `placeholders`, `recording` and `tracks` are kept until the command has ended.
    pub(super) fn start(
        sandbox: Arc<Sandbox>,
        program: &Program,
        time_limit: Option<Duration>,
        placeholders: Placeholders,
        (recording, mut tracks): (Option<Recording>, Option<Tracks>),
        talk: Option<[OwnedFd; 2]>,
    ) -> io::Result<Self> {
        let (runner, weak, mut serving) =
            (sandbox.runner, Arc::downgrade(&sandbox), Serving::start(sandbox, program, talk)?);
        let ((end, ended), (dial, dialings)) = (watch::channel(None), mpsc::unbounded_channel());
        let running = Self {
            link: Arc::clone(&serving.link),
            sandbox: weak,
            ended,
            dialings: Mutex::new(dialings),
            frozen: AtomicBool::new(false),
            runner,
        };
        let is_whole_agent = program.on_terminal;
        let serve = move || {
            let (mut recording, (running, stopped)) = (recording, std::sync::mpsc::channel::<()>());
            let touched = recording.as_ref().map(Recording::touched);
            let ending = std::thread::scope(|scope| {
                if let Some(recording) = recording.as_mut().filter(|_| is_whole_agent) {
                    let renew = move || {
                        while stopped.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                            recording.renew();
                        }
                    };
                    std::thread::Builder::new().spawn_scoped(scope, renew).ok();
                }
                let _running = running;
                serving.serve(time_limit, &dial, touched.as_deref(), tracks.as_mut())
            });
            drop(placeholders);
            drop((recording, touched, tracks));
            end.send_replace(Some(ending))
        };
        std::thread::Builder::new().name("command".to_owned()).spawn(serve)?;
        Ok(running)
    }

    /// The hidden paths that its sandbox no longer covers.
    pub fn uncovered(&self) -> Vec<PathBuf> {
        self.sandbox.upgrade().map(|sandbox| sandbox.uncovered()).unwrap_or_default()
    }

    /// Asks for the end of the command and of all that it started.
    pub fn stop(&self) {
        self.frozen.store(false, SeqCst);
        self.link.stop();
    }

    /// Has the command, and all that it started, stand still until [`Self::thaw`].
    pub fn freeze(&self) {
        self.frozen.store(true, SeqCst);
        self.link.order(FREEZE);
    }

    pub fn thaw(&self) {
        if self.is_frozen() && self.link.order(THAW) {
            self.frozen.store(false, SeqCst);
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen.load(SeqCst)
    }

    /// The output since the last take.
    pub fn take_output(&self) -> Output {
        let ended = self.ended.borrow().is_some();
        self.link.take_output(ended)
    }

    /// Waits until there is output to take, and then a little for the rest of what is being said.
    pub async fn spoke(&self) {
        let mut unread = self.link.unread.subscribe();
        unread.wait_for(|unread| *unread).await.map(drop).ok();
        let pause = async { while let Ok(Ok(())) = timeout(PAUSE, unread.changed()).await {} };
        timeout(LONGEST_SPEECH, pause).await.ok();
    }

    /// Those that do not count stay for a later look.
    pub fn take_refused(&self, counts: impl Fn(&RefusedChange) -> bool) -> Vec<RefusedChange> {
        self.link.refused.lock().extract_if(.., |refused| counts(refused)).collect()
    }

    /// Whether it has ended by itself, and something that it had started was killed for that.
    pub fn left_some_running(&self) -> bool {
        self.link.left_some_running.load(SeqCst)
    }

    /// The command's next connection, or `None` once it has ended.
    pub async fn dialing(&self) -> Option<Dialing> {
        self.dialings.lock().await.recv().await
    }

    /// Waits until the command runs inside its sandbox.
    pub async fn started(&self) -> Result<(), Refusal> {
        let mut started = self.link.started.subscribe();
        tokio::select! {
            _ = started.wait_for(|started| *started) => Ok(()),
            exit = self.exit() => exit.map(drop),
        }
    }

    /// Waits until the command, and all that it started, has ended.
    pub async fn exit(&self) -> Result<CommandExit, Refusal> {
        let report =
            self.ended.clone().wait_for(Option::is_some).await.ok().and_then(|report| report.clone());
        match report.ok_or_else(|| Refusal::new(Code::Internal, "The gateway lost track of the command."))? {
            (Ending::Exited { code, signal }, timed_out) => Ok(CommandExit { code, signal, timed_out }),
            (_, true) => Err(too_slow()),
            (Ending::NotStarted(why), _) => {
                Err(Refusal::invalid(format!("The command could not start: {why}.")))
            }
            (Ending::NotConfined(why), _) => Err(unavailable(why)),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

pub(super) fn too_slow() -> Refusal {
    Refusal::new(Code::TimedOut, "The time ran out before the work could be done. Try again.")
}

pub(super) fn unavailable(why: impl std::fmt::Display) -> Refusal {
    let message = format!(
        "Nothing ran, because the sandbox could not be built: {why}. An operator can look into it with \
         `cedarchest doctor`."
    );
    Refusal::new(Code::SandboxUnavailable, message)
}
