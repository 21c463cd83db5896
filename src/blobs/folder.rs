//! A store's large contents: the files `blobs/<sha256>` in its folder, and the drafts that become them.
//!
//! A draft is locked by whoever writes it, so one that nobody has locked was left by a crash. Each store has
//! blobs of its own: deleting it erases them, and no employee can tell what another's holds.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::content::write_paced;
use crate::base::Faults;
use crate::home::durable;

pub const BLOBS: &str = "blobs";
const DRAFT: &str = "draft-";

pub struct Blobs<'a> {
    folder: PathBuf,
    faults: &'a Faults,
}

/// Removed when it is dropped.
pub struct Draft {
    file: NamedTempFile,
    written: u64,
}

impl Draft {
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }
}

impl<'a> Blobs<'a> {
    pub fn of(store: &Path, faults: &'a Faults) -> Self {
        Self { folder: store.join(BLOBS), faults }
    }

    pub fn draft(&self) -> io::Result<Draft> {
        self.faults.step("create a draft")?;
        // Not the folders above: those of a deleted store must stay gone.
        match DirBuilder::new().mode(0o700).create(&self.folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        loop {
            let file = tempfile::Builder::new().prefix(DRAFT).tempfile_in(&self.folder)?;
            file.as_file().lock()?;
            // A sweep may have come before the lock.
            if file.as_file().metadata()?.nlink() > 0 {
                return Ok(Draft { file, written: 0 });
            }
        }
    }

    pub fn append(&self, draft: &mut Draft, chunk: &[u8]) -> io::Result<()> {
        self.faults.step("write a draft")?;
        write_paced(draft.file.as_file(), &mut draft.written, chunk)
    }

    pub fn finish(&self, draft: &Draft) -> io::Result<()> {
        self.faults.step("sync a draft")?;
        draft.file().sync_all()
    }

    /// Makes a finished draft the blob of its hash, in place of any that is there and might be damaged.
    pub fn keep(&self, draft: Draft, sha256: &str) -> io::Result<()> {
        self.faults.step("keep a blob")?;
        draft.file.persist(self.folder.join(sha256))?;
        self.faults.step("sync the blobs")?;
        self.folder.ancestors().take(2).try_for_each(durable::sync_dir)
    }

    pub fn has(&self, sha256: &str) -> bool {
        self.folder.join(sha256).is_file()
    }

    pub fn open(&self, sha256: &str) -> io::Result<Option<File>> {
        unless_gone(File::open(self.folder.join(sha256)))
    }

    /// The hashes of those that there are.
    pub fn all(&self) -> io::Result<Vec<String>> {
        Ok(self.names()?.into_iter().filter(|name| is_hash(name)).collect())
    }

    /// The blobs that are not `wanted`, and the drafts that nobody is writing.
    pub fn litter(&self, wanted: &HashSet<String>) -> io::Result<Vec<String>> {
        let is_left = |name: &String| name.starts_with(DRAFT) && self.seize(name).is_some();
        let is_unwanted = |name: &String| is_hash(name) && !wanted.contains(name);
        Ok(self.names()?.into_iter().filter(|name| is_unwanted(name) || is_left(name)).collect())
    }

    pub fn remove(&self, names: &[String]) -> io::Result<()> {
        for name in names {
            self.faults.step("remove a blob")?;
            if let Some(_held) = self.seize(name) {
                unless_gone(fs::remove_file(self.folder.join(name)))?;
            }
        }
        if names.is_empty() { Ok(()) } else { durable::sync_dir(&self.folder) }
    }

    fn seize(&self, name: &str) -> Option<File> {
        let file = File::open(self.folder.join(name)).ok()?;
        (!name.starts_with(DRAFT) || file.try_lock().is_ok()).then_some(file)
    }

    fn names(&self) -> io::Result<Vec<String>> {
        let entries = unless_gone(fs::read_dir(&self.folder))?.into_iter().flatten();
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }
}

fn is_hash(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
