//! `computer_workspaces.db`. It is created with the first workspace. A missing or damaged one is reported, and only
//! an operator's order starts a missing one anew.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::{Connection, Row, TransactionBehavior};

use crate::base::{Faults, Refusal, WorkspaceId};
use crate::home::{Access, FileLock, Home, PATIENCE, Stamp, database};
use crate::sql::{Sql, SqlError, SqlResult};

pub const MIGRATIONS: &[&str] = &[
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
    include_str!("format-5.sql"),
];
const IDLE_READERS: usize = 8;
/// The free pages that one transaction gives back.
const PAGES_AT_ONCE: i64 = 512;
/// Between two transactions of one long job. Another process's writer only polls, so it needs a gap.
const BREATH: Duration = Duration::from_millis(1);
const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    /// On disk before it returns.
    Synced,
    /// In a home, on disk with the next synced commit. Only for what recovery can work out again.
    Lazy,
}

/// [`database::open`] or [`database::open_read_only`].
pub type Opener = fn(&Path, &[&str]) -> Result<Connection, database::OpenError>;

pub struct RegistryFile {
    home: Home,
    faults: Faults,
    open: Opener,
    /// The file that was first opened. Connections would go on using it after it was removed or replaced.
    inode: OnceLock<u64>,
    writer: Mutex<Option<Connection>>,
    readers: Mutex<Vec<Connection>>,
    /// Whether this process has written since [`RegistryFile::checkpoint_if_idle`] last asked.
    written: AtomicBool,
}

fn failure(cause: impl Display) -> Refusal {
    Refusal::storage("use the registry, computer_workspaces.db", cause)
}

fn sqlite_failure(error: impl Into<SqlError>) -> Refusal {
    error.into().refusal("use the registry, computer_workspaces.db")
}

impl RegistryFile {
    pub fn new(home: Home, faults: Faults, open: Opener) -> Self {
        Self {
            home,
            faults,
            open,
            inode: OnceLock::new(),
            writer: Mutex::default(),
            readers: Mutex::default(),
            written: AtomicBool::default(),
        }
    }

