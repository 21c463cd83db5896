//! What is done to the logs off the path of any call: compressing, dropping old files, digesting, and raising the alarm.
//!
//! A file is deleted only after a row of its own log has accounted for it. A row that goes before its age, or never
//! gets in, leaves [`ALARM_FILE`] in the home until an operator deletes that.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::digests::Digests;
use super::event::{SecurityEvent, Severity};
use super::expiry::{Due, starts_expired};
use super::headline::EventRow;
use super::log::Log;
use super::logs::{ALARM_FILE, Logs};
use super::packing::pack_closed_files;
use super::read::Snapshot;
use super::row::Unsealed;
use super::segments::{self, Closed, Form};
use super::shared;
use crate::base::Refusal;
use crate::home::Retention;
use crate::home::fleet::Fleet;

#[derive(Serialize)]
#[serde(untagged)]
enum LogEvent {
    FileClosed {},
    FileDropped { early: bool },
    OverCeiling { log: Log, cause: &'static str, through_seq: u64, through_time: Timestamp },
    NeverWritten { log: Log, cause: &'static str, rows: u64 },
}

impl SecurityEvent for LogEvent {
    fn heading(&self) -> (&'static str, Severity) {
        match self {
            Self::FileClosed {} => ("log_file_closed", Severity::Info),
            Self::FileDropped { .. } => ("log_file_dropped", Severity::Info),
            Self::OverCeiling { .. } | Self::NeverWritten { .. } => ("log_rows_lost", Severity::Critical),
        }
    }
}

impl Logs {
    /// Whether rows were lost early, and no operator has acknowledged it.
    pub fn is_alarmed(&self) -> bool {
        self.home.join(ALARM_FILE).symlink_metadata().is_ok()
    }

    /// Only one process of a home may do this. Without a `setting`, nothing is erased.
    pub fn tend_files(&self, setting: Option<Retention>, now: Timestamp) -> io::Result<()> {
        let retention = self.expiry.lock().settled(setting, now);
        let tend = |log: Log| {
            let packed = pack_closed_files(&self.home, log);
            // On a full disk, only dropping makes room for compressing.
            let dropped = retention.map_or(Ok(()), |retention| self.drop_old_files(log, retention, now));
            let digested = self.read(log).and_then(|rows| self.digests.store_missing(&rows));
            packed.and(dropped).and(digested).map_err(|error| log.naming(&error))
        };
        Log::ALL.map(tend).into_iter().collect()
    }

    /// The same for the logs of the whole `fleet`. Only the gateway that `maintains` it drops anything.
    pub fn tend_the_fleets(
        &self,
        fleet: &Arc<Fleet>,
        maintains: bool,
        setting: Option<Retention>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let (retention, digests) =
            (self.expiry.lock().settled(setting, now), Digests::of_a_fleet(&self.home));
        Log::ALL.iter().try_for_each(|&log| {
            retention
                .filter(|_| maintains)
                .map_or(Ok(()), |retention| shared::drop_expired(fleet, log, retention, now))?;
            let digested = Snapshot::of_a_fleet(fleet, log).and_then(|rows| digests.store_missing(&rows));
            digested.map_err(|cause| Refusal::storage("sum up the fleet's logs", cause))
        })
    }

    /// Raises the alarm for rows that this process could neither write nor keep.
    pub fn report_overflow(&self, now: Timestamp) -> io::Result<()> {
        for log in Log::ALL {
            if let rows @ 1.. = self.writer(log).take_overflow() {
                self.raise_alarm(&LogEvent::NeverWritten { log, cause: "unwritable", rows }, now)?;
            }
        }
        Ok(())
    }

    fn drop_old_files(&self, log: Log, retention: Retention, now: Timestamp) -> io::Result<()> {
        // A quiet log would never fill its live file.
        if let Some(live) = self.read(log)?.segments.last().filter(|it| it.name == log.file_name())
            && starts_expired(live, retention, now)?
        {
            let mut row = self.own_row(&LogEvent::FileClosed {}, None, now)?;
            row.starts_a_file = true;
            self.writer(log).submit(Ok(row)).written()?;
        }
        let due = || self.expiry.lock().due(&self.read(log)?, retention, now);
        while let Some(Due { generation, end, is_early }) = due()? {
            if is_early {
                let (through_seq, through_time) = (end.seq, end.at);
                self.raise_alarm(
                    &LogEvent::OverCeiling { log, cause: "max_bytes", through_seq, through_time },
                    now,
                )?;
            }
            let row = self.own_row(&LogEvent::FileDropped { early: is_early }, Some(end.seq), now);
            self.writer(log).submit(row).written()?;
            File::open(self.home.join(log.file_name()))?.sync_data()?;
            self.delete(log, generation)?;
        }
        Ok(())
    }

    /// Deletes the oldest file.
    fn delete(&self, log: Log, generation: u64) -> io::Result<()> {
        let closed = segments::closed(&self.home, log)?;
        let [plain, packed, expired] = Closed::forms(generation);
        if closed.last().is_some_and(|newest| newest.generation == generation) {
            self.touch(&expired.name(log))?;
        }
        let spent =
            closed.into_iter().filter(|file| file.form == Form::Expired && file.generation < generation);
        spent.chain([plain, packed]).try_for_each(|file| {
            match fs::remove_file(self.home.join(file.name(log))) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed,
            }
        })
    }

    fn raise_alarm(&self, loss: &LogEvent, now: Timestamp) -> io::Result<()> {
        self.writer(Log::Security).submit(self.own_row(loss, None, now)).or_later("");
        self.touch(ALARM_FILE)
    }

    pub(super) fn touch(&self, name: &str) -> io::Result<()> {
        segments::open(&self.home.join(name), OpenOptions::new().append(true).create(true)).map(drop)
    }

    fn own_row(
        &self,
        event: &LogEvent,
        dropped_through: Option<u64>,
        now: Timestamp,
    ) -> io::Result<Unsealed> {
        let details = serde_json::to_value(event)?;
        let mut row = EventRow::of("", event, &details);
        row.dropped_through = dropped_through;
        Unsealed::of(now, &row, &self.salt)
    }
}
