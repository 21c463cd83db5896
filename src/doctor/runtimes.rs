//! The rows about what sessions run in: Docker for the browser, and a sandbox for the shell.

use super::exam::{Exam, cause, found};
use super::report::{Finding, Status};
use crate::base::Refusal;
use crate::computer::{DockerStatus, probe_docker, try_container};
use crate::home::Runtime;
use crate::shell::{Runner, apparmor_remedy, limits_enforced, probe_sandbox};

pub(super) type DockerProbe = Result<DockerStatus, Refusal>;

/// `None` if no session on this home would use Docker.
pub(super) async fn docker_if_used(exam: &Exam) -> Option<DockerProbe> {
    let config = exam.settings.config();
    let computer_use = config.computer_use.as_ref().ok().filter(|it| it.runtime == Runtime::Docker)?;
    if !config.limits().enabled && !exam.any_employee(|agent| agent.computer_use) {
        return None;
    }
    Some(probe_docker(&computer_use.image).await)
}

pub(super) async fn docker(exam: &Exam, probe: Option<&DockerProbe>) -> Vec<Finding> {
    let image = exam.settings.config().computer_use.as_ref().map(|it| it.image.clone()).unwrap_or_default();
    vec![match probe {
        None => found!(exam, Pass, "docker-unused"),
        Some(Err(refusal)) => found!(exam, Warn, "docker-down", cause = cause(refusal)),
        Some(Ok(engine)) if !engine.has_image => found!(exam, Warn, "no-image", image = image),
        Some(Ok(engine)) => match try_container(exam.settings.home(), &image).await {
            Ok(()) => found!(exam, Pass, "docker-ready", version = &engine.version, image = image),
            Err(refusal) if engine.is_snap => found!(exam, Fail, "docker-snap", cause = cause(&refusal)),
            Err(refusal) => found!(exam, Fail, "no-container", cause = cause(&refusal)),
        },
    }]
}

pub(super) fn sandbox(exam: &Exam) -> Vec<Finding> {
    let runs_a_server = exam.settings.servers().all().any(|server| server.record.launch.url.is_none());
    let mut findings = runner(exam, runs_a_server || exam.any_employee(|agent| agent.shell));
    if findings.iter().all(|finding| finding.status != Status::Fail && finding.code != "sandbox-unused") {
        findings.extend(limits(exam));
    }
    findings
}

/// A runner that is missing or weak is a fault only if `is_needed`.
pub(super) fn runner(exam: &Exam, is_needed: bool) -> Vec<Finding> {
    let probe = probe_sandbox();
    let failures: Vec<String> =
        probe.failures.iter().map(|(runner, why)| format!("{runner}: {why}")).collect();
    let cause = failures.join("; ");
    let mut findings = vec![match (probe.runner, is_needed) {
        (Some(Runner::Landlock), true) => found!(exam, Warn, "sandbox-landlock", cause = cause),
        (Some(runner), _) => found!(exam, Pass, "sandbox-ready", runner = runner.to_string()),
        (None, true) => found!(exam, Fail, "no-sandbox", cause = cause),
        (None, false) => found!(exam, Pass, "sandbox-unused"),
    }];
    let refused = probe.failures.iter().filter(|(runner, _)| is_needed && *runner == Runner::Bubblewrap);
    let remedies = refused.filter_map(|(_, why)| apparmor_remedy(why));
    findings.extend(remedies.map(|command| found!(exam, Warn, "apparmor", command = command)));
    findings
}

fn limits(exam: &Exam) -> Vec<Finding> {
    if !cfg!(target_os = "linux") {
        return vec![found!(exam, Pass, "limits-none")];
    }
    let (memory, processes) = limits_enforced();
    vec![
        found!(exam, Pass, if memory { "memory-by-kernel" } else { "memory-measured" }),
        found!(exam, Pass, if processes { "processes-by-kernel" } else { "processes-measured" }),
    ]
}
