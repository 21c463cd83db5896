//! Runs a command, and keeps asking whether it may go on until it has ended.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::places;
use super::step::{Escalation, ShellCall, Step, cancelled};
use crate::domain::shell::{Exec, ShellSessionId, Streams};
use crate::domain::{Caller, Code, Preset, Refusal};
use crate::gateway::Gateway;
use crate::host::sandbox::{self, Exit, Output, Runner, Running};
use crate::policy::Verdict;

const DEFAULT_TIMEOUT_MS: u64 = 60_000;
const MAX_TIMEOUT_MS: u64 = 600_000;
/// Linux takes 128 KiB in one argument, and a card has to hold it too.
const MAX_COMMAND_BYTES: usize = 100 << 10;
const RECHECK: Duration = Duration::from_millis(250);

/// How the kernel words a refusal by one of the runners.
const DENIALS: [&str; 4] =
    ["Read-only file system", "Permission denied", "Operation not permitted", "Device or resource busy"];

#[derive(Clone, Debug, Deserialize)]
pub struct Bash {
    command: String,
    timeout_ms: Option<u64>,
    workdir: Option<String>,
    #[serde(default)]
    run_in_background: bool,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum BashResult {
    Finished(Outcome),
    Started { job_id: String },
}

/// What a command has done so far. While it runs, it has neither an exit code nor a signal.
#[derive(Debug, Serialize)]
pub struct Outcome {
    exit_code: Option<i32>,
    signal: Option<i32>,
    timed_out: bool,
    stdout: String,
    stderr: String,
    truncated: bool,
    sandbox: Sandbox,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

#[derive(Debug, Serialize)]
struct Sandbox {
    mode: Preset,
    runner: Option<Runner>,
    /// Read from the output, so it advises the model and decides nothing.
    denied: bool,
}

/// A command that was started.
pub(super) struct Command {
    pub running: Running,
    pub text: String,
    pub mode: Preset,
    max_preset: Preset,
    started_under: Preset,
    caller: Caller,
    session: ShellSessionId,
    session_ended: CancellationToken,
}

impl Command {
    pub(super) fn start(step: &Step, text: &str, exec: Exec) -> Result<Self, Refusal> {
        let (setting, mode) = (&step.setting, exec.mode);
        Ok(Self {
            running: sandbox::exec(step.authorize(exec)?)?,
            text: text.to_owned(),
            mode,
            max_preset: setting.max_preset,
            started_under: setting.preset(),
            caller: Caller::new(setting.call.employee.name.clone(), setting.call.tool),
            session: step.live.id.clone(),
            session_ended: step.live.ended.clone(),
        })
    }

    /// Takes the output since the last outcome.
    pub(super) fn outcome(&self, exit: Option<Exit>) -> Outcome {
        let Output { stdout, stderr, truncated } = self.running.take_output();
        let (exit_code, timed_out) =
            (exit.and_then(|exit| exit.code), exit.is_some_and(|exit| exit.timed_out));
        let failed = exit_code.is_some_and(|code| code != 0);
        // Words that stand in the command are its own, not the kernel's.
        let said = |words: &&str| {
            !self.text.contains(words) && (stderr.contains(words) || (failed && stdout.contains(words)))
        };
        let denied = self.running.runner.is_some() && DENIALS.iter().any(said);
        let hint = if timed_out {
            Some(
                "It ran out of time and was killed. Raise `timeout_ms`, or use `run_in_background`."
                    .to_owned(),
            )
        } else {
            denied.then(|| self.how_to_ask())
        };
        let sandbox = Sandbox { mode: self.mode, runner: self.running.runner, denied };
        let signal = exit.and_then(|exit| exit.signal);
        Outcome { exit_code, signal, timed_out, stdout, stderr, truncated, sandbox, hint }
    }

    fn how_to_ask(&self) -> String {
        let advice = match (self.mode, self.max_preset) {
            (mode, most) if mode >= most => {
                "Your `max_preset` allows no more, so do without it or tell the user."
            }
            (Preset::ReadOnly, _) => {
                "To ask a person, repeat the call with a `justification` and `sandbox_permissions`: \
                 \"workspace-write\" if that is enough, else \"danger-full-access\"."
            }
            _ => {
                "If it is needed, ask a person by repeating the call with a `justification` and \
                 `sandbox_permissions`: \"danger-full-access\"."
            }
        };
        format!("The {} sandbox seems to have refused something. {advice}", self.mode)
    }
}

impl Gateway {
    pub async fn bash(self: &Arc<Self>, call: &ShellCall, bash: Bash) -> Result<BashResult, Refusal> {
        enum Started {
            Foreground(Command),
            Job(Arc<super::jobs::Job>),
        }
        check(&bash)?;
        let started = self.step(call, move |step| {
            let (setting, background) = (step.setting.clone(), bash.run_in_background);
            let mode = bash.escalation.mode(setting.preset())?;
            let workdir = bash.workdir.as_deref().filter(|dir| !dir.is_empty()).unwrap_or(".");
            // Held until the job is added, so that two cannot both be the tenth.
            let jobs = background.then(|| step.live.jobs.lock());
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
            let command = Command::start(&step, &bash.command, exec)?;
            Ok(match jobs {
                Some(mut jobs) => Started::Job(jobs.add(step.gateway, command)),
                None => Started::Foreground(command),
            })
        });
        match started.await? {
            Started::Foreground(command) => {
                let exit = self.see_through(&command, &call.cancelled).await?;
                Ok(BashResult::Finished(command.outcome(Some(exit))))
            }
            Started::Job(job) => {
                job.command.running.started().await?;
                Ok(BashResult::Started { job_id: job.id.clone() })
            }
        }
    }

    /// Waits for the command's end. If it is stopped before that, the refusal says why.
    pub(super) async fn see_through(
        self: &Arc<Self>,
        command: &Command,
        cancel: &CancellationToken,
    ) -> Result<Exit, Refusal> {
        let _counted = self.shells.commands.token();
        let why = loop {
            let session_ended = tokio::select! {
                exit = command.running.exit() => return exit,
                () = cancel.cancelled() => break cancelled(),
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

    /// Only a refusal is logged: a yes changes nothing, and there are four a second.
    fn may_go_on(&self, command: &Command) -> Result<(), Refusal> {
        let setting = self.shell_setting(&command.caller, self.shell_session(&command.session)?)?;
        let keep = setting.keep(command.mode, command.started_under);
        if self.engine().decide(std::slice::from_ref(&keep)).verdict == Verdict::Allow {
            return Ok(());
        }
        self.authorize(keep).map(drop)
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
