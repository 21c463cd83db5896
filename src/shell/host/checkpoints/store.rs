//! The checkpoints of one employee in one root. One call at a time works on them, in whichever process.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::ignoring::Ignoring;
use super::ledger::{Ledger, MIGRATIONS, Row};
use super::objects::Objects;
use super::trouble::Trouble;
use crate::base::{Clock, Faults};
use crate::home::{Access, FileLock, database, durable};
use crate::shell::checkpoint::Shortfall;
use crate::shell::host::touched::TouchedPaths;

pub(super) const DATABASE: &str = "checkpoints.db";
/// Its time of modification is the store's last use.
pub(super) const LOCK: &str = "lock";
/// A root's first checkpoint reads all of it. This is still less than clients wait.
const PATIENCE: Duration = Duration::from_secs(40);

pub struct RootCheckpoints {
    pub(super) folder: PathBuf,
    pub(super) root: PathBuf,
    pub(super) clock: Arc<dyn Clock>,
    faults: Faults,
    opened: Mutex<Option<Opened>>,
    /// Of the commands that run now, by their checkpoints' numbers.
    pub(super) running: Mutex<Vec<(i64, Weak<Mutex<TouchedPaths>>)>>,
    pub(super) shortfall: Mutex<Option<Shortfall>>,
}

pub(super) struct Opened {
    lock: File,
    pub objects: Objects,
    pub ignoring: Ignoring,
    /// Files of this size and more did not fit into the last state.
    pub cutoff: u64,
    /// When the root was last found to have too many files.
    pub gave_up_at: Option<Instant>,
}

/// The store, locked.
pub struct CheckpointTurn<'a> {
    _lock: FileLock,
    pub(super) store: &'a RootCheckpoints,
    pub(super) opened: MappedMutexGuard<'a, Opened>,
}

impl RootCheckpoints {
    /// Makes nothing yet.
    pub(super) fn new(folder: PathBuf, root: PathBuf, clock: Arc<dyn Clock>, faults: Faults) -> Self {
        let (opened, running, shortfall) = Default::default();
        Self { folder, root, clock, faults, opened, running, shortfall }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// As this process last found it.
    pub fn shortfall(&self) -> Option<Shortfall> {
        *self.shortfall.lock()
    }

    pub(super) fn turn(&self) -> Result<CheckpointTurn<'_>, Trouble> {
        let mut slot = self.opened.try_lock_for(PATIENCE).ok_or(io::Error::from(ErrorKind::TimedOut))?;
        let (lock, held) = loop {
            let lock = slot.as_ref().map_or_else(|| self.lock_file(), |opened| opened.lock.try_clone())?;
            let held = FileLock::acquire(lock.try_clone()?, Access::Exclusive, PATIENCE)?;
            // The store may have been erased or moved away meanwhile.
            if self.folder.join(LOCK).metadata().ok().map(|named| named.ino()) == Some(lock.metadata()?.ino())
            {
                break (lock, held);
            }
            *slot = None;
        };
        let opened = slot.take().map_or_else(|| self.open(lock), Ok)?;
        Ok(CheckpointTurn {
            _lock: held,
            store: self,
            opened: MutexGuard::map(slot, |slot| slot.insert(opened)),
        })
    }

    fn lock_file(&self) -> io::Result<File> {
        durable::create_dirs(&self.folder)?;
        OpenOptions::new().append(true).create(true).mode(0o600).open(self.folder.join(LOCK))
    }

    fn open(&self, lock: File) -> Result<Opened, Trouble> {
        let database = database::open(&self.folder.join(DATABASE), &MIGRATIONS)?;
        database.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304")?;
        if Ledger(&database).head()?.is_none() {
            // So that what is erased is given back to the disk. With tables there, only a `VACUUM` switches it on.
            database.execute_batch("PRAGMA auto_vacuum = FULL; VACUUM")?;
            Ledger(&database).begin(&self.root)?;
        }
        let objects = Objects::new(database, self.folder.clone(), self.faults.clone());
        Ok(Opened { lock, objects, ignoring: Ignoring::default(), cutoff: u64::MAX, gave_up_at: None })
    }
}

/// The first half of its checkpoints' ids.
pub(super) fn key_of(folder: &Path) -> &str {
    folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl CheckpointTurn<'_> {
    pub(super) fn objects(&self) -> &Objects {
        &self.opened.objects
    }

    pub(super) fn ledger(&self) -> Ledger<'_> {
        Ledger(&self.objects().database)
    }

    pub(super) fn rows(&self) -> rusqlite::Result<Vec<Row>> {
        self.ledger().rows(key_of(&self.store.folder))
    }

    pub(super) fn now(&self) -> Timestamp {
        self.store.clock.now()
    }

    pub(super) fn note_use(&self) -> io::Result<()> {
        self.opened.lock.set_modified(self.now().try_into().map_err(io::Error::other)?)
    }

    /// One transaction. Only one that `must_last` is synced, and with it all before it: a checkpoint of an unchanged
    /// root adds nothing that the next one would not find again.
    pub(super) fn write<T>(
        &self,
        must_last: bool,
        work: impl FnOnce(Ledger) -> rusqlite::Result<T>,
    ) -> Result<T, Trouble> {
        let Objects { database, faults, .. } = self.objects();
        faults.step("write the checkpoints")?;
        database.pragma_update(None, "synchronous", if must_last { "FULL" } else { "NORMAL" })?;
        let transaction = database.unchecked_transaction()?;
        let done = work(Ledger(&transaction))?;
        Ok(transaction.commit().map(|()| done)?)
    }
}

impl Drop for CheckpointTurn<'_> {
    fn drop(&mut self) {
        if !self.objects().database.is_autocommit() {
            self.objects().database.execute_batch("ROLLBACK").ok();
        }
    }
}
