//! Reads a log as one sequence of rows, across its rotated files.
//!
//! A [`Snapshot`] holds its files open and takes no lock: appends and rotations go on meanwhile, and it
//! sees none of them.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use serde::Deserialize;

use super::lines::{Backwards, Forwards, Line};
use super::log::Log;
use super::row::{self, Link};
use super::segments;

/// How often the files may be rotated under a reader that is opening them.
const MAX_RETRIES: usize = 100;

/// A place between two rows. It stays valid across rotations, and reads and prints as `3-1024`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    generation: u64,
    offset: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.generation, self.offset)
    }
}

impl FromStr for Position {
    type Err = io::Error;

    fn from_str(text: &str) -> io::Result<Self> {
        text.split_once('-')
            .and_then(|(left, right)| {
                Some(Self { generation: left.parse().ok()?, offset: right.parse().ok()? })
            })
            .ok_or_else(|| io::Error::new(ErrorKind::InvalidInput, "not a position in a log"))
    }
}

/// One line of a log. Reading does not check the chain; [`Snapshot::verify`] does.
#[derive(Debug, Clone)]
pub struct Row {
    /// The line, without its line break.
    pub bytes: Vec<u8>,
    /// Just before this row.
    pub start: Position,
}

impl Row {
    /// Just after this row.
    pub fn end(&self) -> Position {
        Position { offset: self.start.offset + self.bytes.len() as u64 + 1, ..self.start }
    }

    /// Parses the row. Beside the appended fields it has `v`, `seq`, `id`, `timestamp`, `prev` and `hash`.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> io::Result<T> {
        row::refuse_newer(&self.bytes)?;
        Ok(serde_json::from_slice(&self.bytes)?)
    }
}

#[derive(Debug)]
pub(super) struct Segment {
    pub name: String,
    generation: u64,
    file: File,
    /// Where its last whole row ends.
    length: u64,
    /// What follows that, without a line break.
    pub unfinished: Row,
}

impl Segment {
    fn open(home: &Path, name: String, generation: u64) -> io::Result<Option<Self>> {
        let file = match segments::open(&home.join(&name), &mut OpenOptions::new()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let (length, bytes) = Backwards::new(file.metadata()?.len()).next(&file)?.unwrap_or_default();
        let unfinished = Row { bytes, start: Position { generation, offset: length } };
        Ok(Some(Self { name, generation, file, length, unfinished }))
    }

    fn row(&self, (offset, bytes): Line) -> Row {
        Row { bytes, start: Position { generation: self.generation, offset } }
    }

    pub(super) fn rows_from(self: Arc<Self>, offset: u64) -> impl Iterator<Item = io::Result<Row>> {
        let mut lines = Forwards::new(offset, self.length);
        until_error(move || Ok(lines.next(&self.file)?.map(|line| self.row(line))))
    }

    fn rows_before(self: Arc<Self>, offset: u64) -> impl Iterator<Item = io::Result<Row>> {
        let end = offset.min(self.length);
        let mut lines = Backwards::new(end);
        let reaches_end = move |row: &Row| row.end().offset > end;
        until_error(move || Ok(lines.next(&self.file)?.map(|line| self.row(line))))
            .filter(move |row| !row.as_ref().is_ok_and(reaches_end))
    }
}

fn until_error(mut next: impl FnMut() -> io::Result<Option<Row>>) -> impl Iterator<Item = io::Result<Row>> {
    let mut failed = false;
    std::iter::from_fn(move || {
        let item = if failed { None } else { next().transpose() };
        failed = !matches!(item, Some(Ok(_)));
        item
    })
}

/// A log at one moment.
#[derive(Debug)]
pub struct Snapshot {
    pub(super) log: Log,
    /// Oldest first.
    pub(super) segments: Vec<Arc<Segment>>,
}

impl Snapshot {
    pub(super) fn take(home: &Path, log: Log) -> io::Result<Self> {
        if !home.try_exists()? {
            return Ok(Self { log, segments: Vec::new() });
        }
        for _ in 0..MAX_RETRIES {
            let rotated = segments::rotated(home, log)?;
            let mut opened = Vec::new();
            for &generation in &rotated {
                opened.extend(Segment::open(home, segments::rotated_name(log, generation), generation)?);
            }
            opened.extend(Segment::open(home, log.file_name(), segments::live_generation(&rotated))?);
            if segments::rotated(home, log)? == rotated {
                return Ok(Self { log, segments: opened.into_iter().map(Arc::new).collect() });
            }
        }
        Err(io::Error::other("the log is being rotated faster than it can be opened; try again"))
    }

