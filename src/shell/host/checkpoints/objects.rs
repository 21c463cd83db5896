//! Listings and contents by their hashes: small ones in the database, large ones as blobs.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest as _, Sha256};

use super::listing::{Digest, Form, Item, Listing};
use super::trouble::Trouble;
use crate::base::Faults;
use crate::base::secret::Hashed;
use crate::blobs::{Blobs, ContentReader, Fingerprint, hash_of, in_chunks};

/// Each blob costs three syncs, and a root has thousands of files.
pub(super) const SMALL_BYTES: u64 = 1 << 20;
/// The write-ahead log holds all of a transaction.
const COMMIT_EVERY_BYTES: u64 = 32 << 20;

pub(super) struct Objects {
    pub database: Connection,
    pub faults: Faults,
    folder: PathBuf,
    /// The listings that were used since [`Self::age`], and those from before it.
    known: RefCell<[HashMap<Digest, Arc<Listing>>; 2]>,
    uncommitted: Cell<u64>,
}

impl Objects {
    pub fn new(database: Connection, folder: PathBuf, faults: Faults) -> Self {
        Self { database, faults, folder, known: RefCell::default(), uncommitted: Cell::new(0) }
    }

    /// Forgets the listings that were not used since the last time.
    pub fn age(&self) {
        let mut known = self.known.borrow_mut();
        known[1] = std::mem::take(&mut known[0]);
    }

    /// An empty one for `None`.
    pub fn listing(&self, digest: Option<Digest>) -> Result<Arc<Listing>, Trouble> {
        let Some(digest) = digest else { return Ok(Arc::default()) };
        let [recent, older] = &mut *self.known.borrow_mut();
        if let Some(listing) = recent.get(&digest) {
            return Ok(Arc::clone(listing));
        }
        let listing = older.remove(&digest).map_or_else(|| self.read_listing(digest).map(Arc::new), Ok)?;
        Ok(Arc::clone(recent.entry(digest).or_insert(listing)))
    }

    fn read_listing(&self, digest: Digest) -> Result<Listing, Trouble> {
        Ok(postcard::from_bytes(&self.content(digest)?.whole()?)?)
    }

