//! The small files that decisions read: settings, policies, tokens, restraints, grants, pins and accounts. They lie in
//! the home, or under the same paths in its fleet's database.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::fleet::Fleet;
use super::{Home, durable};
use crate::base::Refusal;
use crate::sql::{Lane, values};

/// In a home, each step is durable by itself. In a fleet they are one transaction, and none is seen before its end.
pub struct Alteration<'a> {
    home: &'a Home,
    pending: RefCell<BTreeMap<String, Option<Vec<u8>>>>,
}

impl Home {
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let Some(fleet) = self.fleet() else { return fs::read(path) };
        fleet.document(&self.key(path)).ok_or_else(|| ErrorKind::NotFound.into())
    }

    /// Whether there is such a file or folder.
    pub fn has(&self, path: &Path) -> io::Result<bool> {
        let Some(fleet) = self.fleet() else { return path.try_exists() };
        Ok(fleet.document(&self.key(path)).is_some() || !self.beneath(fleet, path).is_empty())
    }

    /// Sorted.
    pub fn names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let Some(fleet) = self.fleet() else { return names_on_disk(folder) };
        let first = |path: &String| path.split('/').next().map(String::from);
        let mut names: Vec<String> = self.beneath(fleet, folder).iter().filter_map(first).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// In a fleet `change` runs alone, on the documents as they are now. In a home, the caller holds any lock that it needs.
    pub fn alter<T>(&self, change: impl FnOnce(&Alteration) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let alteration = Alteration { home: self, pending: RefCell::default() };
        let Some(fleet) = self.fleet() else { return change(&alteration) };
        let transaction = fleet.postgres.begin(Lane::Documents)?;
        let db = transaction.sql();
        db.run("SELECT FROM fleet FOR UPDATE", &[])?;
        fleet.catch_up_on(db)?;
        let (done, pending) = (change(&alteration)?, alteration.pending.take());
        if pending.is_empty() {
            return Ok(done);
        }
        db.run("UPDATE fleet SET version = version + 1", &[])?;
        for (path, content) in pending {
            let store = "INSERT INTO documents SELECT ?, ?, version FROM fleet
                ON CONFLICT (path) DO UPDATE SET content = excluded.content, version = excluded.version";
            db.run(store, values![path, content])?;
        }
        fleet.commit(&transaction)?;
        // If this fails, so does the next call's.
        let _ = fleet.catch_up();
        Ok(done)
    }

    fn key(&self, path: &Path) -> String {
        path.strip_prefix(self.root()).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// From `folder` on.
    fn beneath(&self, fleet: &Fleet, folder: &Path) -> Vec<String> {
        let prefix = format!("{}/", self.key(folder));
        fleet.paths(&prefix).iter().map(|path| path[prefix.len()..].to_owned()).collect()
    }
}

impl Alteration<'_> {
    pub fn replace(&self, path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        if self.note(path, Some(content.as_ref())) { Ok(()) } else { durable::replace_file(path, content) }
    }

    /// Fails with `AlreadyExists` instead of replacing.
    pub fn create(&self, path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        match self.home.fleet() {
            None => durable::create_file(path, content),
            Some(_) if self.home.has(path)? => Err(ErrorKind::AlreadyExists.into()),
            Some(_) => self.replace(path, content),
        }
    }

    /// Takes no room on a disk. A file that is not there is no failure.
    pub fn remove(&self, path: &Path) -> io::Result<()> {
        if !self.home.has(path).unwrap_or(true) || self.note(path, None) {
            return Ok(());
        }
        match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| path.parent().map_or(Ok(()), durable::sync_dir)),
        }
    }

    pub fn move_folder(&self, from: &Path, to: &Path) -> io::Result<()> {
        let Some(fleet) = self.home.fleet() else {
            to.parent().map_or(Ok(()), durable::create_dirs)?;
            fs::rename(from, to)?;
            return [to, from].iter().flat_map(|it| it.parent()).try_for_each(durable::sync_dir);
        };
        let beneath = self.home.beneath(fleet, from);
        for path in &beneath {
            let (old, mut pending) = (self.home.key(&from.join(path)), self.pending.borrow_mut());
            let content = pending.insert(old.clone(), None).unwrap_or_else(|| fleet.document(&old));
            pending.insert(self.home.key(&to.join(path)), content);
        }
        if beneath.is_empty() { Err(ErrorKind::NotFound.into()) } else { Ok(()) }
    }

    /// False in a home of its own.
    fn note(&self, path: &Path, content: Option<&[u8]>) -> bool {
        let note = |_| self.pending.borrow_mut().insert(self.home.key(path), content.map(Vec::from));
        self.home.fleet().map(note).is_some()
    }
}

/// Sorted.
pub(super) fn names_on_disk(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}
