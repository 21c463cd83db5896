//! `computer_workspaces.db`. It is created with the first workspace, and a missing or damaged one is
//! reported, never replaced by an empty one.

mod copy;
pub mod history;
pub mod ledger;
pub mod workspaces;

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, TransactionBehavior};

pub use copy::RegistryCopy;

use crate::base::{Code, Faults, InstanceId, Refusal, WorkspaceId};
use crate::home::{Home, PATIENCE, database};
use crate::workspaces::path::WorkspacePath;
use crate::workspaces::workspace::State;

pub const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];
const IDLE_READERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    /// On disk before it returns.
    Synced,
    /// On disk with the next synced commit. Only for what recovery can work out again.
    Lazy,
}

/// [`database::open`] or [`database::open_read_only`].
pub type Opener = fn(&Path, &[&str]) -> Result<Connection, database::OpenError>;

pub struct Registry {
    home: Home,
    faults: Faults,
    open: Opener,
    /// The file that was first opened. Connections would go on using it after it was removed or replaced.
    inode: OnceLock<u64>,
    writer: Mutex<Option<Connection>>,
    readers: Mutex<Vec<Connection>>,
}

fn failure(cause: impl Display) -> Refusal {
    Refusal::storage("use the registry, computer_workspaces.db", cause)
}

fn sqlite_failure(error: rusqlite::Error) -> Refusal {
    let code = if error.sqlite_error_code() == Some(ErrorCode::DiskFull) {
        Code::DiskLow
    } else {
        Code::StorageFailed
    };
    Refusal { code, ..failure(error) }
}

impl Registry {
    pub fn new(home: Home, faults: Faults, open: Opener) -> Self {
        Self {
            home,
            faults,
            open,
            inode: OnceLock::new(),
            writer: Mutex::default(),
            readers: Mutex::default(),
        }
    }

    /// Without a registry there is nothing to find, so the answer is then the default.
    pub fn read<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Refusal> {
        if !self.exists()? {
            return Ok(T::default());
        }
        let idle = self.readers.lock().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        let answer = query(&connection).map_err(sqlite_failure)?;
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
        change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Refusal> {
        self.faults.step(step).map_err(failure)?;
        let mut connection = self.writer()?;
        let run = move || {
            connection.execute_batch(match commit {
                Commit::Synced => "PRAGMA synchronous = FULL",
                Commit::Lazy => "PRAGMA synchronous = NORMAL",
            })?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let answer = change(&transaction)?;
            transaction.commit().map(|()| answer)
        };
        run().map_err(sqlite_failure)
    }

    /// Empties the write-ahead log, which still holds the text of deleted rows. `secure_delete` has already
    /// zeroed their pages.
    pub fn scrub(&self) -> Result<(), Refusal> {
        self.faults.step("empty the write-ahead log").map_err(failure)?;
        match self
            .writer()?
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
            .map_err(sqlite_failure)?
        {
            true => {
                Err(failure("another process is reading it, so erased text is still in its log; try again"))
            }
            false => Ok(()),
        }
    }

    fn writer(&self) -> Result<MappedMutexGuard<'_, Connection>, Refusal> {
        self.exists()?;
        let mut writer =
            self.writer.try_lock_for(PATIENCE).ok_or_else(|| failure("the database is locked"))?;
        let connection = writer.take().map_or_else(|| self.connect(), Ok)?;
        Ok(MutexGuard::map(writer, |slot| slot.insert(connection)))
    }

    fn connect(&self) -> Result<Connection, Refusal> {
        (self.open)(&self.home.registry_file(), MIGRATIONS).map_err(failure)
    }

    fn exists(&self) -> Result<bool, Refusal> {
        // Folders are looked for first: a folder is made only after the registry, so this order cannot
        // mistake another process's first create for a loss.
        let had_workspaces = self.inode.get().is_some() || self.has_workspace_folders();
        match fs::metadata(self.home.registry_file()) {
            Ok(file) if file.len() > 0 && *self.inode.get_or_init(|| file.ino()) == file.ino() => Ok(true),
            Ok(file) if file.len() > 0 => Err(failure("it was replaced while in use; restart the gateway")),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failure(error)),
            _ if had_workspaces => {
                Err(failure("it is missing or empty although there are workspaces; restore it from a backup"))
            }
            _ => Ok(false),
        }
    }

    fn has_workspace_folders(&self) -> bool {
        let mut entries = fs::read_dir(self.home.workspaces_dir()).into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().parse::<WorkspaceId>().is_ok())
    }
}

macro_rules! stored_as_text {
    ($($kind:ty),*) => {$(
        impl ToSql for $kind {
            fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
                slot.assign_transient_text(self.to_string())
            }
        }

        impl FromSql for $kind {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|error| FromSqlError::Other(Box::new(error)))
            }
        }
    )*};
}

stored_as_text!(WorkspaceId, WorkspacePath, InstanceId, State);
