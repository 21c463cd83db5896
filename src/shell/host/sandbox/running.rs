//! A command or file operation in progress, served by a thread of its own. Dropping it stops it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::files::FileState;
use super::output::Output;
use super::probe::chosen;
use super::process::{Process, SupervisorLink};
use super::runner::Runner;
use super::wire::{Assignment, Ending, Task};
use crate::base::{Code, Refusal};
use crate::shell::confinement::Confinement;

/// How a command ended.
#[derive(Clone, Copy, Debug)]
pub struct CommandExit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
    pub timed_out: bool,
}

pub struct Running {
    link: Arc<SupervisorLink>,
    /// The report, and whether the time ran out.
    ended: watch::Receiver<Option<(Ending, bool)>>,
    /// Absent for Full access.
    pub runner: Option<Runner>,
}

impl Running {
    pub(super) fn start(
        confinement: Option<Confinement>,
        task: Task,
        time_limit: Option<Duration>,
    ) -> Result<Self, Refusal> {
        let runner = confinement.as_ref().map(|_| chosen()).transpose().map_err(unavailable)?;
        let order = Assignment { sandbox: runner.zip(confinement), task };
        Self::spawn(order, time_limit).map_err(unavailable)
    }

    fn spawn(order: Assignment, time_limit: Option<Duration>) -> io::Result<Self> {
        let (link, far_end) = SupervisorLink::new()?;
        let (end, ended) = watch::channel(None);
        let running =
            Self { link: Arc::new(link), ended, runner: order.sandbox.as_ref().map(|sandbox| sandbox.0) };
        let link = Arc::clone(&running.link);
        std::thread::Builder::new().name("command".to_owned()).spawn(move || {
            // The answer goes out before the process is waited for: namespaces are slow to go.
            let mut process = Process::start(&order, far_end);
            end.send_replace(Some(match &mut process {
                Ok(process) => process.serve(&order, &link, time_limit),
                Err(error) => (Ending::NotConfined(error.to_string()), false),
            }));
        })?;
        Ok(running)
    }

    /// Asks for the end of the command and of all that it started.
    pub fn stop(&self) {
        self.link.stop();
    }

    /// The output since the last take.
    pub fn take_output(&self) -> Output {
        let ended = self.ended.borrow().is_some();
        self.link.take_output(ended)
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
        match self.report().await? {
            (Ending::Exited { code, signal }, timed_out) => Ok(CommandExit { code, signal, timed_out }),
            (report, timed_out) => Err(failure(report, timed_out)),
        }
    }

    /// Waits for a file operation.
    pub async fn file(&self) -> Result<FileState, Refusal> {
        match self.report().await? {
            (Ending::File(state), _) => state,
            (report, timed_out) => Err(failure(report, timed_out)),
        }
    }

    async fn report(&self) -> Result<(Ending, bool), Refusal> {
        let report =
            self.ended.clone().wait_for(Option::is_some).await.ok().and_then(|report| report.clone());
        report.ok_or_else(|| Refusal::new(Code::Internal, "The gateway lost track of the command."))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

fn failure(report: Ending, timed_out: bool) -> Refusal {
    match report {
        _ if timed_out => {
            Refusal::new(Code::TimedOut, "The time ran out before the work could be done. Try again.")
        }
        Ending::NotStarted(why) => Refusal::invalid(format!("The command could not start: {why}.")),
        Ending::NotConfined(why) => unavailable(why),
        Ending::Exited { .. } | Ending::File(_) => unavailable("its supervisor answered another question"),
    }
}

pub(super) fn unavailable(why: impl std::fmt::Display) -> Refusal {
    let message = format!(
        "Nothing ran, because the sandbox could not be built: {why}. An operator can look into it with \
         `cedarchest doctor`."
    );
    Refusal::new(Code::SandboxUnavailable, message)
}
