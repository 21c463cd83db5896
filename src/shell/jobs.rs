//! The tools that follow a background job.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::actions::{KillJob, ViewShell};
use super::job::{JobList, JobReport};
use super::seat::Seat;
use crate::base::{Code, Refusal};
use crate::tool::{NoArguments, ToolCall};

/// Well under the 60 seconds after which clients give up.
const MAX_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, Deserialize, JsonSchema)]
pub struct WhichJob {
    /// The id that bash returned.
    job_id: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct JobOutputArguments {
    /// The id that bash returned.
    job_id: String,
    /// Wait up to 30 seconds for output or the end.
    #[serde(default)]
    wait: bool,
}

impl Seat {
    /// The job's state, and its output since the last look.
    pub async fn job_output(
        self: Arc<Self>,
        call: ToolCall,
        asked: JobOutputArguments,
    ) -> Result<JobReport, Refusal> {
        let job = self.attempt(&call, move |shells, live, setting| {
            let permit = shells.guard.authorize(ViewShell(setting))?;
            live.jobs.lock().look_at(permit, &asked.job_id)
        });
        let job = job.await?;
        if asked.wait {
            tokio::select! {
                () = job.ended() => {}
                () = job.command.running.spoke() => {}
                () = tokio::time::sleep(MAX_WAIT) => {}
                // Nobody would read the output, so it stays for the next look.
                () = call.cancelled.cancelled() => return Err(Refusal::new(Code::Cancelled, "The wait was cancelled.")),
            }
        }
        Ok(job.report())
    }

    pub async fn job_kill(
        self: Arc<Self>,
        call: ToolCall,
        WhichJob { job_id }: WhichJob,
    ) -> Result<JobReport, Refusal> {
        let job = self.attempt(&call, move |shells, live, setting| {
            let permit = shells.guard.authorize(KillJob { setting, job_id })?;
            live.jobs.lock().kill(permit)
        });
        let job = job.await?;
        job.ended().await;
        Ok(job.report())
    }

    pub async fn job_list(self: Arc<Self>, call: ToolCall, _: NoArguments) -> Result<JobList, Refusal> {
        let list = self.attempt(&call, |shells, live, setting| {
            let permit = shells.guard.authorize(ViewShell(setting))?;
            Ok(live.jobs.lock().list(permit))
        });
        list.await
    }
}
