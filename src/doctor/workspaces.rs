//! The row about workspaces: the switch, the folder, the registry and each workspace in it.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use indicatif::HumanBytes;

use super::exam::{Exam, cause, found, quoted};
use super::host::{is_there, own_metadata};
use super::report::Finding;
use super::runtimes::DockerProbe;
use crate::workspaces::{Lost, Probed, ProbedHome, State, Workspace, probe_workspaces};

type Applies<'a> = &'a dyn Fn(&Workspace) -> bool;

pub(super) fn feature(exam: &Exam, docker: Option<&DockerProbe>) -> Vec<Finding> {
    let limits = match &exam.settings.config().workspaces {
        Err(invalid) => return vec![found!(exam, Fail, "section-invalid", cause = invalid.to_string())],
        Ok(limits) if !limits.enabled => return vec![found!(exam, Pass, "off")],
        Ok(limits) => *limits,
    };
    if !cfg!(any(target_os = "linux", target_os = "macos")) {
        return vec![found!(exam, Fail, "platform", os = std::env::consts::OS)];
    }
    let mut findings = stored(exam);
    if docker.is_some_and(|probe| !probe.as_ref().is_ok_and(|engine| engine.daemon_id.is_some())) {
        findings.push(found!(exam, Warn, "no-daemon-id"));
    }
    let least = limits.min_free_bytes.unsigned_abs();
    if let Some(free) = exam.home().free_bytes().ok().filter(|&free| free < least) {
        let size = |bytes| HumanBytes(bytes).to_string();
        findings.push(found!(exam, Warn, "disk-low", free = size(free), least = size(least)));
    }
    findings
}

/// Owners can still list and read while the feature is off, so what is stored still gets a row.
pub(super) fn while_off(exam: &Exam) -> Vec<Finding> {
    let was_used = is_there(&exam.home().registry_file()) || is_there(&exam.home().workspaces_dir());
    if was_used && !exam.settings.config().limits().enabled { stored(exam) } else { Vec::new() }
}

fn stored(exam: &Exam) -> Vec<Finding> {
    let mut findings = Vec::from_iter(unsafe_root(exam));

    let ProbedHome { workspaces, registry_lost } = match probe_workspaces(exam.settings.clone()) {
        Ok(probe) => probe,
        Err(refusal) => {
            findings.push(found!(exam, Fail, "registry", cause = cause(&refusal)));
            return findings;
        }
    };
    findings.extend(registry_lost.map(|refusal| found!(exam, Fail, "registry", cause = cause(&refusal))));
    let bytes: i64 = workspaces.iter().map(|one| one.workspace.usage.bytes_used).sum();
    let size = HumanBytes(bytes.unsigned_abs()).to_string();
    findings.insert(0, found!(exam, Pass, "usage", count = workspaces.len(), size = size));

    // Under a live lease, a create or a write that is not finished is simply under way.

    let warnings: [(_, Applies); 6] = [
        ("deleting", &|one| one.state == State::Deleting),
        ("failed-create", &|one| {
            one.state == State::FailedCreate || (one.state == State::Creating && !one.leased)
        }),
        ("ownerless", &|one| one.state == State::Ownerless && one.lost.is_none()),
        ("unsettled-write", &|one| one.unsettled && !one.leased),
        ("unknown-write", &|one| one.unknown_writes > 0),
        ("late-write", &|one| one.late_writes > 0),
    ];
    let whose = |applies: &dyn Fn(&Probed) -> bool| -> Vec<_> {
        workspaces.iter().filter(|one| applies(one)).map(|one| one.workspace.id.clone()).collect()
    };
    for lost in [Lost::Unregistered, Lost::Ahead] {
        let workspace_ids = whose(&|one| one.workspace.lost == Some(lost));
        if !workspace_ids.is_empty() {
            findings.push(Finding { workspace_ids, ..found!(exam, Fail, lost.into()) });
        }
    }
    let warnings = warnings.map(|(code, applies)| (code, whose(&|one| applies(&one.workspace))));
    for (code, workspace_ids) in
        warnings.into_iter().chain([("data-unreadable", whose(&|one| one.data_unreadable))])
    {
        if !workspace_ids.is_empty() {
            findings.push(Finding { workspace_ids, ..found!(exam, Warn, code) });
        }
    }
    findings
}

fn unsafe_root(exam: &Exam) -> Option<Finding> {
    let root = exam.home().workspaces_dir();
    let path = quoted(&root);
    match own_metadata(&root) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => Some(found!(exam, Fail, "unreadable", path = path, cause = error.to_string())),
        Ok(root) if !root.file_type().is_dir() => Some(found!(exam, Fail, "root-not-a-folder", path = path)),
        Ok(root) if root.uid() != nix::unistd::geteuid().as_raw() || root.mode() & 0o022 != 0 => {
            Some(found!(exam, Fail, "root-open", path = path))
        }
        Ok(_) => None,
    }
}
