//! This process's turn at one log, and the rows that it could not write yet.
//!
//! A thread holds the appender only to try, never to wait. So each waits for a frozen process by itself and for as
//! long as it chooses, and a brake need not wait at all.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::append::{Appender, held_by_another};
use super::log::Log;
use super::row::Unsealed;

/// Time enough for a live process to finish its append.
const A_MOMENT: Duration = Duration::from_millis(100);
/// A process that was frozen in mid-append must make others fail, not hang.
const PATIENCE: Duration = Duration::from_secs(10);
const BACKLOG_BYTES: usize = 16 << 20;
/// One principal's part of that, so that its refusals leave room for an operator's brake.
const SHARE_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Writer {
    log: Log,
    appender: Mutex<Appender>,
    backlog: Mutex<Backlog>,
}

#[derive(Debug, Default)]
struct Backlog {
    /// Oldest first, each with its owner.
    rows: VecDeque<Arc<(String, Unsealed)>>,
    bytes_of: HashMap<String, usize>,
    /// How many rows found no room.
    overflow: u64,
    is_retried: bool,
}

/// A row that the log was given a moment to take.
#[must_use = "a row that the log did not take is lost unless it is waited for or kept"]
pub struct Submitted {
    writer: Arc<Writer>,
    row: io::Result<Unsealed>,
    /// Once the row is in the file: its id, or why it may not be on the disk.
    appended: Option<io::Result<String>>,
}

impl Submitted {
    /// The row's id, if it is written.
    pub fn id(&self) -> Option<&str> {
        self.appended.as_ref()?.as_deref().ok()
    }

    /// How much of the log it takes.
    pub fn bytes(&self) -> usize {
        self.row.as_ref().map_or(0, Unsealed::bytes)
    }

    /// Waits until the row is written, and gives its id. After an error it is given up.
    pub fn written(self) -> io::Result<String> {
        let Self { writer, row, appended } = self;
        appended.unwrap_or_else(|| writer.append(&row?, PATIENCE)?).map_err(|error| writer.log.naming(&error))
    }

    /// Waits for nothing. A row that is not written stays in memory, at the cost of `owner`, until the log works again.
    pub fn or_later(self, owner: &str) {
        match (self.appended, self.row) {
            (None, Ok(row)) => self.writer.keep(owner, row),
            (Some(Err(error)), _) | (_, Err(error)) => tracing::error!("{}", self.writer.log.naming(&error)),
            (Some(Ok(_)), _) => {}
        }
    }
}

impl Writer {
    pub(super) fn new(log: Log, appender: Appender) -> Arc<Self> {
        Arc::new(Self { log, appender: Mutex::new(appender), backlog: Mutex::default() })
    }

    pub(super) fn submit(self: &Arc<Self>, row: io::Result<Unsealed>) -> Submitted {
        let patience = if self.waiting_rows() == 0 { A_MOMENT } else { Duration::ZERO };
        let appended = row.as_ref().ok().and_then(|row| self.append(row, patience).ok());
        Submitted { writer: Arc::clone(self), row, appended }
    }

    pub(super) fn waiting_rows(&self) -> usize {
        self.backlog.lock().rows.len()
    }

    /// How many rows found no room to wait in, once the log works again. Each is counted once.
    pub(super) fn take_overflow(&self) -> u64 {
        let mut backlog = self.backlog.lock();
        if backlog.rows.is_empty() { std::mem::take(&mut backlog.overflow) } else { 0 }
    }

    /// Writes the rows that are waiting.
    pub(super) fn catch_up(&self, patience: Duration) -> io::Result<()> {
        if self.waiting_rows() == 0 {
            return Ok(());
        }
        self.in_turn(patience, |appender| Ok(appender.unsynced()))?.map_or(Ok(()), |file| file.sync())
    }

    /// The outer error leaves the row unwritten; the inner one, unsynced.
    fn append(&self, row: &Unsealed, patience: Duration) -> io::Result<io::Result<String>> {
        let (id, file) =
            self.in_turn(patience, |appender| Ok((appender.append(row)?, appender.unsynced())))?;
        Ok(file.filter(|_| row.is_synced).map_or(Ok(()), |file| file.sync()).map(|()| id))
    }

    /// Does `work` after the rows that are waiting, and tries again while another process holds the file.
    fn in_turn<T>(&self, patience: Duration, work: impl Fn(&mut Appender) -> io::Result<T>) -> io::Result<T> {
        let (deadline, mut pause) = (Instant::now() + patience, Duration::from_micros(100));
        loop {
            let appender = self.appender.try_lock_until(deadline).ok_or_else(held_by_another);
            match appender
                .and_then(|mut appender| self.drain(&mut appender).and_then(|()| work(&mut appender)))
            {
                Err(error) if error.kind() == ErrorKind::WouldBlock && Instant::now() < deadline => {}
                done => return done,
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(2));
        }
    }

    fn drain(&self, appender: &mut Appender) -> io::Result<()> {
        let oldest = || self.backlog.lock().rows.front().cloned();
        while let Some((owner, row)) = oldest().as_deref() {
            appender.append(row)?;
            let mut backlog = self.backlog.lock();
            backlog.rows.pop_front();
            backlog.bytes_of.entry(owner.clone()).and_modify(|bytes| *bytes -= row.bytes());
        }
        Ok(())
    }

    fn keep(self: &Arc<Self>, owner: &str, row: Unsealed) {
        let mut backlog = self.backlog.lock();
        let all: usize = backlog.bytes_of.values().sum();
        let own = backlog.bytes_of.entry(owner.to_owned()).or_default();
        if all + row.bytes() > BACKLOG_BYTES || *own + row.bytes() > SHARE_BYTES {
            backlog.overflow += 1;
            return;
        }
        *own += row.bytes();
        backlog.rows.push_back(Arc::new((owner.to_owned(), row)));
        if !backlog.is_retried {
            // Should no thread start, the next append still writes these rows first.
            let writer = Arc::downgrade(self);
            backlog.is_retried = std::thread::Builder::new().spawn(move || retry(&writer)).is_ok();
        }
    }
}

/// Runs until no row waits, or the logs are closed.
fn retry(writer: &Weak<Writer>) {
    let mut is_reported = false;
    loop {
        std::thread::sleep(A_MOMENT);
        let Some(writer) = writer.upgrade() else { return };
        if let Err(error) = writer.catch_up(Duration::from_millis(5))
            && !std::mem::replace(&mut is_reported, true)
        {
            tracing::error!("rows wait in memory for {}", writer.log.naming(&error));
        }
        let mut backlog = writer.backlog.lock();
        if backlog.rows.is_empty() {
            backlog.is_retried = false;
            return;
        }
    }
}
