//! Chooses the files that go: those whose every row is past its age, and beyond the ceiling the oldest.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::log::Log;
use super::read::Snapshot;
use super::segment::Segment;
use crate::home::Retention;

/// A file that is being rewritten can read as a shorter retention, and erasing cannot be undone.
const A_CHANGE_SETTLES_IN: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Default)]
pub(super) struct Expiry {
    /// The setting that was last seen, and from when on it may erase.
    setting: Option<(Option<Retention>, Timestamp)>,
    /// The end of each log's oldest file, with its generation, since finding that takes reading the file.
    oldest: HashMap<Log, (u64, End)>,
}

/// A file's highest row number and latest time.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct End {
    pub seq: u64,
    pub at: Timestamp,
}

/// The oldest file of a log, which is to go.
pub(super) struct Due {
    pub generation: u64,
    pub end: End,
    /// It has rows that are not past their age.
    pub is_early: bool,
}

impl Expiry {
    /// `setting`, once it has stood for a while. The one that a gateway starts with need only be seen twice.
    pub(super) fn settled(&mut self, setting: Option<Retention>, now: Timestamp) -> Option<Retention> {
        let from = match self.setting {
            Some((seen, from)) if seen == setting => return setting.filter(|_| now >= from),
            Some(_) => now.checked_add(A_CHANGE_SETTLES_IN).unwrap_or(Timestamp::MAX),
            None => now,
        };
        self.setting = Some((setting, from));
        None
    }

    pub(super) fn due(
        &mut self,
        log: &Snapshot,
        retention: Retention,
        now: Timestamp,
    ) -> io::Result<Option<Due>> {
        let Some(oldest) = log.closed().next() else { return Ok(None) };
        let (generation, is_over) = (oldest.generation, log.closed_bytes() > retention.max_bytes);
        if !is_over && !starts_expired(oldest, retention, now)? {
            return Ok(None);
        }
        let end = match self.oldest.get(&log.log) {
            Some(&(known, end)) if known == generation => end,
            _ => end_of(oldest)?,
        };
        self.oldest.insert(log.log, (generation, end));
        let is_early = !has_expired(end.at, retention, now);
        Ok((is_over || !is_early).then_some(Due { generation, end, is_early }))
    }
}

pub(super) fn starts_expired(file: &Arc<Segment>, retention: Retention, now: Timestamp) -> io::Result<bool> {
    Ok(file.first()?.and_then(|row| row.timestamp()).is_some_and(|at| has_expired(at, retention, now)))
}

fn has_expired(at: Timestamp, retention: Retention, now: Timestamp) -> bool {
    now.duration_since(at) > SignedDuration::from_hours(24 * retention.keep_days)
}

/// The last row need not be the latest: a clock can be set back.
fn end_of(file: &Arc<Segment>) -> io::Result<End> {
    file.clone().rows_from(0).try_fold(End::default(), |End { seq, at }, row| {
        let row = row?;
        Ok(End { seq: seq.max(row.seq().unwrap_or(0)), at: at.max(row.timestamp().unwrap_or(at)) })
    })
}
