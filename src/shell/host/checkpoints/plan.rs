//! What a restore would do, and what came of it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::changes::{Change, between};
use super::coverage::Coverage;
use super::listing::{Digest, Form, Item, birth_of};
use super::store::CheckpointTurn;
use super::trouble::Trouble;
use super::walk::Extent;
use crate::base::text::excerpt;
use crate::base::{CheckpointId, Code, Refusal};

const MAX_NAMED: usize = 30;

pub struct RestorePlan {
    pub id: CheckpointId,
    pub root: PathBuf,
    /// The one path that is asked for, if one is.
    pub path: Option<PathBuf>,
    pub(super) number: i64,
    pub(super) coverage: Coverage,
    /// The state that it starts from.
    pub(super) now: Digest,
    pub(super) changes: Vec<Change>,
    /// Changed since the checkpoint by anything but the employee's shell and the restores of Admins.
    pub outside: HashSet<PathBuf>,
    pub by_admins: HashSet<PathBuf>,
    /// Whether nothing that it could restore is left as it is.
    pub(super) is_whole: bool,
    pub(super) report: Restored,
}

#[derive(Debug, Default, Serialize)]
pub struct Restored {
    /// How many paths.
    pub restored: usize,
    /// The checkpoint that takes it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<CheckpointId>,
    /// The first of them.
    pub(super) not_restored: Vec<NotRestored>,
    pub not_restored_count: usize,
    /// How many of those are ignored folders, which no checkpoint holds.
    pub ignored_count: usize,
}

#[derive(Debug, Serialize)]
pub(super) struct NotRestored {
    path: String,
    why: String,
}

/// From the root, if it lies in it.
pub(super) fn shown(root: &Path, path: &Path) -> String {
    let within = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if within.is_empty() { ".".to_owned() } else { within.into_owned() }
}

impl RestorePlan {
    /// The root, and its repository's git folder if that lies elsewhere.
    pub fn tops(&self) -> &[PathBuf] {
        &self.coverage.tops
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.changes.iter().map(|change| change.path.as_path())
    }

    /// Of those paths that `is_named`, the first few and how many there are. Git's own files come last.
    pub fn named(&self, is_named: impl Fn(&Path) -> bool) -> (Vec<String>, usize) {
        let mut all: Vec<&Change> = self.changes.iter().filter(|change| is_named(&change.path)).collect();
        all.sort_by_key(|change| change.is_gits());
        (all.iter().take(MAX_NAMED).map(|change| shown(&self.root, &change.path)).collect(), all.len())
    }

    /// What an Admin is told first.
    pub fn overwrites(&self) -> (Vec<String>, usize) {
        self.named(|path| self.outside.contains(path))
    }

    /// Drops the paths for which there is a reason, and reports them.
    pub fn leave(&mut self, why: impl Fn(&Path) -> Option<&'static str>) {
        for change in std::mem::take(&mut self.changes) {
            match why(&change.path) {
                Some(why) => self.left(&change.path, why),
                None => self.changes.push(change),
            }
        }
    }

    pub(super) fn left(&mut self, path: &Path, why: impl ToString) {
        self.is_whole = false;
        self.report.note(shown(&self.root, path), why.to_string());
    }
}

impl Restored {
    fn note(&mut self, path: String, why: String) {
        self.not_restored_count += 1;
        if self.not_restored.len() < MAX_NAMED {
            self.not_restored.push(NotRestored { path, why });
        }
    }
}

pub(super) fn no_such_checkpoint() -> Refusal {
    Refusal::new(
        Code::NotFound,
        "There is no such checkpoint, or it has been dropped. Take an id from the list.",
    )
}

