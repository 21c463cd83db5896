//! Checks a log's chain and names the first place where it breaks.
//!
//! Only two losses are sound: old files that a later row says were dropped, and an unfinished
//! last line.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::log::Log;
use super::position::Row;
use super::read::Snapshot;
use super::row::{self, Head, Link};
use super::shared::{self, SharedChain};
use crate::base::locale::{Language, say};

/// What checking one log found.
#[derive(Debug, Clone, Serialize)]
pub struct Verification {
    /// Which log.
    pub log: Log,
    /// In a fleet: whose chain it is, as its host's name and its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// How many lines it holds.
    pub rows: u64,
    /// The number of its oldest row: 1 until a file expires.
    pub first_seq: Option<u64>,
    /// Its last row, if it has rows and no fault.
    pub head: Option<Head>,
    /// The length of an unfinished last line, which a crash can leave and the next append removes.
    pub torn_bytes: u64,
    /// The first break in the chain.
    pub fault: Option<Fault>,
    /// Those of the hashes asked about that a row before any fault has.
    pub kept_heads_found: Vec<String>,
}

impl Verification {
    /// The finding in one sentence.
    pub fn describe(&self, language: Language) -> String {
        let log =
            self.log.file_name() + &self.machine.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let Some(Fault { kind, seq, file, line }) = &self.fault else {
            return match self.first_seq {
                None => say!(language, "audit-empty", log = log),
                Some(1) => say!(language, "audit-intact", log = log, rows = self.rows),
                Some(first) => {
                    say!(language, "audit-intact-rotated", log = log, rows = self.rows, first = first)
                }
            };
        };
        let key = match kind {
            FaultKind::Changed => "audit-changed",
            FaultKind::Removed => "audit-removed",
            FaultKind::Reordered => "audit-reordered",
            FaultKind::Newer => "audit-newer",
        };
        say!(language, key, log = log, seq = *seq, file = file, line = *line)
    }
}

/// A break in a chain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fault {
    /// What happened there.
    pub kind: FaultKind,
    /// The number of the first row that is not as it was written.
    pub seq: u64,
    /// The file in which that shows.
    pub file: String,
    /// The line in that file, from 1.
    pub line: u64,
}

/// The ways in which a chain breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The row does not match its own hash or the next row's link, or is no row at all.
    Changed,
    /// The row is nowhere in the log.
    Removed,
    /// The row stands later in the log, or an earlier one is repeated in its place.
    Reordered,
    /// A newer cedarchest wrote the row, so this one cannot check it.
    Newer,
}

impl Snapshot {
    /// Checks every row, looking out for `kept_heads`, hashes that were noted down earlier. `progress`
    /// is told the size of each row.
    pub fn verify(&self, kept_heads: &[String], mut progress: impl FnMut(u64)) -> io::Result<Verification> {
        let mut walk = Walk { kept_heads, ..Walk::default() };
        let mut torn_bytes = 0;
        for segment in &self.segments {
            let last = row::is_whole(&segment.unfinished.bytes).then(|| Ok(segment.unfinished.clone()));
            torn_bytes = if last.is_some() { 0 } else { segment.unfinished.bytes.len() as u64 };
            for (row, line) in segment.clone().rows_from(0).chain(last).zip(1..) {
                let row = row?;
                progress(row.bytes.len() as u64 + 1);
                walk.step(&row, &segment.name, line);
            }
        }
        Ok(Verification { torn_bytes, ..walk.end(self.log) })
    }

