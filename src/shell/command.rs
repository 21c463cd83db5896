//! A command that was started, and what is reported of it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::actions::{Exec, Streams};
use super::confinement::Confinement;
use super::connections::Connections;
use super::hints::{self, BlockedHost};
use super::host::checkpoints::Recording;
use super::host::quota::Allotment;
use super::host::repository;
use super::host::sandbox::{CommandExit, Output, Runner, Running, Sandboxes};
use super::outcome::Outcome;
use crate::base::{Reach, Refusal, ShellSessionId};
use crate::guard::{Caller, FileExposure, HeldLabels, Permit, Warrant};
use crate::home::Preset;
use crate::network::Blocked;
use crate::sessions::ChangedPaths;

/// What a command has done so far. While it runs, it has neither an exit code nor a signal.
#[derive(Debug, Serialize)]
pub struct CommandReport {
    exit_code: Option<i32>,
    signal: Option<i32>,
    timed_out: bool,
    stdout: String,
    stderr: String,
    truncated: bool,
    /// Earlier frames of a progress bar, for example.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines_overwritten: Option<NonZeroUsize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    background_processes_killed: bool,
    sandbox: Sandbox,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocked: Vec<BlockedHost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint_warning: Option<String>,
}

#[derive(Debug, Serialize)]
struct Sandbox {
    mode: Preset,
    runner: Option<Runner>,
    /// It advises the model and decides nothing.
    denied: bool,
}

/// A command that was started.
pub(super) struct StartedCommand {
    pub running: Running,
    pub connections: Connections,
    pub confinement: Option<Confinement>,
    pub text: String,
    workdir: PathBuf,
    pub mode: Preset,
    max_preset: Preset,
    pub started_under: Preset,
    pub whole_agent: bool,
    /// What its sandbox has by the settings and the grants, which can be taken back.
    pub held: Reach,
    /// Whether it has more than that, by a yes for its call alone.
    pub asked_once: bool,
    /// How often its session had been taken up when it started.
    pub taken_up: u64,
    pub quota: Arc<Allotment>,
    pub scratch_bytes_at_start: u64,
    pub caller: Caller,
    pub session: ShellSessionId,
    pub session_ended: CancellationToken,
    pub checkpoint_warning: Option<String>,
    /// What its checkpoints have found it to change.
    pub changed: Arc<Mutex<ChangedPaths>>,
    /// As it was allowed, and the labels with which it was last.
    pub exec: Exec,
    pub decided_with: Mutex<Vec<String>>,
    pub warrant: Warrant,
}

impl CommandReport {
    /// Without any of the command's own words.
    pub(super) fn blanked(self) -> Self {
        let hint = Some("Its output was dropped when your labels were cleared.".to_owned());
        Self { stdout: String::new(), stderr: String::new(), blocked: Vec::new(), hint, ..self }
    }
}

impl StartedCommand {
    pub(super) fn start(
        permit: Permit<Exec>,
        sandboxes: &Sandboxes,
        connections: Connections,
        session_ended: CancellationToken,
        (recording, checkpoint_warning): (Option<Recording>, Option<String>),
        exposure: FileExposure,
    ) -> Result<Self, Refusal> {
        let Exec { setting, mode, view, streams, workdir, .. } = permit.action();
        let quota = Arc::clone(&sandboxes.quota);
        Ok(Self {
            connections,
            confinement: view.as_ref().map(|view| view.confinement.clone()),
            text: permit.action().command(),
            workdir: workdir.clone(),
            mode: *mode,
            max_preset: setting.max_preset,
            started_under: setting.preset(),
            whole_agent: matches!(streams, Streams::Terminal { .. }),
            held: view.as_ref().map(|_| setting.allowed()).unwrap_or_default(),
            asked_once: view.as_ref().is_some_and(|view| view.is_for_once),
            taken_up: setting.session.taken_up,
            caller: Caller {
                token_id: setting.token_id.clone(),
                ..Caller::new(setting.call.employee.name.clone(), setting.call.tool)
            },
            session: setting.session.id.clone(),
            session_ended,
            checkpoint_warning,
            changed: recording.as_ref().map(Recording::changed).unwrap_or_default(),
            exec: permit.action().clone(),
            decided_with: Mutex::new(permit.labels()),
            warrant: permit.warrant(&["exec"]),
            running: sandboxes.exec(permit, recording, exposure)?,
            scratch_bytes_at_start: quota.scratch_bytes_last(),
            quota,
        })
    }