impl CheckpointTurn<'_> {
    /// Takes the root's present state first. What `is_hidden` is neither restored nor mentioned.
    pub(super) fn plan(
        &mut self,
        mut coverage: Coverage,
        id: &CheckpointId,
        path: Option<PathBuf>,
        is_hidden: &dyn Fn(&Path) -> bool,
    ) -> Result<Result<RestorePlan, Refusal>, Trouble> {
        let Some(row) = self.rows()?.into_iter().find(|row| row.checkpoint.id == *id) else {
            return Ok(Err(no_such_checkpoint()));
        };
        coverage.tops.extend(
            self.objects().listing(Some(row.before))?.items.iter().map(|top| PathBuf::from(&top.name)),
        );
        let now =
            self.capture(&coverage, Extent { only: None, wanted: Some(row.before) }, Some(row.number))?;
        let (root, mut changes) = (self.store.root.clone(), between(self.objects(), now, row.before)?);
        let count = changes.len();
        changes.retain(|change| !is_hidden(&change.path));
        let mut is_whole = path.is_none() && changes.len() == count;
        if let Some(path) = &path {
            let is_folder = |item: &Option<Item>| item.as_ref().and_then(Item::folder).is_some();
            let is_on_the_way =
                |it: &Change| path.starts_with(&it.path) && is_folder(&it.to) && !is_folder(&it.from);
            changes.retain(|change| change.path.starts_with(path) || is_on_the_way(change));
            let is_there = changes.iter().any(|change| change.path.starts_with(path) && change.is_known());
            if !is_there && !is_hidden(path) && !self.holds(row.before, path)? {
                let message = format!(
                    "The checkpoint does not hold {}: it did not exist, or was ignored or too large. Nothing was restored.",
                    excerpt(&shown(&root, path))
                );
                return Ok(Err(Refusal::new(Code::NotFound, message)));
            }
        }
        let mut report = Restored::default();
        let mut gone = HashSet::new();
        for Change { path, from, to, .. } in changes.extract_if(.., |change| !change.is_known()) {
            let Some(wanted) = to else { continue };
            let why = match wanted.form {
                // It is no longer ignored, and stays.
                Form::Ignored(_) if from.is_some_and(|from| from.folder().is_some()) => continue,
                Form::Ignored(_) => "it is ignored, so checkpoints leave it out",
                Form::Missed(_) => "it was too large or unreadable for the checkpoint",
                _ => "what is there now cannot be kept",
            };
            let is_ignored = matches!(wanted.form, Form::Ignored(_));
            is_whole &= is_ignored;
            report.ignored_count += usize::from(is_ignored);
            gone.extend(wanted.trace().and_then(|trace| trace.birth));
            report.note(shown(&root, &path), why.to_owned());
        }
        // What cannot come back under its old name must not go under its new one.
        let mut renamed = None::<PathBuf>;
        changes.retain(|Change { path, to, .. }| {
            if renamed.as_ref().is_some_and(|renamed| path.starts_with(renamed)) {
                return false;
            }
            let stays =
                to.is_none() && !gone.is_empty() && birth_of(path).is_some_and(|birth| gone.contains(&birth));
            if stays {
                report.note(
                    shown(&root, path),
                    "it is the new name of something that the checkpoint left out".to_owned(),
                );
                (renamed, is_whole) = (Some(path.clone()), false);
            }
            !stays
        });
        let [mut outside, mut by_admins] = [HashSet::new(), HashSet::new()];
        for (path, by_admin) in self.ledger().outside_since(row.number)? {
            if by_admin { &mut by_admins } else { &mut outside }.insert(path);
        }
        let (id, number) = (id.clone(), row.number);
        Ok(Ok(RestorePlan {
            id,
            root,
            path,
            number,
            coverage,
            now,
            changes,
            outside,
            by_admins,
            is_whole,
            report,
        }))
    }

    fn holds(&self, state: Digest, path: &Path) -> Result<bool, Trouble> {
        let tops = self.objects().listing(Some(state))?;
        let top = tops.items.iter().find_map(|top| Some((top, path.strip_prefix(&top.name).ok()?)));
        let Some((top, rest)) = top else { return Ok(false) };
        let mut item = Some(top.clone());
        for name in rest {
            item = self.objects().listing(item.and_then(|item| item.folder()))?.get(name).cloned();
        }
        Ok(item.is_some_and(|item| item.is_kept()))
    }
}