    /// Without a registry there is nothing to find, so the answer is then the default.
    pub fn read<T: Default>(&self, query: impl FnOnce(Sql) -> SqlResult<T>) -> Result<T, Refusal> {
        if !self.exists()? {
            return Ok(T::default());
        }
        let idle = self.readers.lock().pop();
        let (is_new, connection) = (idle.is_none(), idle.map_or_else(|| self.connect(), Ok)?);
        // One that lost the log with its very first transaction has no tables, and a look does not migrate it.
        let format = || connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0));
        if is_new && format().map_err(sqlite_failure)? == 0 {
            return Ok(T::default());
        }
        let answer = query(Sql::File(&connection)).map_err(sqlite_failure)?;
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(connection);
        }
        Ok(answer)
    }

    /// One transaction. The first one creates the registry.
    pub fn write<T>(
        &self,
        step: &'static str,
        commit: Commit,
        change: impl FnOnce(Sql) -> SqlResult<T>,
    ) -> Result<T, Refusal> {
        self.faults.step(step).map_err(failure)?;
        let mut connection = self.writer()?;
        self.written.store(true, Ordering::Relaxed);
        let run = move || {
            connection.execute_batch(match commit {
                Commit::Synced => "PRAGMA synchronous = FULL",
                Commit::Lazy => "PRAGMA synchronous = NORMAL",
            })?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let answer = change(Sql::File(&transaction))?;
            transaction.commit()?;
            SqlResult::Ok(answer)
        };
        run().map_err(sqlite_failure)
    }

    /// One of many transactions of a long job. Whoever waits for the writer gets it before the next.
    pub fn write_a_part<T>(
        &self,
        step: &'static str,
        change: impl FnOnce(Sql) -> SqlResult<T>,
    ) -> Result<T, Refusal> {
        self.write(step, Commit::Lazy, change).inspect(|_| std::thread::sleep(BREATH))
    }

    /// What SQLite's own check finds wrong, if anything.
    pub fn check(&self) -> Result<(), Refusal> {
        let found: Option<String> = self.read(|db| db.value("PRAGMA quick_check(1)", &[]))?;
        found
            .filter(|found| found != "ok")
            .map_or(Ok(()), |found| Err(Refusal::storage("trust computer_workspaces.db", found)))
    }

    /// Gives the free pages back to the file system, which sees that after the next checkpoint.
    pub fn shrink(&self) -> Result<(), Refusal> {
        let free: i64 = self.read(|db| db.value("PRAGMA freelist_count", &[]))?.unwrap_or(0);
        (0..free).step_by(PAGES_AT_ONCE as usize).try_for_each(|_| {
            self.write_a_part("shrink the registry", |db| {
                db.all::<(), ()>(&format!("PRAGMA incremental_vacuum({PAGES_AT_ONCE})"), &[], |_| Ok(()))
            })
        })
    }

    /// Empties the write-ahead log, which still holds the text of deleted rows. `secure_delete` has already
    /// zeroed their pages.
    pub fn scrub(&self) -> Result<(), Refusal> {
        self.faults.step("empty the write-ahead log").map_err(failure)?;
        let (connection, began) = (self.writer()?, Instant::now());
        let outcome = |row: &Row| Ok((row.get::<_, bool>(0)?, row.get::<_, i64>(1)?));
        loop {
            match connection
                .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], outcome)
                .map_err(sqlite_failure)?
            {
                (false, _) => return Ok(()),
                // SQLite waits for readers, but not for another process's checkpoint.
                (true, -1) if began.elapsed() < CHECKPOINT_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                (true, _) => {
                    return Err(failure(
                        "another process is reading it, so erased text is still in its log; try again",
                    ));
                }
            }
        }
    }

    /// Copies the write-ahead log into the database if nothing was written since the last call, so that losing the
    /// log loses nothing. It waits for no other process.
    pub fn checkpoint_if_idle(&self) -> Result<(), Refusal> {
        if self.written.swap(false, Ordering::Relaxed) || !self.exists()? {
            return Ok(());
        }
        self.writer()?.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())).map_err(sqlite_failure)
    }

    /// Leaves everything in the database's own file, as far as other processes allow without a wait.
    pub fn close(&self) -> Result<(), Refusal> {
        let writer = self.writer.try_lock().and_then(|mut writer| writer.take());
        let Some(connection) = writer.or_else(|| self.readers.lock().pop()) else { return Ok(()) };
        connection
            .busy_timeout(Duration::ZERO)
            .and_then(|()| connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())))
            .map_err(sqlite_failure)
    }

    /// Whether it is missing or empty although there are workspaces.
    pub fn is_lost(&self) -> bool {
        let is_gone = || match fs::metadata(self.home.registry_file()) {
            Ok(file) => file.len() == 0,
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        is_gone() && !self.folders().is_empty() && is_gone()
    }

    /// Puts an empty registry in place of a lost one.
    pub fn start_anew_if_lost(&self) -> Result<(), Refusal> {
        if !self.is_lost() {
            return Ok(());
        }
        let _turn = File::open(self.home.workspaces_dir())
            .and_then(|folder| FileLock::acquire(folder, Access::Exclusive, PATIENCE))
            .map_err(failure)?;
        if self.inode.get().is_some() {
            return Err(failure("it was removed while in use; restart the gateway"));
        }
        if !self.is_lost() {
            return Ok(());
        }
        // A gateway may still have the lost one open, and must not share these with the new one.
        for side in ["db-wal", "db-shm"] {
            match fs::remove_file(self.home.registry_file().with_extension(side)) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(failure(error)),
                _ => {}
            }
        }
        self.connect().map(drop)
    }

    /// The workspaces that have a folder, whether or not they are registered.
    pub fn folders(&self) -> Vec<WorkspaceId> {
        let entries = fs::read_dir(self.home.workspaces_dir()).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn writer(&self) -> Result<MappedMutexGuard<'_, Connection>, Refusal> {
        self.exists()?;
        let mut writer =
            self.writer.try_lock_for(PATIENCE).ok_or_else(|| failure("the database is locked"))?;
        let connection = writer.take().map_or_else(|| self.connect().inspect(make_shrinkable), Ok)?;
        Ok(MutexGuard::map(writer, |slot| slot.insert(connection)))
    }

    fn connect(&self) -> Result<Connection, Refusal> {
        (self.open)(&self.home.registry_file(), MIGRATIONS).map_err(failure)
    }

    fn exists(&self) -> Result<bool, Refusal> {
        // Folders are looked for first: a folder is made only after the registry, so this order cannot
        // mistake another process's first create for a loss.
        let had_workspaces = self.inode.get().is_some() || !self.folders().is_empty();
        match self
            .home
            .changes
            .stamp(&self.home.registry_file())
            .map_err(failure)?
            .filter(|file| file.bytes > 0)
        {
            Some(Stamp { identity: (_, inode), .. }) if *self.inode.get_or_init(|| inode) == inode => {
                Ok(true)
            }
            Some(_) => Err(failure("it was replaced while in use; restart the gateway")),
            None if had_workspaces => Err(failure(
                "it is missing or empty although there are workspaces; an operator can recover them",
            )),
            None => Ok(false),
        }
    }
}

/// Only a `VACUUM` can turn this on for a file that has tables. If that fails, the next process tries again.
fn make_shrinkable(db: &Connection) {
    if db.query_row("PRAGMA auto_vacuum", [], |row| row.get(0)) == Ok(0)
        && let Err(error) = db
            .execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            .and_then(|()| db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())))
    {
        tracing::warn!("the registry cannot give space back yet: {error}");
    }
}
