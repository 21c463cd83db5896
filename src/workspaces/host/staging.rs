//! What a change brings, and taking in a large content before the workspace is locked.

use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use super::store::{Store, io_failure};
use super::uploads::Upload;
use crate::base::secret::Hashed;
use crate::base::{Refusal, WorkspaceId};
use crate::blobs::{Draft, Fingerprint, in_chunks};
use crate::workspaces::workspace::MAX_FILE_BYTES;

/// The content that a change gives a file.
#[derive(Clone)]
pub struct NewContent {
    pub(super) fingerprint: Fingerprint,
    pub(super) source: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    Memory(Arc<[u8]>),
    /// The workspace's history.
    Kept,
    /// A copy for history and one for `data/`, both synced. A change takes them as it uses them.
    Staged(Arc<Mutex<[Option<Draft>; 2]>>),
    /// A draft in a fleet's database.
    Uploaded(Arc<Upload>),
    /// It is on its way, and this much of it is still to come, if that is known. It can be decided on, but not written.
    Announced(Option<i64>),
}

impl NewContent {
    pub fn of(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { fingerprint: Fingerprint::of(&bytes), source: Origin::Memory(bytes) }
    }

    /// Of `size` bytes, if the sender has said so, of which some have `arrived`.
    pub fn announced(size: Option<i64>, arrived: i64) -> Self {
        let fingerprint = Fingerprint { size: size.unwrap_or(arrived), ..Fingerprint::default() };
        Self { fingerprint, source: Origin::Announced(size.map(|size| size - arrived)) }
    }

    pub(super) fn kept(fingerprint: Fingerprint) -> Self {
        Self { fingerprint, source: Origin::Kept }
    }

    pub fn sha256(&self) -> &str {
        &self.fingerprint.sha256
    }

    pub fn size(&self) -> i64 {
        self.fingerprint.size
    }

    /// Unless more may come.
    pub(super) fn final_size(&self) -> Option<i64> {
        (!matches!(self.source, Origin::Announced(None))).then(|| self.size())
    }

    /// What writing it would still take of the disk: a copy in `data/`, and one in history.
    pub(super) fn disk_bytes(&self) -> i64 {
        match self.source {
            Origin::Memory(_) => 2 * self.size(),
            Origin::Kept => self.size(),
            Origin::Staged(_) | Origin::Uploaded(_) => 0,
            Origin::Announced(to_come) => 2 * to_come.unwrap_or(0),
        }
    }
}

impl Store {
    /// Reads `from` to its end. Nothing of the workspace changes, and nothing is left once the result is dropped.
    /// A [`Refusal`] inside an error of `from` comes out as it is.
    pub fn stage(&self, id: &WorkspaceId, from: impl Read) -> Result<NewContent, Refusal> {
        let stage = || {
            let (mut from, mut start) = (Hashed::new(from), Vec::new());
            if from.by_ref().take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut start)? <= MAX_FILE_BYTES {
                return Ok(NewContent::of(start));
            }
            if let Some(fleet) = self.fleet() {
                let draft = Upload::of(fleet, id, start.as_slice().chain(&mut from))?;
                return Ok(NewContent {
                    fingerprint: Fingerprint::taken(&from),
                    source: Origin::Uploaded(Arc::new(draft)),
                });
            }
            let blobs = self.blobs(id);
            let mut drafts = [blobs.draft()?, blobs.draft()?];
            in_chunks(start.as_slice().chain(&mut from), |chunk| {
                drafts.iter_mut().try_for_each(|draft| blobs.append(draft, chunk))
            })?;
            drafts.iter().try_for_each(|draft| blobs.finish(draft))?;
            let source = Origin::Staged(Arc::new(Mutex::new(drafts.map(Some))));
            Ok(NewContent { fingerprint: Fingerprint::taken(&from), source })
        };
        stage().map_err(|error: io::Error| error.downcast().unwrap_or_else(io_failure("take in the file")))
    }
}
