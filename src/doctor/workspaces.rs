//! The row about workspaces: the switch, the folder, the registry and each workspace in it.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use indicatif::HumanBytes;

use super::runtimes::DockerProbe;
use super::{Exam, Finding, found, quoted};
use crate::domain::{State, SystemClock, Workspace};
use crate::host::{Store, backup};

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
    if let Some(free) = backup::free_bytes(exam.home()).ok().filter(|&free| free < least) {
        let size = |bytes| HumanBytes(bytes).to_string();
        findings.push(found!(exam, Warn, "disk-low", free = size(free), least = size(least)));
    }
    findings
}

/// Owners can still list and read while the feature is off, so what is stored still gets a row.
pub(super) fn while_off(exam: &Exam) -> Vec<Finding> {
    let was_used = exam.home().registry_file().exists();
    if was_used && !exam.settings.config().limits().enabled { stored(exam) } else { Vec::new() }
}

fn stored(exam: &Exam) -> Vec<Finding> {
    let mut findings = Vec::from_iter(unsafe_root(exam));
    let store = Store::read_only(exam.settings.clone(), Arc::new(SystemClock));
    let workspaces = match store.check_registry().and_then(|()| store.workspaces(None)) {
        Ok(workspaces) => workspaces,
        Err(refusal) => {
            findings.push(found!(exam, Fail, "registry", cause = super::stores::cause(&refusal)));
            return findings;
        }
    };
    let bytes: i64 = workspaces.iter().map(|one| one.usage.bytes_used).sum();
    let size = HumanBytes(bytes.unsigned_abs()).to_string();
    findings.insert(0, found!(exam, Pass, "usage", count = workspaces.len(), size = size));

    // Under a live lease, a create or a write that is not finished is simply under way.
    let has_data =
        |one: &Workspace| !matches!(one.state, State::Creating | State::FailedCreate | State::Deleting);
    let warnings: [(_, Applies); 7] = [
        ("deleting", &|one| one.state == State::Deleting),
        ("failed-create", &|one| {
            one.state == State::FailedCreate || (one.state == State::Creating && !one.leased)
        }),
        ("ownerless", &|one| one.state == State::Ownerless),
        ("unsettled-write", &|one| one.unsettled && !one.leased),
        ("unknown-write", &|one| one.unknown_writes > 0),
        ("late-write", &|one| one.late_writes > 0),
        ("data-unreadable", &|one| has_data(one) && store.data_problem(&one.id).is_some()),
    ];
    for (code, applies) in warnings {
        let workspace_ids: Vec<_> =
            workspaces.iter().filter(|one| applies(one)).map(|one| one.id.clone()).collect();
        if !workspace_ids.is_empty() {
            findings.push(Finding { workspace_ids, ..found!(exam, Warn, code) });
        }
    }
    findings
}

fn unsafe_root(exam: &Exam) -> Option<Finding> {
    let root = exam.home().workspaces_dir();
    let path = quoted(&root);
    match fs::symlink_metadata(&root) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => Some(found!(exam, Fail, "unreadable", path = path, cause = error.to_string())),
        Ok(root) if !root.is_dir() => Some(found!(exam, Fail, "root-not-a-folder", path = path)),
        Ok(root) if root.uid() != nix::unistd::geteuid().as_raw() || root.mode() & 0o022 != 0 => {
            Some(found!(exam, Fail, "root-open", path = path))
        }
        Ok(_) => None,
    }
}
