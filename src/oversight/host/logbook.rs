//! The logs, as far as one operator may see them.

use std::io;

use jiff::Timestamp;

use crate::audit::{Entry, Filter, Gist, Log, LogSurvey, Logs, Page, Snapshot, Sums};
use crate::base::Refusal;
use crate::guard::{Guard, Permit, Sight};
use crate::home::Home;
use crate::oversight::actions::ReadLogs;

/// The logs, closed.
pub struct LogShelf(Logs);

/// The logs, opened for reading by one decision.
pub struct Logbook<'a> {
    logs: &'a Logs,
    sight: Sight<'a>,
}

impl LogShelf {
    pub fn new(home: &Home) -> Self {
        Self(Logs::seen_from(home))
    }

    pub fn open<'a>(&'a self, permit: Permit<ReadLogs>, guard: &'a Guard) -> Logbook<'a> {
        // The reading tells of a database that is away.
        let _ = guard.deliver_logs();
        Logbook { logs: &self.0, sight: guard.sight(permit.into_action().0) }
    }

    pub fn pulse(&self) -> Result<String, Refusal> {
        Ok(format!(
            "{}/{}",
            self.0.pulse().map_err(unreadable)?,
            self.0.read(Log::Security).map_err(unreadable)?.end()
        ))
    }
}

impl Logbook<'_> {
    /// The log as it is now, with every row. It cannot be had in part.
    pub fn read(&self, log: Log) -> io::Result<Snapshot> {
        self.whole()?.read(log)
    }

    /// In a fleet, this machine's chain alone.
    pub fn read_own(&self, log: Log) -> io::Result<Snapshot> {
        self.whole()?.read_own(log)
    }

    fn whole(&self) -> io::Result<&Logs> {
        if !self.sight.is_whole() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it has other teams' rows"));
        }
        Ok(self.logs)
    }

    /// Whether rows were lost early, and no operator has acknowledged it.
    pub fn lost_rows(&self) -> bool {
        self.logs.is_alarmed()
    }

    /// See [`LogSurvey::count`].
    pub fn count(
        &self,
        log: Log,
        filter: &Filter,
        count: impl FnMut(Timestamp, &Gist, Sums),
    ) -> Result<Option<Timestamp>, Refusal> {
        let may_see = &|teams: &[String]| self.sight.covers_teams(teams);
        LogSurvey { logs: self.logs, filter, may_see }.count(log, count).map_err(unreadable)
    }

    pub fn page<E: Entry>(
        &self,
        filter: &Filter,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page<E>, Refusal> {
        let may_see = &|teams: &[String]| self.sight.covers_teams(teams);
        LogSurvey { logs: self.logs, filter, may_see }.page(cursor, limit).map_err(unreadable)
    }
}

fn unreadable(cause: io::Error) -> Refusal {
    match cause.kind() {
        io::ErrorKind::InvalidInput => Refusal::invalid(format!("`cursor` is {cause}. Leave it out.")),
        _ => Refusal::storage("read the log", cause),
    }
}
