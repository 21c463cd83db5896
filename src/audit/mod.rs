//! The two hash-chained logs: `decisions.jsonl` and `security_audit.jsonl`.
//!
//! Each row names the hash of the row before it, across processes and rotations, so a row cannot be
//! changed, removed or moved without breaking every later link. An append that fails says so: the
//! caller must then not act.

mod append;
mod entry;
mod lines;
mod read;
mod row;
mod segments;
mod tally;
mod verify;

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use append::Appender;
pub use entry::{DecisionEntry, Entry, Filter, Named, Page, SecurityEntry};
pub use read::{Position, Row, Snapshot};
pub use row::{Head, MAX_ROW_BYTES};
pub use tally::{Bucket, Counts, Hits, Tally};
pub use verify::{Fault, FaultKind, Verification};

/// One of the two logs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Log {
    /// Every decision, with the facts to replay it.
    Decisions,
    /// Operator actions, approvals, refusals and sign-ins.
    Security,
}

impl Log {
    /// Both logs.
    pub const ALL: [Self; 2] = [Self::Decisions, Self::Security];

    fn stem(self) -> &'static str {
        match self {
            Self::Decisions => "decisions",
            Self::Security => "security_audit",
        }
    }

    /// The name, in the home, of the file that rows are appended to.
    pub fn file_name(self) -> String {
        format!("{}.jsonl", self.stem())
    }

    fn rotation(self) -> Rotation {
        let file_bytes = 32 << 20;
        match self {
            Self::Decisions => Rotation { file_bytes, rotated_files: 7 },
            Self::Security => Rotation { file_bytes, rotated_files: 31 },
        }
    }
}

/// How much of a log stays on disk.
#[derive(Debug, Clone, Copy)]
pub struct Rotation {
    /// A file is rotated before a row would take it past this size.
    pub file_bytes: u64,
    /// How many rotated files are kept, at least one. Older ones are deleted.
    pub rotated_files: usize,
}

/// How much attention a security row deserves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    /// Something was done as intended.
    Info,
    /// Something was refused or looks wrong.
    Warning,
    /// Something needs a person now.
    Critical,
}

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
    pub fn security(
        &self,
        at: Timestamp,
        event_type: &str,
        agent_id: &str,
        severity: Severity,
        details: serde_json::Value,
    ) -> io::Result<()> {
        let fields = row::Fields::of(&SecurityEvent { event_type, agent_id, severity, details })?;
        let mut appender = self.security.lock();
        appender
            .append(at, &fields)
            .and_then(|_| appender.sync())
            .map_err(|error| naming(Log::Security, &error))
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

#[derive(Serialize)]
struct SecurityEvent<'a> {
    event_type: &'a str,
    agent_id: &'a str,
    severity: Severity,
    details: serde_json::Value,
}

/// Names the file but not the home, since an agent may be shown the error.
fn naming(log: Log, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", log.file_name()))
}
