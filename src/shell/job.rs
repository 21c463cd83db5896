//! A session's background jobs. They live in memory, and outlast its last client for a while. Seeing or killing one takes a permit.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::actions::{KillJob, ViewShell};
use super::command::{CommandReport, StartedCommand};
use super::host::sandbox::CommandExit;
use super::setting::Setting;
use crate::base::secret::random_hex;
use crate::base::text::excerpt;
use crate::base::{Code, Refusal, fit};
use crate::guard::Permit;
use crate::home::Preset;

/// Beyond this, the oldest finished job is forgotten.
const MAX_REMEMBERED: usize = 50;

#[derive(Default)]
pub(super) struct Jobs(VecDeque<Arc<Job>>);

pub(super) struct Job {
    pub id: String,
    pub command: StartedCommand,
    kill: CancellationToken,
    end: OnceLock<Result<CommandExit, Refusal>>,
    ended: CancellationToken,
    /// Set once it is seen to be from before a label was cleared. Nothing that it holds is shown then.
    is_outdated: AtomicBool,
}

#[derive(Debug, Serialize)]
pub struct JobReport {
    job_id: String,
    status: &'static str,
    /// Why the gateway stopped it, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    outcome: CommandReport,
}

#[derive(Debug, Serialize)]
pub struct JobList {
    jobs: Vec<JobRow>,
}

#[derive(Debug, Serialize)]
struct JobRow {
    job_id: String,
    status: &'static str,
    exit_code: Option<i32>,
    mode: Preset,
    command: String,
}

impl Jobs {
    pub(super) fn running(&self) -> usize {
        self.0.iter().filter(|job| job.end.get().is_none()).count()
    }

    pub(super) fn add(&mut self, command: StartedCommand) -> Arc<Job> {
        if self.0.len() >= MAX_REMEMBERED {
            self.0.iter().position(|job| job.end.get().is_some()).and_then(|oldest| self.0.remove(oldest));
        }
        // Random, so that an id from before a restart names no other job.
        let (id, (kill, end, ended, is_outdated)) =
            (format!("job-{}", random_hex::<4>()), Default::default());
        let job = Arc::new(Job { id, command, kill, end, ended, is_outdated });
        self.0.push_back(Arc::clone(&job));
        job
    }

    pub(super) fn look_at(&self, permit: Permit<ViewShell>, id: &str) -> Result<Arc<Job>, Refusal> {
        self.find(id, &permit.action().0)
    }

    pub(super) fn kill(&self, permit: Permit<KillJob>) -> Result<Arc<Job>, Refusal> {
        self.find(&permit.action().job_id, &permit.action().setting).inspect(|job| job.kill.cancel())
    }

    pub(super) fn list(&self, permit: Permit<ViewShell>) -> JobList {
        let row = |job: &Arc<Job>| {
            let ((status, exit), text) = (job.status(), &job.command.text);
            let is_outdated = job.command.is_from_before(&permit.action().0.call.employee.labels);
            let command = fit::start(text, if is_outdated { 0 } else { 200 }).to_owned();
            let exit_code = exit.and_then(|exit| exit.code);
            JobRow { job_id: job.id.clone(), status, exit_code, mode: job.command.mode, command }
        };
        JobList { jobs: self.0.iter().map(row).collect() }
    }

    fn find(&self, id: &str, setting: &Setting) -> Result<Arc<Job>, Refusal> {
        let note = |job: &&Arc<Job>| {
            job.is_outdated.store(job.command.is_from_before(&setting.call.employee.labels), SeqCst)
        };
        self.0.iter().find(|job| job.id == id).inspect(note).cloned().ok_or_else(|| {
            let message = format!("This session has no job {}. job_list shows those it has.", excerpt(id));
            Refusal::new(Code::NotFound, message)
        })
    }
}

impl Job {
    /// Fires when its employee kills it.
    pub(super) fn killed(&self) -> &CancellationToken {
        &self.kill
    }

    pub(super) fn finish(&self, end: Result<CommandExit, Refusal>) {
        self.end.set(end).ok();
        self.ended.cancel();
    }

    pub(super) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    fn status(&self) -> (&'static str, Option<CommandExit>) {
        match self.end.get() {
            None => ("running", None),
            Some(Ok(exit)) if !exit.timed_out => ("exited", Some(*exit)),
            Some(end) => ("killed", end.as_ref().ok().copied()),
        }
    }

    pub(super) fn report(&self) -> JobReport {
        let (status, exit) = self.status();
        let stopped = self.end.get().and_then(|end| end.as_ref().err());
        let reason = stopped.filter(|why| why.code != Code::Cancelled).map(|why| why.message.clone());
        let outcome = self.command.report(exit);
        let outcome = if self.is_outdated.load(SeqCst) { outcome.blanked() } else { outcome };
        JobReport { job_id: self.id.clone(), status, reason, outcome }
    }
}
