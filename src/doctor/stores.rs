//! The rows about what the gateway keeps for itself: the logs, the accounts, the inbox, and whether it runs.

use std::fs;

use nix::unistd::{AccessFlags, access};

use super::{Exam, Finding, found, quoted};
use crate::audit::{Log, Logs};
use crate::config::running_gateways;
use crate::domain::Refusal;
use crate::host::{accounts, approvals, backup, database};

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
        let target = if path.exists() { &path } else { root };
        let is_read_only = |found: fs::Metadata| {
            found.permissions().readonly() || access(target, AccessFlags::W_OK).is_err()
        };
        if fs::metadata(target).is_ok_and(is_read_only) {
            findings.push(found!(exam, Fail, "log-read-only", log = log.file_name(), path = quoted(target)));
        }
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
    if home.root().join(backup::STAGING).exists() {
        findings.push(found!(exam, Fail, "restore-cut-off"));
    }
    findings.extend(
        accounts::read(home).err().map(|refusal| found!(exam, Fail, "accounts", cause = cause(&refusal))),
    );
    let inbox = home.root().join(approvals::FILE);
    if inbox.exists()
        && let Err(error) = database::open_read_only(&inbox, approvals::MIGRATIONS)
    {
        findings.push(found!(exam, Fail, "inbox", cause = error.to_string()));
    }
    findings
}

/// A refusal's message without its advice to run the command that is running.
pub(super) fn cause(refusal: &Refusal) -> String {
    let sentences = refusal.message.split_inclusive(". ").filter(|it| !it.contains("`cedarchest doctor`"));
    Some(sentences.collect::<String>().trim_end().to_owned())
        .filter(|cause| !cause.is_empty())
        .unwrap_or_else(|| refusal.message.clone())
}
