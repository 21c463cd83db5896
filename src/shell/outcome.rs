//! Tells whether a command suffered from what its sandbox refused. Many programs try something and do not mind.
//!
//! It goes by the exit status and by paths, so that it holds in any language. Nothing is decided by this.

use std::path::{Component, Path, PathBuf};

use super::confinement::{Confinement, Openness};
use super::host::sandbox::{CommandExit, Obstacle, RefusedChange};

/// How programs word a refusal by one of the runners, in lower case.
const DENIALS: [&str; 3] = ["read-only file system", "permission denied", "operation not permitted"];
/// Where people keep files, besides their home.
const KEEPING_PLACES: [&str; 7] = ["/home", "/opt", "/srv", "/mnt", "/media", "/Users", "/Volumes"];

pub(super) struct Outcome<'a> {
    pub command: &'a str,
    pub workdir: &'a Path,
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// Absent while it runs, and if it was stopped.
    pub exit: Option<CommandExit>,
}

impl Outcome<'_> {
    pub(super) fn has_succeeded(&self) -> bool {
        self.exit.is_some_and(|exit| exit.code == Some(0))
    }

    pub(super) fn has_failed(&self) -> bool {
        self.exit.is_some_and(|exit| exit.code != Some(0) && !exit.timed_out)
    }

    pub(super) fn is_fatal_to_git(&self) -> bool {
        self.exit.is_some_and(|exit| exit.code == Some(128)) && self.stderr.contains("git")
    }

    /// Words that stand in the command are its own, not the kernel's.
    pub(super) fn says(&self, words: &str) -> bool {
        !self.command.contains(words) && self.prints(words)
    }

    pub(super) fn mentions(&self, words: &str) -> bool {
        self.command.contains(words) || self.prints(words)
    }

    pub(super) fn complains(&self) -> bool {
        !is_denial(self.command) && (is_denial(self.stderr) || is_denial(self.stdout))
    }

    pub(super) fn suffered_from(&self, refused: &RefusedChange, confinement: &Confinement) -> bool {
        let is_told = || self.prints(&refused.path) || self.complains();
        // A checkout skips such a file, and still succeeds.
        if matches!(refused.why, Obstacle::Protected | Obstacle::Unclear) {
            return true;
        } else if self.has_succeeded() {
            // It does so too with a file of the repository that lies outside the root.
            let zone = confinement.zone(Path::new(&refused.path));
            let is_of_project = zone.is_some_and(|(top, _)| self.workdir.starts_with(top));
            // A pipeline has the status of its last part, and `echo $?` its own.
            let hides_status = self.command.contains('|') || self.command.contains("$?");
            return is_of_project && self.mentions("git") && !self.stderr.is_empty()
                || hides_status && !self.command.contains("||") && is_told();
        } else if !self.has_failed() {
            return is_told();
        }
        // Programs keep histories and counters in the home whatever they were asked to do, and fail for other reasons.
        let path = Path::new(&refused.path);
        let in_home = path.strip_prefix(&confinement.user_home).ok().and_then(Path::to_str);
        match in_home.filter(|name| name.starts_with('.') && confinement.zone(path).is_none()) {
            Some(name) => {
                self.mentions(name) || is_told() || self.stdout.is_empty() && self.stderr.is_empty()
            }
            None => true,
        }
    }

    /// The first path in its complaints that it cannot read, and whether that one is hidden. The broker sees no
    /// reading. Whether the file exists is not looked into, since a hint would tell.
    pub(super) fn missed(&self, confinement: &Confinement) -> Option<(PathBuf, bool)> {
        let merged = if self.command.contains("2>&1") { self.stdout } else { "" };
        let mut lines = self.stderr.lines().chain(merged.lines());
        lines.find_map(|line| {
            let is_refusal = is_denial(line);
            let is_complaint = is_refusal || line.to_lowercase().contains("no such file") || !line.is_ascii();
            let is_mark = |letter: char| !letter.is_alphanumeric() && !"/._".contains(letter);
            line.split_whitespace().find_map(|word| {
                let word = Path::new(word.trim_matches(is_mark));
                let name = word.file_name()?.to_str()?;
                let is_placed = word.is_absolute() || !self.command.contains("cd ");
                let path = (is_placed && (is_complaint || self.command.contains(name)))
                    .then(|| without_dots(&self.workdir.join(word)))?;
                let is_in = |tops: &[&str]| tops.iter().any(|top| path.starts_with(top));
                let is_kept = path.starts_with(&confinement.user_home) || is_in(&KEEPING_PLACES);
                let is_closed = is_refusal && !is_in(&["/proc", "/sys", "/dev"]);
                match confinement.openness(&path) {
                    Some(Openness::Hidden) => Some((path, true)),
                    None if is_kept || is_closed => Some((path, false)),
                    _ => None,
                }
            })
        })
    }

    fn prints(&self, words: &str) -> bool {
        self.stderr.contains(words) || self.stdout.contains(words)
    }
}

fn is_denial(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    DENIALS.iter().any(|words| text.contains(words))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