    pub fn content(&self, digest: Digest) -> Result<ContentReader, Trouble> {
        let mut query = self.database.prepare_cached("SELECT size, bytes FROM objects WHERE digest = ?")?;
        let row = query.query_row([digest], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        let sha256 = hex::encode(digest);
        let gone = || io::Error::other(format!("the content {sha256} is missing"));
        let (size, bytes): (i64, Option<Vec<u8>>) = row.ok_or_else(gone)?;
        let from: Box<dyn Read + Send> = match bytes {
            Some(bytes) => Box::new(Cursor::new(bytes)),
            None => Box::new(self.blobs().open(&sha256)?.ok_or_else(gone)?),
        };
        Ok(ContentReader::new(Fingerprint { sha256, size }, from))
    }

    pub fn put_listing(&self, listing: Listing) -> Result<Form, Trouble> {
        let bytes = postcard::to_stdvec(&listing)?;
        let (digest, sum) = (Sha256::digest(&bytes).into(), listing.sum());
        self.insert(digest, bytes.len() as u64, Some(&bytes))?;
        self.known.borrow_mut()[0].insert(digest, Arc::new(listing));
        Ok(Form::Folder { digest, sum })
    }

    /// Keeps what `file` holds, up to `size` bytes, and gives its hash and size. `None` if it cannot be read, or is
    /// new and finds no `room`, from which it is taken.
    pub fn put_file(
        &self,
        mut file: &File,
        size: u64,
        room: &mut u64,
    ) -> Result<Option<(Digest, u64)>, Trouble> {
        if size <= SMALL_BYTES {
            let mut bytes = Vec::with_capacity(size as usize);
            let Ok(size) = file.take(size).read_to_end(&mut bytes).map(|size| size as u64) else {
                return Ok(None);
            };
            let digest = Sha256::digest(&bytes).into();
            if size > *room {
                return Ok(self.has(digest)?.then_some((digest, size)));
            }
            *room -= if self.insert(digest, size, Some(&bytes))? { size } else { 0 };
            return Ok(Some((digest, size)));
        }
        let alike = "SELECT 1 FROM objects WHERE bytes IS NULL AND size = ?";
        if self.database.prepare_cached(alike)?.exists([size.cast_signed()])? {
            let Ok(read) = hash_of(file.take(size)) else { return Ok(None) };
            if self.has(read.digest())? {
                return Ok(Some((read.digest(), read.bytes)));
            }
            file.rewind()?;
        }
        if size > *room {
            return Ok(None);
        }
        let (blobs, mut read, mut written) = (self.blobs(), Hashed::new(file.take(size)), Ok(()));
        let mut draft = blobs.draft()?;
        let copied = in_chunks(&mut read, |chunk| {
            written = blobs.append(&mut draft, chunk);
            written.as_ref().map_err(|error| error.kind().into()).copied()
        });
        written?;
        let Ok(()) = copied else { return Ok(None) };
        blobs.finish(&draft)?;
        blobs.keep(draft, &read.sha256())?;
        self.insert(read.digest(), read.bytes, None)?;
        *room -= size;
        Ok(Some((read.digest(), read.bytes)))
    }

    fn has(&self, digest: Digest) -> rusqlite::Result<bool> {
        self.database.prepare_cached("SELECT 1 FROM objects WHERE digest = ?")?.exists([digest])
    }

    /// Says whether it is new. Whatever a listing names is stored before it, so any commit is a whole one.
    fn insert(&self, digest: Digest, size: u64, bytes: Option<&[u8]>) -> Result<bool, Trouble> {
        if self.has(digest)? {
            return Ok(false);
        }
        self.faults.step("keep an object")?;
        if self.database.is_autocommit() {
            self.database.execute_batch("BEGIN IMMEDIATE")?;
            self.uncommitted.set(0);
        }
        let insert = "INSERT INTO objects (digest, size, bytes) VALUES (?, ?, ?)";
        self.database.prepare_cached(insert)?.execute((digest, size.cast_signed(), bytes))?;
        self.uncommitted.set(self.uncommitted.get() + size);
        if self.uncommitted.get() > COMMIT_EVERY_BYTES {
            self.commit()?;
        }
        Ok(true)
    }

    pub fn commit(&self) -> rusqlite::Result<()> {
        if self.database.is_autocommit() { Ok(()) } else { self.database.execute_batch("COMMIT") }
    }

    pub fn used_bytes(&self) -> rusqlite::Result<u64> {
        let query = "SELECT (page_count - freelist_count) * page_size
                            + (SELECT coalesce(sum(size), 0) FROM objects WHERE bytes IS NULL)
                     FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        self.database.prepare_cached(query)?.query_row([], |row| row.get(0)).map(i64::unsigned_abs)
    }

    /// Erases whatever none of `states` holds.
    pub fn keep_only(&self, mut states: Vec<Digest>) -> Result<(), Trouble> {
        // Apart, since a file can hold the very bytes of a listing.
        let (mut listings, mut files) = (HashSet::new(), HashSet::new());
        while let Some(digest) = states.pop() {
            if listings.insert(digest) {
                for Item { form, .. } in self.read_listing(digest)?.items {
                    match form {
                        Form::File { digest, .. } => drop(files.insert(digest)),
                        Form::Folder { digest, .. } => states.push(digest),
                        _ => {}
                    }
                }
            }
        }
        self.faults.step("erase objects")?;
        let transaction = self.database.unchecked_transaction()?;
        let all: Vec<Digest> = transaction
            .prepare("SELECT digest FROM objects")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        for digest in all.iter().filter(|digest| !listings.contains(*digest) && !files.contains(*digest)) {
            transaction.prepare_cached("DELETE FROM objects WHERE digest = ?")?.execute([digest])?;
        }
        transaction.commit()?;
        // The rows must be gone for good before their blobs go.
        self.database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        let mut large =
            self.database.prepare("SELECT lower(hex(digest)) FROM objects WHERE bytes IS NULL")?;
        let wanted = large.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok(self.blobs().remove(&self.blobs().litter(&wanted)?)?)
    }

    fn blobs(&self) -> Blobs<'_> {
        Blobs::of(&self.folder, &self.faults)
    }
}

#[cfg(test)]
mod fuzzed {
    use std::ffi::OsString;
    use std::os::unix::ffi::OsStringExt;

    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::base::cases;
    use crate::shell::host::checkpoints::ledger::MIGRATIONS;

    fn item() -> impl Strategy<Value = Item> {
        let name = || any::<Vec<u8>>().prop_map(OsString::from_vec);
        let form = prop_oneof![
            (any::<Digest>(), 0..1_u64 << 50).prop_map(|(digest, size)| Form::File {
                digest,
                size,
                stamp: None
            }),
            name().prop_map(Form::Link),
            Just(Form::Missed(None)),
        ];
        (name(), any::<nix::libc::mode_t>(), any::<(u32, u32)>(), form)
            .prop_map(|(name, mode, owner, form)| Item { name, mode, owner, form })
    }

    #[test]
    fn a_listing_comes_back_as_it_was_or_not_at_all() {
        let (folder, database) = (tempfile::tempdir().unwrap(), Connection::open_in_memory().unwrap());
        database.execute_batch(&MIGRATIONS.concat()).unwrap();
        let objects = Objects::new(database, folder.path().to_owned(), Faults::default());
        let damage = (any::<Index>(), 1..=255_u8, -2..3_i64);
        proptest!(cases(300, 30_000), |(items in prop::collection::vec(item(), 0..4), (at, flipped, longer) in damage)| {
            let stored = objects.put_listing(Listing { stamp: None, items: items.clone() }).unwrap();
            let Form::Folder { digest, .. } = stored else { panic!("{stored:?}") };
            prop_assert_eq!(objects.read_listing(digest).unwrap().items, items);
            let mut bytes = objects.content(digest).unwrap().whole().unwrap();
            *at.get_mut(&mut bytes) ^= flipped;
            objects.database.execute("UPDATE objects SET bytes = ?, size = size + ?", (bytes, longer)).unwrap();
            prop_assert!(objects.read_listing(digest).is_err());
            objects.database.execute_batch("ROLLBACK").unwrap();
            objects.age();
        });
    }
}
