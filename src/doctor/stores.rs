//! The rows about what the gateway keeps for itself: the logs, the accounts, the inbox, and whether it runs.

use super::exam::{Exam, cause, found, quoted, some_of};
use super::host::{is_on_a_full_disk, is_read_only, is_there};
use super::report::Finding;
use crate::audit::{ALARM_FILE, Log, Logs};
use crate::backup::restore_was_cut_off;
use crate::fleet::probe_unapplied;
use crate::guard::{LabelStore, probe_inbox};
use crate::home::running_gateways;
use crate::people::People;

pub(super) fn logs(exam: &Exam) -> Vec<Finding> {
    let (root, logs) = (exam.home().root(), Logs::new(exam.home().root()));
    let mut findings = Vec::new();
    for log in Log::ALL {
        let path = root.join(log.file_name());
        findings.push(match logs.read(log).and_then(|rows| rows.verify(&[], |_| ())) {
            Err(error) => found!(exam, Fail, "log-unusable", cause = error.to_string()),
            Ok(chain) if chain.fault.is_some() => {
                found!(exam, Fail, "log-broken", finding = chain.describe(exam.language))
            }
            Ok(chain) => found!(exam, Pass, "log-sound", finding = chain.describe(exam.language)),
        });
        if let (Ok(retention), Ok(rows)) = (&exam.settings.config().audit, logs.read(log))
            && retention.is_crowded_by(rows.closed_bytes())
        {
            findings.push(found!(exam, Warn, "log-crowded", log = log.file_name()));
        }
        let target = if is_there(&path) { &path } else { root };
        if is_read_only(target) {
            findings.push(found!(exam, Fail, "log-read-only", log = log.file_name(), path = quoted(target)));
        }
    }
    if logs.is_alarmed() {
        findings.push(found!(exam, Fail, "log-rows-lost", path = quoted(&root.join(ALARM_FILE))));
    }
    findings
}

pub(super) fn gateway(exam: &Exam) -> Vec<Finding> {
    let home = exam.home();
    let mut findings: Vec<_> = running_gateways(home)
        .into_iter()
        .map(|it| found!(exam, Pass, "running", url = it.url, pid = it.pid))
        .collect();
    if findings.is_empty() {
        findings.push(found!(exam, Pass, "not-running"));
    }
    if is_on_a_full_disk(home.root()) {
        findings.push(found!(exam, Fail, "disk-full", path = quoted(home.root())));
    }
    if restore_was_cut_off(home) {
        findings.push(found!(exam, Fail, "restore-cut-off"));
    }
    findings.extend(
        People::admin_exists(home)
            .err()
            .map(|refusal| found!(exam, Fail, "accounts", cause = cause(&refusal))),
    );
    findings.extend(probe_inbox(home).map(|cause| found!(exam, Fail, "inbox", cause = cause)));
    findings.extend(LabelStore::probe(home).map(|cause| found!(exam, Fail, "labels", cause = cause)));
    findings
}

/// A database that cannot be reached ends the command before any check.
pub(super) fn fleet(exam: &Exam) -> Vec<Finding> {
    let Some(fleet) = exam.home().fleet() else { return Vec::new() };
    let gateways = match fleet.gateways() {
        Ok(gateways) => gateways,
        Err(refusal) => return vec![found!(exam, Fail, "fleet-unusable", cause = cause(&refusal))],
    };
    let silent = gateways
        .iter()
        .filter(|it| it.state == "silent")
        .map(|it| found!(exam, Warn, "fleet-silent", host = it.host.clone()));
    let serving = gateways.iter().filter(|it| it.state == "serving").count();
    let unapplied = match probe_unapplied(exam.home(), fleet) {
        Ok(paths) => {
            (!paths.is_empty()).then(|| found!(exam, Warn, "fleet-unapplied", paths = some_of(&paths)))
        }
        Err(refusal) => Some(found!(exam, Warn, "fleet-unapplied", paths = cause(&refusal))),
    };
    let is_stopped_here = exam.settings.threat() > exam.settings.shared_threat();
    let stopped = is_stopped_here
        .then(|| found!(exam, Warn, "fleet-own-threat", path = quoted(&exam.home().threat_file())));
    [found!(exam, Pass, "fleet-serving", count = serving)]
        .into_iter()
        .chain(silent)
        .chain(stopped)
        .chain(unapplied)
        .collect()
}