    /// The same for each machine's chain, of which a home's log has one.
    pub fn verify_each(
        &self,
        kept_heads: &[String],
        mut progress: impl FnMut(u64),
    ) -> io::Result<Vec<Verification>> {
        let Some(fleet) = &self.fleet else {
            return self.verify(kept_heads, progress).map(|only| vec![only]);
        };
        let (mut walks, name) = (BTreeMap::<String, Walk>::new(), self.log.file_name());
        shared::each_row(fleet, self.log, |machine, row| {
            progress(row.bytes.len() as u64 + 1);
            let walk =
                walks.entry(machine.to_owned()).or_insert_with(|| Walk { kept_heads, ..Walk::default() });
            walk.step(row, &name, walk.rows + 1);
        })?;
        let mut names = BTreeMap::new();
        for SharedChain { machine, host, dropped_through } in shared::chains(fleet, self.log)? {
            let walk = walks.entry(machine.clone()).or_default();
            walk.dropped_through = walk.dropped_through.max(dropped_through);
            names.insert(machine.clone(), format!("{host}, {machine}"));
        }
        let ended = |(machine, walk): (String, Walk)| Verification {
            machine: Some(names.remove(&machine).unwrap_or(machine)),
            ..walk.end(self.log)
        };
        Ok(walks.into_iter().map(ended).collect())
    }
}

/// The walk goes on past a fault, since later rows tell a moved row from a removed one, and expiry
/// from a missing start.
#[derive(Default)]
struct Walk<'a> {
    kept_heads: &'a [String],
    kept_heads_found: Vec<String>,
    rows: u64,
    /// The first line's row number and file.
    start: Option<(u64, &'a str)>,
    /// The last row before any fault, and where it stands.
    last: Option<Head>,
    last_place: (&'a str, u64),
    fault: Option<Fault>,
    lowest_seq: Option<u64>,
    dropped_through: u64,
}

impl<'a> Walk<'a> {
    fn step(&mut self, row: &Row, file: &'a str, line: u64) {
        self.rows += 1;
        let expected = self.last.as_ref().map_or(1, |last| last.seq.saturating_add(1));
        let at = |kind, seq, (file, line): (&str, u64)| Fault { kind, seq, file: file.to_owned(), line };
        let Some(link) = Link::of(&row.bytes).filter(Link::is_intact) else {
            let kind =
                if row::refuse_newer(&row.bytes).is_err() { FaultKind::Newer } else { FaultKind::Changed };
            self.fault.get_or_insert_with(|| at(kind, expected, (file, line)));
            return;
        };
        self.lowest_seq = Some(self.lowest_seq.map_or(link.seq, |lowest| lowest.min(link.seq)));
        self.dropped_through = self.dropped_through.max(row.dropped_through().unwrap_or(0));
        if let Some(fault) = &mut self.fault {
            if fault.kind == FaultKind::Removed && fault.seq == link.seq {
                fault.kind = FaultKind::Reordered;
            }
            return;
        }
        self.fault = match &self.last {
            None => {
                self.start = Some((link.seq, file));
                None
            }
            Some(_) if link.seq > expected => Some(at(FaultKind::Removed, expected, (file, line))),
            Some(_) if link.seq < expected => Some(at(FaultKind::Reordered, expected, (file, line))),
            // This row is sound and names another hash, so the one before it was rewritten, hash and all.
            Some(last) if link.prev != last.hash => Some(at(FaultKind::Changed, last.seq, self.last_place)),
            Some(_) => None,
        };
        if self.fault.is_none() {
            self.kept_heads_found.extend(self.kept_heads.iter().filter(|kept| *kept == link.hash).cloned());
            (self.last, self.last_place) = (Some(link.head()), (file, line));
        }
    }

    fn end(self, log: Log) -> Verification {
        let fault = self.missing_start().or(self.fault);
        Verification {
            log,
            machine: None,
            rows: self.rows,
            first_seq: self.start.map(|(seq, _)| seq),
            head: self.last.filter(|_| fault.is_none()),
            torn_bytes: 0,
            fault,
            kept_heads_found: self.kept_heads_found,
        }
    }

    /// The fault of a log that starts later than its own notes account for.
    fn missing_start(&self) -> Option<Fault> {
        let (first, file) = self.start?;
        let seq = self.dropped_through.saturating_add(1);
        let kind = if self.lowest_seq? <= seq { FaultKind::Reordered } else { FaultKind::Removed };
        (first > seq).then(|| Fault { kind, seq, file: file.to_owned(), line: 1 })
    }
}
