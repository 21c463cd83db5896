//! What the logs say, for an operator: counts over time, each policy's hits, and their rows.

use std::io;

use jiff::Timestamp;

use crate::audit::{Bucket, Entry, Filter, Log, Logs, Page, Snapshot, Tally};
use crate::base::Refusal;
use crate::guard::Permit;
use crate::home::Home;
use crate::oversight::actions::ReadLogs;

const PAGE_ROWS: usize = 50;

/// The logs, closed.
pub struct LogShelf(Logs);

/// The logs, opened for reading by one decision.
pub struct Logbook<'a> {
    logs: &'a Logs,
    opened_at: Timestamp,
}

impl LogShelf {
    pub fn new(home: &Home) -> Self {
        Self(Logs::new(home.root()))
    }

    pub fn open(&self, _: Permit<ReadLogs>, now: Timestamp) -> Logbook<'_> {
        Logbook { logs: &self.0, opened_at: now }
    }

    pub fn pulse(&self) -> Result<String, Refusal> {
        let decisions = self.0.tally(Tally::pulse).map_err(unreadable)?;
        Ok(format!("{decisions}/{}", self.0.read(Log::Security).map_err(unreadable)?.end()))
    }
}

impl Logbook<'_> {
    /// The log as it is now.
    pub fn read(&self, log: Log) -> io::Result<Snapshot> {
        self.logs.read(log)
    }

    /// Whether rows were lost early, and no operator has acknowledged it.
    pub fn lost_rows(&self) -> bool {
        self.logs.is_alarmed()
    }

    pub fn tally<T>(&self, look: impl FnOnce(&Tally) -> T) -> Result<T, Refusal> {
        self.logs.tally(look).map_err(unreadable)
    }

    /// `count` buckets of `minutes` each, up to now.
    pub fn buckets(&self, minutes: u16, count: u16) -> Result<Vec<Bucket>, Refusal> {
        self.tally(|tally| tally.buckets(self.opened_at, minutes, count))
    }

    pub fn page<E: Entry>(&self, filter: &Filter, cursor: Option<&str>) -> Result<Page<E>, Refusal> {
        self.logs.page(filter, cursor, PAGE_ROWS).map_err(unreadable)
    }
}

fn unreadable(cause: io::Error) -> Refusal {
    match cause.kind() {
        io::ErrorKind::InvalidInput => Refusal::invalid(format!("`cursor` is {cause}. Leave it out.")),
        _ => Refusal::storage("read the log", cause),
    }
}
