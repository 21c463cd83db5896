//! The difference between two states, at a cost that follows the difference.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::listing::{Digest, Form, Item};
use super::objects::Objects;
use super::trouble::Trouble;

/// So many files gone or overwritten, or so many bytes fewer, are a large loss. So is a quarter of the files.
const LOST_FILES: u64 = 20;
const LOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Change {
    pub path: PathBuf,
    pub part: Part,
    pub from: Option<Item>,
    pub to: Option<Item>,
}

impl Change {
    /// False for the coming or going of something that is left out.
    pub fn counts(&self) -> bool {
        self.from.iter().chain(&self.to).any(Item::is_kept)
    }

    /// Whether both states know all about it.
    pub fn is_known(&self) -> bool {
        self.from.iter().chain(&self.to).all(Item::is_kept)
    }

    /// What this has put where nothing of the kind was known, with all that is in it.
    pub fn brought_in(&self, objects: &Objects) -> Result<Vec<Self>, Trouble> {
        let mut all = Vec::new();
        if self.from.as_ref().is_some_and(|from| !from.is_kept()) {
            compare(
                objects,
                &self.path,
                self.part,
                None,
                self.to.as_ref().filter(|to| to.is_kept()),
                &mut all,
            )?;
        }
        Ok(all)
    }

    pub fn is_gits(&self) -> bool {
        self.part != Part::Work
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Work,
    Git,
    GitObjects,
}

/// How well a checkpoint resists being pushed out.
#[derive(Clone, Copy)]
pub(super) enum Loss {
    Small,
    /// Large, but only of what came after the last large one, as in any churn.
    OfNew,
    Large,
}

/// Each folder comes before what is in it. A git folder that only one of the states covers is no change.
pub(super) fn between(objects: &Objects, from: Digest, to: Digest) -> Result<Vec<Change>, Trouble> {
    let (from, to, mut changes) = (objects.listing(Some(from))?, objects.listing(Some(to))?, Vec::new());
    for (top, other) in from.items.iter().filter_map(|top| Some((top, to.get(&top.name)?))) {
        let part = if top.name.as_encoded_bytes().ends_with(b".git") { Part::Git } else { Part::Work };
        compare(objects, Path::new(&top.name), part, Some(top), Some(other), &mut changes)?;
    }
    Ok(changes)
}

fn compare(
    objects: &Objects,
    path: &Path,
    part: Part,
    from: Option<&Item>,
    to: Option<&Item>,
    changes: &mut Vec<Change>,
) -> Result<(), Trouble> {
    if from.or(to).is_some() && !from.zip(to).is_some_and(|(from, to)| from.is_like(to)) {
        changes.push(Change { path: path.to_owned(), part, from: from.cloned(), to: to.cloned() });
    }
    let [old, new] = [from, to].map(|item| item.and_then(Item::folder));
    if old == new || !from.into_iter().chain(to).all(Item::is_kept) {
        return Ok(());
    }
    let (old, new) = (objects.listing(old)?, objects.listing(new)?);
    for name in old.items.iter().chain(&new.items).map(|item| &item.name).collect::<BTreeSet<_>>() {
        let (from, to) = (old.get(name), new.get(name));
        if from != to {
            let part = match part {
                Part::Work if name == ".git" => Part::Git,
                Part::Git if name == "objects" => Part::GitObjects,
                part => part,
            };
            compare(objects, &path.join(name), part, from, to, changes)?;
        }
    }
    Ok(())
}

/// `files` is how many the root had, and `last` when it last had a large loss, since 1970.
pub(super) fn loss<'a>(
    changes: impl Iterator<Item = &'a Change> + Clone,
    files: u64,
    last: Option<Duration>,
) -> Loss {
    let is_older = |change: &&Change| match (change.from.as_ref().map(|from| &from.form), last) {
        (Some(Form::File { stamp, .. }), Some(last)) => stamp.is_some_and(|stamp| stamp.changed_at() < last),
        _ => true,
    };
    match is_large(changes.clone(), files) {
        false => Loss::Small,
        true if is_large(changes.filter(is_older), files) => Loss::Large,
        true => Loss::OfNew,
    }
}

fn is_large<'a>(changes: impl Iterator<Item = &'a Change>, files: u64) -> bool {
    let size = |item: &Option<Item>| match item.as_ref()?.form {
        Form::File { size, .. } => Some(size),
        _ => None,
    };
    let (mut hit, mut emptied, mut bytes) = (0, 0, 0);
    for (change, before) in changes.filter_map(|change| Some((change, size(&change.from)?))) {
        let after = size(&change.to);
        hit += 1;
        emptied += u64::from(after.is_none_or(|after| after < before / 2) && !change.is_gits());
        bytes += before.saturating_sub(after.unwrap_or(0));
    }
    hit >= LOST_FILES || bytes >= LOST_BYTES || (emptied > 0 && emptied * 4 >= files)
}
