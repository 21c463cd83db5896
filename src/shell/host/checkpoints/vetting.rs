//! Holds an employee's restore to what the broker lets a command do. Each step is judged as it is taken, since the
//! steps before it can make a folder a repository.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::listing::{Form, Item};
use super::objects::{Objects, SMALL_BYTES};
use crate::shell::host::protection::{Protection, Standing, VettedFile, names_scratch, shapes_a_repository};

/// Full access and an Admin have no protection.
pub(super) struct Vetting(pub Option<Protection>);

impl Vetting {
    pub fn may_remove(&mut self, path: &Path) -> bool {
        self.0.as_mut().is_none_or(|protection| match protection.standing(path) {
            Standing::Closed | Standing::Hidden | Standing::Protected => false,
            Standing::Vetted(kind @ VettedFile::Configuration) if !path.is_dir() => {
                protection.is_harmless(kind, path, b"")
            }
            _ => true,
        })
    }

    pub fn may_make(&mut self, objects: &Objects, path: &Path, item: &Item) -> bool {
        self.0.as_mut().is_none_or(|protection| match (protection.standing(path), &item.form) {
            (Standing::Closed | Standing::Hidden | Standing::Protected | Standing::Layout, _) => false,
            (_, Form::Folder { .. }) => true,
            (Standing::Vetted(kind), Form::File { digest, size, .. }) if *size <= SMALL_BYTES => {
                let text = objects.content(*digest).ok().and_then(|content| content.whole().ok());
                text.is_some_and(|text| protection.is_harmless(kind, path, &text))
            }
            (Standing::Vetted(_), _) | (Standing::InGit, Form::Link(_)) => false,
            (_, Form::Link(target)) => !names_scratch(target.as_bytes()) && !protection.is_pinned(path),
            _ => true,
        })
    }

    pub fn has_changed(&mut self, path: &Path) {
        self.0.iter_mut().filter(|_| shapes_a_repository(path)).for_each(Protection::forget);
    }
}
