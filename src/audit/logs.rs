//! The two logs of one home: what is appended to them, and what can be read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use super::append::Appender;
use super::digests::Digests;
use super::event::SecurityEvent;
use super::expiry::Expiry;
use super::headline::EventRow;
use super::log::Log;
use super::masks::Salt;
use super::read::Snapshot;
use super::row::{self, Unsealed};
use super::writer::{Submitted, Writer};
use crate::base::TeamName;
use crate::home::Home;
use crate::home::fleet::Fleet;

pub const ALARM_FILE: &str = "audit.alarm";
pub(super) const FILE_BYTES: u64 = 32 << 20;
/// How long a process that is ending waits to write the rows that it still holds.
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// The logs of one home. Any number of threads and processes may append at once.
#[derive(Debug)]
pub struct Logs {
    pub(super) home: PathBuf,
    pub(super) salt: Salt,
    pub(super) expiry: Mutex<Expiry>,
    decisions: Arc<Writer>,
    security: Arc<Writer>,
    pub(super) digests: Digests,
    /// There if what is read is a whole fleet's.
    fleet: Option<Arc<Fleet>>,
}

impl Logs {
    /// Creates nothing until the first append.
    pub fn new(home: &Path) -> Self {
        Self::rotating(home, FILE_BYTES)
    }

    /// As [`Logs::new`], with files of another size.
    pub fn rotating(home: &Path, file_bytes: u64) -> Self {
        let [decisions, security] =
            Log::ALL.map(|log| Writer::new(log, Appender::new(home, log, file_bytes)));
        let (expiry, digests) = (Mutex::default(), Digests::new(home));
        Self { home: home.into(), salt: Salt::of(home), expiry, decisions, security, digests, fleet: None }
    }

    /// For reading: a home's logs, or those of its whole fleet.
    pub fn seen_from(home: &Home) -> Self {
        let mut logs = Self::new(home.root());
        if let Some(fleet) = home.fleet() {
            (logs.digests, logs.fleet) = (Digests::of_a_fleet(home.root()), Some(Arc::clone(fleet)));
        }
        logs
    }

    /// Appends the fields of `row`, a JSON object, to the decision log.
    ///
    /// The row survives the death of this process but is not synced, because every call waits for it.
    pub fn decision(&self, at: Timestamp, row: &impl Serialize) -> Submitted {
        self.decisions.submit(Unsealed::of(at, row, &self.salt))
    }

    /// Appends a row to the security log, and syncs it if the event asks for that. `teams` are those of its employee.
    pub fn security(
        &self,
        at: Timestamp,
        agent_id: &str,
        teams: &[TeamName],
        event: &impl SecurityEvent,
    ) -> Submitted {
        let row = serde_json::to_value(event).map_err(io::Error::from).and_then(|details| {
            let mut row = EventRow::of(agent_id, event, &details);
            row.teams = teams;
            let mut row = Unsealed::of(at, &row, &self.salt)?;
            row.is_synced = event.is_synced();
            Ok(row)
        });
        self.security.submit(row)
    }

    pub(super) fn writer(&self, log: Log) -> &Arc<Writer> {
        match log {
            Log::Decisions => &self.decisions,
            Log::Security => &self.security,
        }
    }

    /// Whether anything was ever appended to `log`.
    pub fn has(&self, log: Log) -> bool {
        self.home.join(log.file_name()).exists()
    }

    /// The log as it is now, for reading. It is empty if nothing was ever appended.
    pub fn read(&self, log: Log) -> io::Result<Snapshot> {
        match &self.fleet {
            Some(fleet) => Snapshot::of_a_fleet(fleet, log).map_err(|error| log.naming(&error)),
            None => self.read_own(log),
        }
    }

    /// In a fleet, this machine's chain alone.
    pub fn read_own(&self, log: Log) -> io::Result<Snapshot> {
        Snapshot::take(&self.home, log).map_err(|error| log.naming(&error))
    }

    /// Fails if a newer cedarchest wrote the last row of either log. Changes nothing.
    pub fn check_versions(&self) -> io::Result<()> {
        for log in Log::ALL {
            // A log that cannot be read for another reason is reported by the append that needs it.
            if let Some(Ok(row)) = self.read(log).ok().and_then(|rows| rows.newest_first(None).next()) {
                row::refuse_newer(&row.bytes).map_err(|error| log.naming(&error))?;
            }
        }
        Ok(())
    }
}

impl Drop for Logs {
    fn drop(&mut self) {
        for log in Log::ALL {
            let writer = self.writer(log);
            if let Err(error) = writer.catch_up(LAST_CHANCE) {
                tracing::error!("{} rows never reached {}", writer.waiting_rows(), log.naming(&error));
                let _ = self.touch(ALARM_FILE);
            }
        }
    }
}
