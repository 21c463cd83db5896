//! The row about who else on this machine can get at the home.

use std::os::unix::fs::MetadataExt;

use super::exam::{Exam, found, quoted, some_of};
use super::host::{Survey, metadata, unlistable};
use super::report::Finding;

pub(super) fn inaccessible(exam: &Exam) -> Option<Finding> {
    let root = exam.home().root();
    let error = unlistable(root)?;
    Some(found!(exam, Fail, "unreadable", path = quoted(root), cause = error.to_string()))
}

pub(super) fn check(exam: &Exam) -> Vec<Finding> {
    let (root, user) = (exam.home().root(), nix::unistd::geteuid().as_raw());
    let path = quoted(root);
    let Some(home) = metadata(root) else { return Vec::new() };
    if home.uid() != user {
        return vec![found!(exam, Fail, "home-foreign", path = path, owner = home.uid(), user = user)];
    }

    let survey = Survey::of(root, &home, user);
    let mut findings = Vec::new();
    if home.mode() & 0o022 != 0 {
        findings.push(found!(exam, Fail, "home-writable", path = &path));
    } else if !survey.exposed.is_empty() {
        findings.push(found!(exam, Fail, "exposed", path = &path, names = some_of(&survey.exposed)));
    } else if home.mode() & 0o077 != 0 {
        findings.push(found!(exam, Warn, "home-open", path = &path));
    } else if !survey.loose.is_empty() {
        findings.push(found!(exam, Warn, "loose", path = &path, names = some_of(&survey.loose)));
    }
    if !survey.foreign.is_empty() {
        findings.push(found!(exam, Warn, "foreign", path = &path, names = some_of(&survey.foreign)));
    }
    if findings.is_empty() {
        findings.push(found!(exam, Pass, "private"));
    }
    findings
}
