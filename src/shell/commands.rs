//! Runs a command, and keeps asking whether it may go on until it has ended.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::actions::{Exec, KeepCommand, Streams};
use super::command::{CommandReport, StartedCommand};
use super::escalation::Escalation;
use super::host::sandbox::CommandExit;
use super::job::Job;
use super::seat::{Seat, stopped_by_cancellation};
use super::{Shells, places};
use crate::base::{Code, Refusal};
use crate::tool::ToolCall;

const DEFAULT_TIMEOUT_MS: u64 = 60_000;
const MAX_TIMEOUT_MS: u64 = 600_000;
/// Linux takes 128 KiB in one argument, and a card has to hold it too.
const MAX_COMMAND_BYTES: usize = 100 << 10;
const RECHECK: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Bash {
    /// The command line.
    command: String,
    /// What it does, in a few words, for a person who is asked about it.
    #[expect(dead_code, reason = "it is for the card, which shows the arguments as they were given")]
    description: Option<String>,
    /// 60000 unless given, at most 600000. A job has no limit unless given.
    timeout_ms: Option<u64>,
    /// Where it starts: the root unless given. This does not change what is writable.
    workdir: Option<String>,
    /// Return a job_id at once. Up to 10 jobs run at a time.
    #[serde(default)]
    run_in_background: bool,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum BashResult {
    Finished(CommandReport),
    Started { job_id: String },
}

impl Seat {
    pub async fn bash(self: Arc<Self>, call: ToolCall, bash: Bash) -> Result<BashResult, Refusal> {
        enum Started {
            Foreground(StartedCommand),
            Job(Arc<Job>),
        }
        check(&bash)?;
        let started = self.attempt(&call, move |shells, live, setting| {
            let background = bash.run_in_background;
            let mode = bash.escalation.mode(setting.preset())?;
            let workdir = bash.workdir.as_deref().filter(|dir| !dir.is_empty()).unwrap_or(".");
            // Held until the job is added, so that two cannot both be the tenth.
            let jobs = background.then(|| live.jobs.lock());
            let exec = Exec {
                mode,
                arguments: ["bash", "--norc", "-c", "--", &bash.command].map(String::from).into(),
                workdir: places::argument(&setting, mode, workdir)?,
                time_limit: bash
                    .timeout_ms
                    .or((!background).then_some(DEFAULT_TIMEOUT_MS))
                    .map(Duration::from_millis),
                streams: jobs
                    .as_ref()
                    .map_or(Streams::Captured, |jobs| Streams::Background { jobs: jobs.running() }),
                setting,
            };
            let command =
                StartedCommand::start(shells.guard.authorize(exec)?, &bash.command, live.ended.clone())?;
            Ok(match jobs {
                Some(mut jobs) => Started::Job(shells.watch(jobs.add(command))),
                None => Started::Foreground(command),
            })
        });
        match started.await? {
            Started::Foreground(command) => {
                let exit = self.shells.see_through(&command, &call.cancelled).await?;
                Ok(BashResult::Finished(command.report(Some(exit))))
            }
            Started::Job(job) => {
                job.command.running.started().await?;
                Ok(BashResult::Started { job_id: job.id.clone() })
            }
        }
    }
}

impl Shells {
    /// Sees a job through in the background.
    fn watch(self: &Arc<Self>, job: Arc<Job>) -> Arc<Job> {
        let (shells, watched) = (Arc::clone(self), Arc::clone(&job));
        tokio::spawn(
            async move { watched.finish(shells.see_through(&watched.command, watched.killed()).await) },
        );
        job
    }

    /// Waits for the command's end. If it is stopped before that, the refusal says why.
    pub(super) async fn see_through(
        &self,
        command: &StartedCommand,
        cancel: &CancellationToken,
    ) -> Result<CommandExit, Refusal> {
        let _counted = self.commands.token();
        let why = loop {
            let session_ended = tokio::select! {
                exit = command.running.exit() => return exit,
                () = cancel.cancelled() => break stopped_by_cancellation(),
                () = command.session_ended.cancelled() => true,
                () = tokio::time::sleep(RECHECK) => false,
            };
            match self.may_go_on(command) {
                Err(mut refusal) => {
                    refusal.message.push_str(" The command was stopped.");
                    break refusal;
                }
                Ok(()) if session_ended => {
                    break Refusal::new(Code::NoSession, "The session ended, so the command was stopped.");
                }
                Ok(()) => {}
            }
        };
        command.running.stop();
        command.running.exit().await.ok();
        Err(why)
    }

    fn may_go_on(&self, command: &StartedCommand) -> Result<(), Refusal> {
        let setting = self.setting(&command.caller, self.stored_session(&command.session)?)?;
        self.guard.recheck(KeepCommand { setting, mode: command.mode, started_under: command.started_under })
    }
}

fn check(bash: &Bash) -> Result<(), Refusal> {
    if bash.command.len() > MAX_COMMAND_BYTES {
        let message = "`command` is longer than 100 KiB. Put it in a file with `write`, and run that.";
        return Err(Refusal::new(Code::TooLarge, message));
    }
    if bash.command.trim().is_empty() || bash.command.contains('\0') {
        return Err(Refusal::invalid("`command` is empty or holds U+0000. Give a line for bash to run."));
    }
    if bash.timeout_ms.is_some_and(|limit| !(1..=MAX_TIMEOUT_MS).contains(&limit)) {
        return Err(Refusal::invalid(
            "`timeout_ms` must be between 1 and 600000. For longer work, leave it out and set `run_in_background`.",
        ));
    }
    Ok(())
}
