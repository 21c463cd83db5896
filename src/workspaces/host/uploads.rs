//! A fleet's large contents as streams. Neither end holds a connection while it waits for the other.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use super::registry::blobs;
use crate::base::secret::random_hex;
use crate::base::{Refusal, WorkspaceId};
use crate::blobs::in_chunks;
use crate::home::fleet::Fleet;
use crate::sql::{Lane, SqlError, SqlResult};

/// A draft in the database. It is removed when it is dropped, unless a change has kept it.
pub(super) struct Upload {
    fleet: Arc<Fleet>,
    pub draft: String,
}

impl Upload {
    pub fn of(fleet: &Arc<Fleet>, id: &WorkspaceId, from: impl Read) -> io::Result<Self> {
        let (upload, postgres) =
            (Self { fleet: Arc::clone(fleet), draft: random_hex::<16>() }, &fleet.postgres);
        postgres.with(Lane::Brief, |db| blobs::draft(db, &upload.draft, id)).map_err(lost)?;
        in_parts(from, |number, part| {
            postgres.with(Lane::Brief, |db| blobs::append(db, &upload.draft, number, part, true))
        })?;
        Ok(upload)
    }

    pub fn reader(&self) -> BlobReader {
        BlobReader::new(&self.fleet, self.draft.clone())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // Maintenance removes what this leaves.
        let _ = self.fleet.postgres.with(Lane::Brief, |db| blobs::discard(db, &self.draft));
    }
}

pub(super) struct BlobReader {
    fleet: Arc<Fleet>,
    blob: String,
    next: i64,
    part: Cursor<Vec<u8>>,
}

impl BlobReader {
    pub fn new(fleet: &Arc<Fleet>, blob: String) -> Self {
        Self { fleet: Arc::clone(fleet), blob, next: 0, part: Cursor::default() }
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 {
            let part = self.fleet.postgres.with(Lane::Brief, |db| blobs::part(db, &self.blob, self.next));
            self.part = Cursor::new(part.map_err(lost)?.unwrap_or_default());
            self.next += 1;
        }
        self.part.read(buffer)
    }
}

pub(super) fn in_parts(from: impl Read, take: impl Fn(i64, &[u8]) -> SqlResult<()>) -> io::Result<()> {
    let mut numbers = 0..;
    in_chunks(from, |part| take(numbers.next().unwrap_or(0), part).map_err(lost))
}

fn lost(error: SqlError) -> io::Error {
    io::Error::other(Refusal::from(error))
}
