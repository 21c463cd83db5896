//! The row about who else on this machine can get at the home.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Exam, Finding, found, quoted, some_of};

/// Down to `agents/<name>/state/<file>`.
const DEPTH: usize = 4;
/// Down to `computer_workspaces/<id>/data`: the files below are many, and that folder guards them.
const WORKSPACE_DEPTH: usize = 2;

pub(super) fn inaccessible(exam: &Exam) -> Option<Finding> {
    let root = exam.home().root();
    let error = fs::read_dir(root).err().filter(|error| error.kind() != ErrorKind::NotFound)?;
    Some(found!(exam, Fail, "unreadable", path = quoted(root), cause = error.to_string()))
}

pub(super) fn check(exam: &Exam) -> Vec<Finding> {
    let (root, user) = (exam.home().root(), nix::unistd::geteuid().as_raw());
    let path = quoted(root);
    let Ok(home) = fs::metadata(root) else { return Vec::new() };
    if home.uid() != user {
        return vec![found!(exam, Fail, "home-foreign", path = path, owner = home.uid(), user = user)];
    }

    let mut survey = Survey { root, user, loose: Vec::new(), exposed: Vec::new(), foreign: Vec::new() };
    survey.folder(root, DEPTH, home.mode() & 0o011);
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

struct Survey<'a> {
    root: &'a Path,
    user: u32,
    /// With any right for the group or for others.
    loose: Vec<String>,
    /// Others can really change these, or read these secrets.
    exposed: Vec<String>,
    foreign: Vec<String>,
}

impl Survey<'_> {
    /// `reach` has the search bit of the group and of others, as long as every folder above has it.
    fn folder(&mut self, folder: &Path, depth: usize, reach: u32) {
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries.into_iter().filter(|entry| entry.file_name() != "lost+found") {
            let Some(found) = entry.metadata().ok().filter(|found| !found.is_symlink()) else { continue };
            self.note(&entry.path(), &found, reach);
            let is_workspaces = depth == DEPTH && entry.file_name() == "computer_workspaces";
            let below = if is_workspaces { WORKSPACE_DEPTH } else { depth - 1 };
            if found.is_dir() && below > 0 {
                self.folder(&entry.path(), below, reach & found.mode());
            }
        }
    }

    fn note(&mut self, path: &Path, found: &Metadata, reach: u32) {
        let path = path.strip_prefix(self.root).unwrap_or(path);
        let name = || path.display().to_string();
        let is_secret = path.ends_with("data")
            || found.is_file()
                && !(path.starts_with("policies")
                    || path.ends_with("threat_level")
                    || path.extension().is_some_and(|it| it == "toml"));
        let harmful = if is_secret { reach << 1 | reach << 2 } else { reach << 1 };
        self.exposed.extend((found.mode() & harmful != 0).then(name));
        self.loose.extend((found.mode() & 0o077 != 0).then(name));
        self.foreign.extend((found.uid() != self.user).then(name));
    }
}
