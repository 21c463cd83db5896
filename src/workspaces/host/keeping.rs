//! History's copy of each content: in the registry if it is small, and otherwise as a blob. All of this needs the
//! workspace's lock.

use std::io::{self, Cursor, Read};

use super::registry::{blobs, contents};
use super::store::{Locked, Store, io_failure};
use super::uploads::BlobReader;
use crate::base::{Refusal, WorkspaceId};
use crate::blobs::{Blobs, ContentReader, Fingerprint, in_chunks};
use crate::workspaces::workspace::MAX_FILE_BYTES;

/// Every workspace's writes wait for a transaction, so one takes no more small contents than this.
pub const CONTENTS_AT_ONCE: usize = 32;

impl Store {
    pub(super) fn blobs(&self, id: &WorkspaceId) -> Blobs<'_> {
        Blobs::of(&self.home().workspace_dir(id), &self.faults)
    }

    pub(super) fn is_kept(&self, locked: &Locked, content: &Fingerprint) -> Result<bool, Refusal> {
        let (id, sha256) = (&locked.workspace.id, &content.sha256);
        Ok(self.look(locked, |db| contents::has(db, id, sha256))?
            || match self.fleet() {
                Some(_) => self.look(locked, |db| blobs::has(db, id, sha256))?,
                None => self.blobs(id).has(sha256),
            })
    }

    pub(super) fn open_kept(
        &self,
        id: &WorkspaceId,
        content: Fingerprint,
    ) -> Result<Option<ContentReader>, Refusal> {
        if let Some(bytes) = self.registry.read(|db| contents::get(db, id, &content.sha256))? {
            return Ok(Some(ContentReader::new(content, Cursor::new(bytes))));
        }
        if let Some(fleet) = self.fleet() {
            let blob = self.registry.read(|db| blobs::find(db, id, &content.sha256))?;
            return Ok(blob.map(|blob| ContentReader::new(content, BlobReader::new(fleet, blob))));
        }
        let blob = self.blobs(id).open(&content.sha256).map_err(io_failure("read an earlier version"))?;
        Ok(blob.map(|blob| ContentReader::new(content, blob)))
    }

    /// As [`Store::is_kept`], but it reads the copy.
    pub(super) fn is_intact(&self, id: &WorkspaceId, content: &Fingerprint) -> Result<bool, Refusal> {
        Ok(self.open_kept(id, content.clone())?.is_some_and(|kept| in_chunks(kept, |_| Ok(())).is_ok()))
    }

    /// Replaces any copy that is there. The small ones are durable with the registry's next synced commit.
    pub(super) fn keep_all(
        &self,
        id: &WorkspaceId,
        all: impl Iterator<Item = Result<ContentReader, Refusal>>,
    ) -> Result<(), Refusal> {
        let (failed, mut small) = (io_failure("keep a copy of a file"), Vec::<(String, Vec<u8>)>::new());
        let flush = |small: &mut Vec<(String, Vec<u8>)>| {
            self.registry.write_a_part("keep copies of the files", |db| {
                small.drain(..).try_for_each(|(sha256, bytes)| contents::add(db, id, &sha256, &bytes))
            })
        };
        for content in all {
            let content = content?;
            let fingerprint = content.fingerprint();
            if fingerprint.size <= MAX_FILE_BYTES as i64 {
                small.push((fingerprint.sha256, content.whole().map_err(&failed)?));
            } else {
                self.keep_blob(id, &fingerprint.sha256, content).map_err(&failed)?;
            }
            if small.len() == CONTENTS_AT_ONCE {
                flush(&mut small)?;
            }
        }
        if small.is_empty() { Ok(()) } else { flush(&mut small) }
    }

    pub(super) fn keep_blob(&self, id: &WorkspaceId, sha256: &str, from: impl Read) -> io::Result<()> {
        let blobs = self.blobs(id);
        let mut draft = blobs.draft()?;
        in_chunks(from, |chunk| blobs.append(&mut draft, chunk))?;
        blobs.finish(&draft).and_then(|()| blobs.keep(draft, sha256))
    }

    pub(super) fn has_litter(&self, id: &WorkspaceId) -> Result<bool, Refusal> {
        self.litter(id).map(|(rows, files)| !rows.is_empty() || !files.is_empty())
    }

    /// Erases the contents that no version names, and the drafts that a crash has left.
    pub(super) fn sweep(&self, id: &WorkspaceId) -> Result<(), Refusal> {
        let (rows, files) = self.litter(id)?;
        self.blobs(id).remove(&files).map_err(io_failure("remove a blob"))?;
        rows.chunks(CONTENTS_AT_ONCE).try_for_each(|part| {
            self.registry.write_a_part("erase unused contents", |db| {
                part.iter().try_for_each(|sha256| contents::remove(db, id, sha256))
            })
        })
    }

    /// For when the outcome does not depend on it: maintenance sweeps what this leaves.
    pub(super) fn try_to_sweep(&self, id: &WorkspaceId) {
        if let Err(refusal) = self.sweep(id) {
            tracing::warn!(workspace = %id, "unused contents stay for now: {refusal}");
        }
    }

    /// In the registry, and among the blobs.
    fn litter(&self, id: &WorkspaceId) -> Result<(Vec<String>, Vec<String>), Refusal> {
        let (wanted, mut rows) =
            self.registry.read(|db| Ok((contents::wanted(db, id)?, contents::all(db, id)?)))?;
        rows.retain(|sha256| !wanted.contains(sha256));
        Ok((rows, self.blobs(id).litter(&wanted).map_err(io_failure("list the blobs"))?))
    }
}
