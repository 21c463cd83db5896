//! Opens a versioned SQLite file. An older one is migrated in one transaction; a newer or foreign one is
//! refused untouched.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::durable;
use super::lock::{Access, FileLock, PATIENCE};
use crate::base::secret::sha256_hex;
use crate::base::{Code, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it has format {found}, and this cedarchest reads up to {known}; use a newer cedarchest")]
    Newer { found: usize, known: usize },
    #[error("it is not a database of cedarchest's")]
    Foreign,
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Creates the file if it is absent. `migrations[n]` takes format `n` to `n + 1`, and may call `sha256(blob)`.
pub fn open(path: &Path, migrations: &[&str]) -> Result<Connection, OpenError> {
    if !path.exists() {
        // SQLite would create it 0644, and gives its side files the mode of this one.
        durable::create_file(path, [])
            .or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
    }
    let mut connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(Duration::from_secs(5))?;
    connection.set_prepared_statement_cache_capacity(64);
    // `fullfsync` is what makes a sync reach the disk on macOS.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -512")?;
    if format(&connection, migrations)? < migrations.len() {
        // Two processes that switch to WAL at once fail without waiting for each other.
        let _turn =
            FileLock::acquire(File::open(path.parent().unwrap_or(path))?, Access::Exclusive, PATIENCE)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.create_scalar_function("sha256", 1, FunctionFlags::SQLITE_DIRECTONLY, |call| {
            Ok(sha256_hex(call.get_raw(0).as_blob()?))
        })?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (from, migration) in (0_i64..).zip(migrations).skip(format(&transaction, migrations)?) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", from + 1)?;
        }
        transaction.commit()?;
    }
    Ok(connection)
}

/// Opens a file that exists for a look, without migrating it, checkpointing its log or creating side files.
pub fn open_read_only(path: &Path, migrations: &[&str]) -> Result<Connection, OpenError> {
    let mut uri =
        url::Url::from_file_path(path).map_err(|()| std::io::Error::from(ErrorKind::InvalidInput))?;
    // Without a write-ahead log nobody has the file open, and any other way in would create one.
    if !path.with_extension("db-wal").exists() {
        uri.set_query(Some("immutable=1"));
    }
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri.as_str(), flags)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    format(&connection, migrations).map(|_| connection)
}

fn format(connection: &Connection, migrations: &[&str]) -> Result<usize, OpenError> {
    let query = "SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_user_version";
    let (found, has_tables): (u32, bool) =
        connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    match found as usize {
        0 if has_tables => Err(OpenError::Foreign),
        found if found > migrations.len() => Err(OpenError::Newer { found, known: migrations.len() }),
        found => Ok(found),
    }
}

/// Refuses a file that a newer cedarchest has used, before anything is written to the home. Other damage is left
/// to whatever needs the file, so that one broken store does not stop the rest.
pub fn refuse_newer(path: &Path, migrations: &[&str]) -> Result<(), Refusal> {
    match path.is_file().then(|| open_read_only(path, migrations)) {
        Some(Err(newer @ OpenError::Newer { .. })) => {
            Err(Refusal::new(Code::StorageFailed, format!("{} was left untouched: {newer}.", path.display())))
        }
        _ => Ok(()),
    }
}
