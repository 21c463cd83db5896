//! Answers questions about a log from its digests, and opens only the files that have a row which is asked for.
//!
//! Each answer takes a bounded time, however long the log is, and says where it had to stop.

use std::io;
use std::ops::ControlFlow;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Serialize;

use super::digests::Content;
use super::entry::Entry;
use super::gist::{Filter, Gist, Sums};
use super::log::Log;
use super::logs::Logs;
use super::position::{Position, Row};
use super::segment::Segment;

/// Rows that are read to make the digests which are not stored yet: the live file, and the one just closed.
const UNDIGESTED_BYTES: u64 = 64 << 20;
/// Digests are read until they stand for so many bytes of rows.
const COUNTED_BYTES: u64 = 2 << 30;
/// No further file is opened for a page once so much has been gone through.
const PAGE_SCAN_BYTES: u64 = 64 << 20;

/// The rows of one log that pass a filter, among those that its reader may see.
#[derive(Clone, Copy)]
pub struct LogSurvey<'a> {
    pub logs: &'a Logs,
    pub filter: &'a Filter,
    /// Is given a row's teams.
    pub may_see: &'a dyn Fn(&[String]) -> bool,
}

/// Some rows, newest first.
#[derive(Debug, Clone, Serialize)]
pub struct Page<E> {
    pub entries: Vec<E>,
    /// Where the next page starts, as a [`Position`]. A short page can have one too.
    pub next_cursor: Option<String>,
    /// On the last page of a log whose older rows have gone: the time of its first.
    pub kept_from: Option<Timestamp>,
    /// How many damaged rows were passed over. Verification names them.
    pub damaged: usize,
}

impl LogSurvey<'_> {
    /// Hands `count` each minute of each kind of row, in no order. Gives the time before which it did not count, if
    /// there is more.
    pub fn count(
        self,
        log: Log,
        mut count: impl FnMut(Timestamp, &Gist, Sums),
    ) -> io::Result<Option<Timestamp>> {
        let (rows, minutes) = (self.logs.read(log)?, self.filter.minutes());
        let (mut allowance, mut counted, mut from) = (UNDIGESTED_BYTES, 0, None);
        for file in rows.segments.iter().rev() {
            match self.logs.digests.of(&rows, file, &minutes, &mut allowance)? {
                Content::Nothing => {}
                Content::Known(digest) if counted < COUNTED_BYTES => {
                    counted += digest.length;
                    for (minute, gist, sums) in digest.within(minutes.clone(), |gist| self.admits(gist)) {
                        count(
                            Timestamp::from_second(minute.saturating_mul(60)).unwrap_or_default(),
                            gist,
                            sums,
                        );
                    }
                }
                _ => {
                    let first = from.map(Segment::first).transpose()?;
                    let first = first.flatten().and_then(|row| row.timestamp()).unwrap_or(Timestamp::MAX);
                    return Ok(
                        Some(first).filter(|first| self.filter.since.is_none_or(|since| since < *first))
                    );
                }
            }
            from = Some(file);
        }
        Ok(None)
    }

    /// Up to `limit` rows, newest first. `cursor` is an earlier page's `next_cursor`.
    pub fn page<E: Entry>(self, cursor: Option<&str>, limit: usize) -> io::Result<Page<E>> {
        let (rows, minutes) = (self.logs.read(E::LOG)?, self.filter.minutes());
        let before = cursor.map(str::parse::<Position>).transpose()?.unwrap_or(rows.end());
        let (needles, mut page) = (
            self.filter.needles(),
            Page { entries: Vec::new(), next_cursor: None, kept_from: None, damaged: 0 },
        );
        let needles: Vec<Finder> = needles.iter().map(Finder::new).collect();
        let (mut allowance, mut counted, mut scanned) = (UNDIGESTED_BYTES, 0, 0);
        for file in rows.segments.iter().rev().filter(|file| file.generation <= before.generation) {
            let end = before.min(Position { generation: file.generation, offset: file.length() });
            if counted >= COUNTED_BYTES {
                return Ok(Page { next_cursor: Some(end.to_string()), ..page });
            }
            match self.logs.digests.of(&rows, file, &minutes, &mut allowance)? {
                Content::Nothing => continue,
                Content::Known(digest) => {
                    counted += digest.length;
                    if digest.damaged == 0
                        && digest.within(minutes.clone(), |gist| self.admits(gist)).next().is_none()
                    {
                        continue;
                    }
                }
                Content::Unknown => {}
            }
            if scanned >= PAGE_SCAN_BYTES {
                return Ok(Page { next_cursor: Some(end.to_string()), ..page });
            }
            scanned += end.offset;
            for row in file.clone().rows_before(end.offset) {
                let row = row?;
                if self.add(&row, &needles, &mut page, limit).is_break() {
                    return Ok(Page { next_cursor: Some(row.end().to_string()), ..page });
                }
            }
        }
        let kept_from = rows.kept_from()?.map(|(_, at)| at);
        Ok(Page {
            kept_from: kept_from.filter(|at| self.filter.since.is_none_or(|since| since < *at)),
            ..page
        })
    }

    /// Breaks at a row that the page has no room for.
    fn add<E: Entry>(
        self,
        row: &Row,
        needles: &[Finder],
        page: &mut Page<E>,
        limit: usize,
    ) -> ControlFlow<()> {
        let is_ruled_out = |at| {
            !self.filter.is_in_time(at) || needles.iter().any(|needle| needle.find(&row.bytes).is_none())
        };
        if row.timestamp().is_some_and(is_ruled_out) || (E::LOG == Log::Decisions && row.is_event()) {
            return ControlFlow::Continue(());
        }
        let entry =
            Gist::of(E::LOG, row).and_then(|(gist, _)| self.admits(&gist).then(|| E::of(row)).transpose());
        match entry {
            Ok(Some(_)) if page.entries.len() >= limit => return ControlFlow::Break(()),
            Ok(entry) => page.entries.extend(entry),
            Err(_) => page.damaged += 1,
        }
        ControlFlow::Continue(())
    }

    fn admits(self, gist: &Gist) -> bool {
        self.filter.admits(gist) && (self.may_see)(&gist.teams)
    }
}

impl Logs {
    /// Differs after every decision but an operator's or a scraper's, so a page that watches it does not move it.
    pub fn pulse(&self) -> io::Result<String> {
        let rows = self.read(Log::Decisions)?;
        let Some(live) = rows.segments.last() else { return Ok(String::new()) };
        let content = self.digests.of(&rows, live, &(i64::MIN..=i64::MAX), &mut { UNDIGESTED_BYTES })?;
        let decisions = if let Content::Known(digest) = content { digest.pulse } else { live.length() };
        Ok(format!("{}-{decisions}", live.generation))
    }
}