    /// Whether it started before a label of its employee's was cleared.
    pub(super) fn is_from_before(&self, labels: &HeldLabels) -> bool {
        self.exec.setting.call.employee.labels.cleared_ms != labels.cleared_ms
    }

    /// Takes the output since the last report.
    pub(super) fn report(&self, exit: Option<CommandExit>) -> CommandReport {
        let Output { stdout, stderr, truncated, overwritten } = self.running.take_output();
        let (exit_code, signal) = exit.map_or((None, None), |exit| (exit.code, exit.signal));
        let (timed_out, runner) = (exit.is_some_and(|exit| exit.timed_out), self.running.runner);
        let outcome =
            Outcome { command: &self.text, workdir: &self.workdir, stdout: &stdout, stderr: &stderr, exit };
        let blocked = self.connections.traffic.take_blocked();
        let mut hints = self.refusals(&outcome, &blocked);
        let denied = !hints.is_empty();
        if exit.is_some() && !outcome.has_succeeded() {
            let [out_of_memory, no_fork] = self.quota.take_enforcement();
            // Where there is no cgroup, nothing counts the forks that were refused.
            let no_fork = no_fork || runner.is_some() && outcome.says("Resource temporarily unavailable");
            hints.extend(hints::about_limits([out_of_memory, no_fork]));
            let is_offline = runner.is_some_and(|runner| runner != Runner::Bubblewrap);
            let tried = blocked.is_empty()
                && ["resolve", "resolution", "EAI_AGAIN"].iter().any(|it| outcome.says(it));
            hints.extend((is_offline && tried).then(|| hints::NO_NETWORK.to_owned()));
        }
        hints.extend((exit.is_none() && self.running.is_frozen()).then(|| hints::FROZEN.to_owned()));
        hints.extend(truncated.then(|| hints::CUT.to_owned()));
        hints.extend(timed_out.then(|| hints::TIMED_OUT.to_owned()));
        let (sandbox, hint) =
            (Sandbox { mode: self.mode, runner, denied }, (!hints.is_empty()).then(|| hints.join(" ")));
        let blocked = blocked.iter().map(BlockedHost::from).collect();
        CommandReport {
            exit_code,
            signal,
            timed_out,
            stdout,
            stderr,
            truncated,
            lines_overwritten: NonZeroUsize::new(overwritten),
            background_processes_killed: self.running.left_some_running(),
            sandbox,
            blocked,
            hint,
            checkpoint_warning: self.checkpoint_warning.clone(),
        }
    }

    /// The hints about what the sandbox refused and the command suffered from.
    fn refusals(&self, outcome: &Outcome, blocked: &[Blocked]) -> Vec<String> {
        let Some(confinement) = &self.confinement else { return Vec::new() };
        let (runner, has_succeeded) = (self.running.runner, outcome.has_succeeded());
        let refused = self.running.take_refused(|it| outcome.suffered_from(it, confinement));
        let mut hints =
            hints::about_files(refused, confinement, has_succeeded, self.max_preset > Preset::ReadOnly);
        let is_wanted = |it: &&Blocked| {
            !has_succeeded || it.endpoint.is_loopback() || outcome.mentions(&it.endpoint.host())
        };
        hints.extend(hints::about_hosts(blocked.iter().filter(is_wanted)));
        if hints.is_empty() && outcome.has_failed() {
            let missed = match runner {
                Some(Runner::Bubblewrap) => outcome.missed(confinement),
                _ => outcome.missed(&confinement.clone().in_place()),
            };
            // Seatbelt has no broker to report what it refuses.
            let unclear =
                (runner == Some(Runner::Seatbelt) && outcome.complains()).then(|| hints::UNCLEAR.to_owned());
            let unseen = || {
                let around =
                    repository(&self.workdir, &["/".into()]).filter(|it| !confinement.shows(&it.git));
                around.map(|it| hints::about_repository(&it.work_tree))
            };
            let unseen = outcome.is_fatal_to_git().then(unseen).flatten();
            hints.extend(unseen.or(missed.map(hints::about_missed)).or(unclear));
        }
        hints
    }
}
