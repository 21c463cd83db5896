//! A session's background jobs. They live in memory and end with their session.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::commands::{Command, Outcome};
use super::step::ShellCall;
use crate::domain::secret::random_hex;
use crate::domain::text::excerpt;
use crate::domain::{Code, Preset, Refusal};
use crate::gateway::Gateway;
use crate::host::sandbox::Exit;

/// Beyond this, the oldest finished job is forgotten.
const MAX_REMEMBERED: usize = 50;
/// Well under the 60 seconds after which clients give up.
const MAX_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Jobs(VecDeque<Arc<Job>>);

pub(super) struct Job {
    pub id: String,
    pub command: Command,
    kill: CancellationToken,
    end: OnceLock<Result<Exit, Refusal>>,
    ended: CancellationToken,
}

#[derive(Debug, Deserialize)]
pub struct JobArguments {
    job_id: String,
    #[serde(default)]
    wait: bool,
}

#[derive(Debug, Serialize)]
pub struct JobReport {
    job_id: String,
    status: &'static str,
    /// Why the gateway stopped it, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    outcome: Outcome,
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

    pub(super) fn add(&mut self, gateway: &Arc<Gateway>, command: Command) -> Arc<Job> {
        if self.0.len() >= MAX_REMEMBERED {
            self.0.iter().position(|job| job.end.get().is_some()).and_then(|oldest| self.0.remove(oldest));
        }
        // Random, so that an id from before a restart names no other job.
        let (id, (kill, end, ended)) = (format!("job-{}", random_hex::<4>()), Default::default());
        let job = Arc::new(Job { id, command, kill, end, ended });
        self.0.push_back(Arc::clone(&job));
        let (gateway, watched) = (Arc::clone(gateway), Arc::clone(&job));
        tokio::spawn(async move {
            watched.end.set(gateway.see_through(&watched.command, &watched.kill).await).ok();
            watched.ended.cancel();
        });
        job
    }

    fn find(&self, id: &str) -> Result<Arc<Job>, Refusal> {
        self.0.iter().find(|job| job.id == id).cloned().ok_or_else(|| {
            let message = format!("This session has no job {}. job_list shows those it has.", excerpt(id));
            Refusal::new(Code::NotFound, message)
        })
    }
}

impl Job {
    fn status(&self) -> (&'static str, Option<Exit>) {
        match self.end.get() {
            None => ("running", None),
            Some(Ok(exit)) if !exit.timed_out => ("exited", Some(*exit)),
            Some(end) => ("killed", end.as_ref().ok().copied()),
        }
    }

    fn report(&self) -> JobReport {
        let (status, exit) = self.status();
        let stopped = self.end.get().and_then(|end| end.as_ref().err());
        let reason = stopped.filter(|why| why.code != Code::Cancelled).map(|why| why.message.clone());
        JobReport { job_id: self.id.clone(), status, reason, outcome: self.command.outcome(exit) }
    }
}

impl Gateway {
    /// The job's state, and its output since the last look.
    pub async fn job_output(
        self: &Arc<Self>,
        call: &ShellCall,
        asked: JobArguments,
    ) -> Result<JobReport, Refusal> {
        let job = self.step(call, move |step| {
            step.authorize(step.setting.view()).and_then(|_allowed| step.live.jobs.lock().find(&asked.job_id))
        });
        let job = job.await?;
        if asked.wait {
            tokio::select! {
                () = job.ended.cancelled() => {}
                () = tokio::time::sleep(MAX_WAIT) => {}
                // Nobody would read the output, so it stays for the next look.
                () = call.cancelled.cancelled() => return Err(Refusal::new(Code::Cancelled, "The wait was cancelled.")),
            }
        }
        Ok(job.report())
    }

    pub async fn job_kill(
        self: &Arc<Self>,
        call: &ShellCall,
        asked: JobArguments,
    ) -> Result<JobReport, Refusal> {
        let job = self.step(call, move |step| {
            step.authorize(step.setting.kill_job())
                .and_then(|_allowed| step.live.jobs.lock().find(&asked.job_id))
        });
        let job = job.await?;
        job.kill.cancel();
        job.ended.cancelled().await;
        Ok(job.report())
    }

    pub async fn job_list(self: &Arc<Self>, call: &ShellCall) -> Result<JobList, Refusal> {
        self.step(call, |step| {
            let _allowed = step.authorize(step.setting.view())?;
            let row = |job: &Arc<Job>| {
                let ((status, exit), text) = (job.status(), &job.command.text);
                let command = text[..text.floor_char_boundary(200)].to_owned();
                let exit_code = exit.and_then(|exit| exit.code);
                JobRow { job_id: job.id.clone(), status, exit_code, mode: job.command.mode, command }
            };
            Ok(JobList { jobs: step.live.jobs.lock().0.iter().map(row).collect() })
        })
        .await
    }
}
