//! A command that was started, and what is reported of it.

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::actions::Exec;
use super::host::sandbox::{self, CommandExit, Output, Runner, Running};
use crate::base::{Refusal, ShellSessionId};
use crate::guard::{Caller, Permit};
use crate::home::Preset;

/// How the kernel words a refusal by one of the runners.
const DENIALS: [&str; 4] =
    ["Read-only file system", "Permission denied", "Operation not permitted", "Device or resource busy"];

/// What a command has done so far. While it runs, it has neither an exit code nor a signal.
#[derive(Debug, Serialize)]
pub struct CommandReport {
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
pub(super) struct StartedCommand {
    pub running: Running,
    pub text: String,
    pub mode: Preset,
    max_preset: Preset,
    pub started_under: Preset,
    pub caller: Caller,
    pub session: ShellSessionId,
    pub session_ended: CancellationToken,
}

impl StartedCommand {
    pub(super) fn start(
        permit: Permit<Exec>,
        text: &str,
        session_ended: CancellationToken,
    ) -> Result<Self, Refusal> {
        let Exec { setting, mode, .. } = permit.action();
        Ok(Self {
            text: text.to_owned(),
            mode: *mode,
            max_preset: setting.max_preset,
            started_under: setting.preset(),
            caller: Caller::new(setting.call.employee.name.clone(), setting.call.tool),
            session: setting.session.id.clone(),
            session_ended,
            running: sandbox::exec(permit)?,
        })
    }

    /// Takes the output since the last report.
    pub(super) fn report(&self, exit: Option<CommandExit>) -> CommandReport {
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
        CommandReport { exit_code, signal, timed_out, stdout, stderr, truncated, sandbox, hint }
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
