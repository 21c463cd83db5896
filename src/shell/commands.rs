//! Runs a command, and keeps asking whether it may go on until it has ended.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::actions::{Exec, ExecAgain, InheritedFacts, KeepCommand, Streams};
use super::command::{CommandReport, StartedCommand};
use super::connections::Connections;
use super::escalation::{Asked, Escalation};
use super::host::lookout::Purpose;
use super::host::sandbox::CommandExit;
use super::job::Job;
use super::live::Live;
use super::seat::{Seat, stopped_by_cancellation};
use super::{Shells, places};
use crate::base::{Code, Refusal};
use crate::guard::{Caller, HeldLabels, Permit, TokenFacts};
use crate::network::Traffic;
use crate::sessions::no_such_session;
use crate::tool::ToolCall;

/// Clients give up on a call after 60 s, and the answer has to come first.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(55);
/// What a command keeps of that, however long its call has waited for a yes. An Admin's takes no more than the rest.
const LEAST_DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT_MS: u64 = 600_000;
/// Linux takes 128 KiB in one argument, and a card has to hold it too.
const MAX_COMMAND_BYTES: usize = 100 << 10;
const RECHECK: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Bash {
    /// The command line.
    command: String,
    /// What it does, in a few words.
    #[expect(dead_code, reason = "it is for the card, which shows the arguments as they were given")]
    description: Option<String>,
    /// 55000 unless given, at most 600000. A job has no limit unless given.
    timeout_ms: Option<u64>,
    /// Default: the root.
    workdir: Option<String>,
    /// Return a job_id at once.
    #[serde(default)]
    run_in_background: bool,
    /// Ask a person for these: host or host:port.
    #[serde(default)]
    hosts: Vec<String>,
    /// Ask a person for these, once refused.
    #[serde(default)]
    read_paths: Vec<String>,
    #[serde(flatten)]
    escalation: Escalation,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum BashResult {
    Finished(CommandReport),
    Started {
        job_id: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        checkpoint_warning: Option<String>,
    },
}

impl Seat {
    pub async fn bash(self: Arc<Self>, call: ToolCall, bash: Bash) -> Result<BashResult, Refusal> {
        enum Started {
            Foreground(Box<StartedCommand>),
            Job(Arc<Job>),
        }
        check(&bash)?;
        let by_default =
            DEFAULT_TIMEOUT.saturating_sub(call.caller.began.elapsed()).max(LEAST_DEFAULT_TIMEOUT);
        let started = self.attempt(&call, move |shells, live, setting| {
            let background = bash.run_in_background;
            let asked = Asked { hosts: bash.hosts, read_paths: bash.read_paths, ..bash.escalation.into() };
            let mode = asked.mode(setting.preset())?;
            let view = live.viewer.view(&setting, mode, &asked, &[], Purpose::Changing)?;
            let workdir = bash.workdir.as_deref().filter(|dir| !dir.is_empty()).unwrap_or(".");
            let jobs = background.then(|| live.sandboxes.quota.jobs.lock());
            let exec = Exec {
                mode,
                arguments: ["bash", "--norc", "-c", "--", &bash.command].map(String::from).into(),
                workdir: places::argument(&setting, mode, view.as_ref(), workdir)?,
                time_limit: bash
                    .timeout_ms
                    .map(Duration::from_millis)
                    .or((!background).then_some(by_default)),
                streams: jobs.as_ref().map_or(Streams::Captured, |jobs| Streams::Background {
                    jobs: Arc::strong_count(jobs) - 1,
                }),
                readable: shells.readable(&setting, view.as_ref())?,
                setting,
                view,
            };
            let command = shells.start(live, shells.guard.authorize(exec)?)?;
            Ok(match jobs {
                Some(jobs) => Started::Job(shells.watch(live.jobs.lock().add(command), Arc::clone(&jobs))),
                None => Started::Foreground(Box::new(command)),
            })
        });
        match started.await? {
            Started::Foreground(command) => {
                let exit = self.shells.see_through(&command, &call.cancelled).await?;
                Ok(BashResult::Finished(command.report(Some(exit))))
            }
            Started::Job(job) => {
                job.command.running.started().await?;
                Ok(BashResult::Started {
                    job_id: job.id.clone(),
                    checkpoint_warning: job.command.checkpoint_warning.clone(),
                })
            }
        }
    }
}

impl Shells {
    pub(super) fn start(
        self: &Arc<Self>,
        live: &Live,
        permit: Permit<Exec>,
    ) -> Result<StartedCommand, Refusal> {
        let Exec { setting, view, streams, .. } = permit.action();
        let (listed, gateway, hook) = match streams {
            Streams::Terminal { hosts, gateway, hook, .. } => (hosts.clone(), *gateway, Some(hook.clone())),
            _ => Default::default(),
        };
        let given = view.as_ref().map(|view| setting.given_hosts(view)).unwrap_or_default();
        let (this, id) = (Arc::downgrade(self), live.id.clone());
        let read_egress = move |caller: &Caller| -> Result<_, Refusal> {
            let this = this.upgrade().ok_or_else(no_such_session)?;
            let mut egress = this.setting(caller, this.stored_session(&id)?)?.egress(given.clone());
            egress.allowed_domains.extend_from_slice(&listed);
            Ok(egress)
        };
        let caller = Caller::new(setting.call.employee.name.clone(), setting.call.tool);
        let traffic = Traffic::new(Arc::clone(&self.network), &caller, Box::new(read_egress));
        let connections = Connections::new(
            traffic,
            Arc::clone(&live.sandboxes.names),
            Arc::clone(&live.connections),
            gateway,
            hook,
        );
        let is_the_client = matches!(streams, Streams::Terminal { .. });
        let exposure = self.guard.expose(&setting.call, setting.outlook(view.as_ref()), is_the_client)?;
        let recorded = self.record(live, &permit)?;
        StartedCommand::start(permit, &live.sandboxes, connections, live.ended.clone(), recorded, exposure)
    }

    /// Sees a job through in the background. It is `counted` among its employee's until it has ended.
    fn watch(self: &Arc<Self>, job: Arc<Job>, counted: Arc<()>) -> Arc<Job> {
        let (shells, watched) = (Arc::clone(self), Arc::clone(&job));
        tokio::spawn(async move {
            let end = shells.see_through(&watched.command, watched.killed()).await;
            drop(counted);
            watched.finish(end);
        });
        job
    }

    /// Waits for the command's end. If it is stopped before that, the refusal says why.
    pub(super) async fn see_through(
        &self,
        command: &StartedCommand,
        cancel: &CancellationToken,
    ) -> Result<CommandExit, Refusal> {
        let (_counted, entry) = (self.commands.token(), self.journal.enter(&self.guard, command));
        let end = self.await_end(command, cancel).await;
        entry.ended(&end);
        end
    }

    async fn await_end(
        &self,
        command: &StartedCommand,
        cancel: &CancellationToken,
    ) -> Result<CommandExit, Refusal> {
        let mut connections = std::pin::pin!(command.connections.serve(&command.running));
        let why = loop {
            let session_ended = tokio::select! {
                exit = command.running.exit() => {
                    command.connections.drain(RECHECK);
                    return exit;
                }
                () = cancel.cancelled() => break stopped_by_cancellation(),
                () = command.session_ended.cancelled() => true,
                () = tokio::time::sleep(RECHECK) => false,
                () = &mut connections => false,
            };
            let is_worth_waiting =
                || self.guard.home().fleet().is_some_and(|it| !it.has_been_silent_too_long());
            match self.may_go_on(command) {
                // Nobody can say whether it may run, so it does not; but a restart of the database need not cost its work.
                Err(away)
                    if away.code == Code::DatabaseUnavailable && !session_ended && is_worth_waiting() =>
                {
                    command.running.freeze();
                }
                Err(mut refusal) => {
                    refusal.message.push_str(" The command was stopped.");
                    break refusal;
                }
                Ok(()) if session_ended => {
                    break Refusal::new(Code::NoSession, "The session ended, so the command was stopped.");
                }
                Ok(()) => command.connections.traffic.review(),
            }
        };
        command.connections.cut();
        command.running.stop();
        command.running.exit().await.ok();
        Err(why)
    }

    /// Full access, or a folder that others read, may have been allowed only because it had no label.
    fn may_go_on_with(&self, command: &StartedCommand, labels: &Arc<HeldLabels>) -> Result<(), Refusal> {
        let mut decided_with = command.decided_with.lock();
        if labels.labels.keys().all(|label| decided_with.contains(label)) {
            return Ok(());
        }
        let mut exec = command.exec.clone();
        (*decided_with, exec.setting.call.employee.labels) = (labels.names(), Arc::clone(labels));
        // It has acted already, so no yes may run it again.
        self.guard.recheck_labels(ExecAgain(exec)).map_err(|refusal| Refusal {
            ask: false,
            asking: None,
            ..refusal
        })
    }

    /// A command that may stay only if it is frozen is frozen, until it may run again.
    fn may_go_on(&self, command: &StartedCommand) -> Result<(), Refusal> {
        let setting = self.setting(&command.caller, self.stored_session(&command.session)?)?;
        self.guard.recheck_policies(&command.warrant)?;
        self.may_go_on_with(command, &setting.call.employee.labels)?;
        let usage = command.quota.usage(&setting.limits, command.scratch_bytes_at_start);
        let mut uncovered = command.running.uncovered();
        if let Some((live, confinement)) = self.open(&command.session).zip(command.confinement.as_ref()) {
            uncovered.extend(live.viewer.uncovered(&setting, confinement, Purpose::Watching)?);
        }
        let StartedCommand { mode, started_under, whole_agent, asked_once, .. } = *command;
        let Caller { employee, token_id, .. } = &command.caller;
        let mut keep = KeepCommand {
            inherited: (setting.session.taken_up != command.taken_up)
                .then_some(InheritedFacts { asked_once }),
            left: self.left(&setting.session),
            labels_cleared: command.is_from_before(&setting.call.employee.labels),
            setting,
            mode,
            started_under,
            whole_agent,
            held: command.held.clone(),
            uncovered,
            usage: Some(usage),
            token: TokenFacts::read(&self.guard.settings, employee, token_id.as_deref()),
            frozen: false,
        };
        if self.guard.would_allow(&keep) {
            command.running.thaw();
            return Ok(());
        }
        keep.frozen = true;
        if !self.guard.would_allow(&keep) {
            return self.guard.recheck(keep);
        }
        let was_frozen = command.running.is_frozen();
        // Again at each turn, in case something outside has woken one of its processes.
        command.running.freeze();
        if !was_frozen {
            // The refusal that led to this is logged once.
            self.guard.recheck(KeepCommand { frozen: false, ..keep }).ok();
        }
        Ok(())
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
