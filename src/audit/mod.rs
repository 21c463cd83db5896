//! The two hash-chained logs: `decisions.jsonl` and `security_audit.jsonl`.
//!
//! Each row names the hash of the row before it, across processes and rotations, so a row cannot be
//! changed, removed or moved without breaking every later link. An append that fails says so: the
//! caller must then not act.

mod append;
mod entry;
mod event;
mod lines;
mod log;
mod read;
mod row;
mod segments;
mod tally;
mod verify;

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

pub use entry::{DecisionEntry, Entry, Filter, Page, SecurityEntry};
pub use event::{SecurityEvent, Severity, TERMINAL, TERMINAL_PRINCIPAL};
pub use log::{Log, Rotation};
pub use read::{Position, Row, Snapshot};
#[cfg(feature = "internals")]
pub use row::MAX_ROW_BYTES;
#[cfg(feature = "internals")]
pub use tally::Counts;
pub use tally::{Bucket, Tally};
#[cfg(feature = "internals")]
pub use verify::{FaultKind, Verification};

use self::append::Appender;

/// The logs of one home. Any number of threads and processes may append at once.
#[derive(Debug)]
pub struct Logs {
    home: PathBuf,
    decisions: Mutex<Appender>,
    security: Mutex<Appender>,
    tally: Mutex<Tally>,
}

impl Logs {
    /// Creates nothing until the first append.
    pub fn new(home: &Path) -> Self {
        Self::rotating(home, Log::rotation)
    }

    /// As [`Logs::new`], with other sizes.
    pub fn rotating(home: &Path, rotation: impl Fn(Log) -> Rotation) -> Self {
        let appender = |log| Mutex::new(Appender::new(home, log, rotation(log)));
        let (decisions, security) = (appender(Log::Decisions), appender(Log::Security));
        Self { home: home.into(), decisions, security, tally: Mutex::default() }
    }

    /// Appends the fields of `row`, a JSON object, to the decision log and returns the row's id.
    ///
    /// The row survives the death of this process but is not synced, because every call waits for it.
    pub fn decision(&self, at: Timestamp, row: &impl Serialize) -> io::Result<String> {
        let fields = row::Fields::of(row)?;
        self.decisions.lock().append(at, &fields).map_err(|error| naming(Log::Decisions, &error))
    }

    /// Appends a row to the security log and syncs it.
    pub fn security(&self, at: Timestamp, agent_id: &str, event: &impl SecurityEvent) -> io::Result<()> {
        #[derive(Serialize)]
        struct Stored<'a, E> {
            event_type: &'a str,
            agent_id: &'a str,
            severity: Severity,
            details: &'a E,
        }
        let (event_type, severity) = event.heading();
        let fields = row::Fields::of(&Stored { event_type, agent_id, severity, details: event })?;
        let mut appender = self.security.lock();
        appender
            .append(at, &fields)
            .and_then(|_| appender.sync())
            .map_err(|error| naming(Log::Security, &error))
    }

    /// Whether anything was ever appended to `log`.
    pub fn has(&self, log: Log) -> bool {
        self.home.join(log.file_name()).exists()
    }

    /// The log as it is now, for reading. It is empty if nothing was ever appended.
    pub fn read(&self, log: Log) -> io::Result<Snapshot> {
        Snapshot::take(&self.home, log).map_err(|error| naming(log, &error))
    }

    /// Up to `limit` matching rows, newest first. `cursor` is an earlier page's `next_cursor`.
    pub fn page<E: Entry>(&self, filter: &Filter, cursor: Option<&str>, limit: usize) -> io::Result<Page<E>> {
        self.read(E::LOG)?.page(filter, cursor.map(str::parse).transpose()?, limit)
    }

    /// Looks at the counts of decisions, brought up to date. The first call reads the whole log.
    pub fn tally<T>(&self, look: impl FnOnce(&Tally) -> T) -> io::Result<T> {
        let mut tally = self.tally.lock();
        tally.catch_up(&self.read(Log::Decisions)?)?;
        Ok(look(&tally))
    }

    /// Fails if a newer cedarchest wrote the last row of either log. Changes nothing.
    pub fn check_versions(&self) -> io::Result<()> {
        for log in Log::ALL {
            // A log that cannot be read for another reason is reported by the append that needs it.
            if let Some(Ok(row)) = self.read(log).ok().and_then(|rows| rows.newest_first(None).next()) {
                row::refuse_newer(&row.bytes).map_err(|error| naming(log, &error))?;
            }
        }
        Ok(())
    }
}

/// Names the file but not the home, since an agent may be shown the error.
fn naming(log: Log, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", log.file_name()))
}