    /// The rows after `from`, or all of them, oldest first.
    pub fn oldest_first(&self, from: Option<Position>) -> impl Iterator<Item = io::Result<Row>> + use<> {
        let from = from.unwrap_or_default();
        self.segments
            .clone()
            .into_iter()
            .filter(move |segment| segment.generation >= from.generation)
            .flat_map(move |segment| {
                let offset = if segment.generation == from.generation { from.offset } else { 0 };
                segment.rows_from(offset)
            })
    }

    /// The rows before `before`, or all of them, newest first.
    pub fn newest_first(&self, before: Option<Position>) -> impl Iterator<Item = io::Result<Row>> + use<> {
        let before = before.unwrap_or_else(|| self.end());
        let earlier = self.segments.clone().into_iter().filter(move |s| s.generation <= before.generation);
        earlier.rev().flat_map(move |segment| {
            let offset = if segment.generation == before.generation { before.offset } else { u64::MAX };
            segment.rows_before(offset)
        })
    }

    /// Just after the last row. To follow a log, pass this to a later snapshot's `oldest_first`.
    pub fn end(&self) -> Position {
        let end = |last: &Arc<Segment>| Position { generation: last.generation, offset: last.length };
        self.segments.last().map(end).unwrap_or_default()
    }

    /// The size of all rows.
    pub fn total_bytes(&self) -> u64 {
        self.bytes_before(self.end())
    }

    /// The size of the rows before `position`: progress towards [`Snapshot::total_bytes`].
    pub fn bytes_before(&self, position: Position) -> u64 {
        let part = |segment: &Arc<Segment>| match segment.generation.cmp(&position.generation) {
            std::cmp::Ordering::Less => segment.length,
            std::cmp::Ordering::Equal => position.offset.min(segment.length),
            std::cmp::Ordering::Greater => 0,
        };
        self.segments.iter().map(part).sum()
    }

    /// The row with this id, unless rotation has dropped it. Reads at most one file through.
    pub fn find(&self, id: &str) -> io::Result<Option<Row>> {
        let Some(seq) = id.split_once('-').and_then(|(seq, _)| seq.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let wanted = format!(r#","seq":{seq},"id":"{id}","#);
        let after_version = br#"{"v":1"#.len();
        for segment in self.segments.iter().rev() {
            let first = segment.clone().rows_from(0).next().transpose()?;
            if first.is_none_or(|row| Link::of(&row.bytes).is_some_and(|link| link.seq > seq)) {
                continue;
            }
            let has_id = |row: &Row| {
                row.bytes.get(after_version..).is_some_and(|rest| rest.starts_with(wanted.as_bytes()))
            };
            return segment.clone().rows_from(0).find(|row| row.as_ref().map_or(true, has_id)).transpose();
        }
        Ok(None)
    }

    /// Each file's name, the size of its whole rows, and those rows.
    pub fn files(&self) -> impl Iterator<Item = (&str, u64, impl Read)> {
        self.segments.iter().map(|segment| {
            let rows = FromStart { file: &segment.file, offset: 0 }.take(segment.length);
            (segment.name.as_str(), segment.length, rows)
        })
    }
}

/// Reads a shared handle without moving its cursor.
struct FromStart<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for FromStart<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
