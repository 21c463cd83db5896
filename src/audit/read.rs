//! Reads a log as one sequence of rows, across its rotated files.
//!
//! A [`Snapshot`] takes no lock: appends, rotations and compression go on meanwhile, and it sees none of them.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::log::Log;
use super::position::{Position, Row};
use super::segment::Segment;
use super::segments::{self, Closed, Form};
use super::shared::{self, SharedSegment};
use crate::home::fleet::Fleet;

/// How often the files may be rotated under a reader that is opening them.
const MAX_RETRIES: usize = 100;
/// So many of the oldest files are held open, since they may expire while the log is being read.
const HELD_FILES: usize = 8;

/// A log at one moment.
#[derive(Debug)]
pub struct Snapshot {
    pub(super) log: Log,
    /// Oldest first.
    pub(super) segments: Vec<Arc<Segment>>,
    /// There if it is a whole fleet's log, in which each machine has a chain and counts its own rows.
    pub(super) fleet: Option<Arc<Fleet>>,
}

impl Snapshot {
    pub(super) fn take(home: &Path, log: Log) -> io::Result<Self> {
        if !home.try_exists()? {
            return Ok(Self { log, segments: Vec::new(), fleet: None });
        }
        for _ in 0..MAX_RETRIES {
            let closed = segments::closed(home, log)?;
            let live = Closed { generation: segments::live_generation(&closed), form: Form::Plain };
            let mut opened = Vec::new();
            for &file in &closed {
                opened.extend(Segment::open(home, file.name(log), file)?);
            }
            opened.extend(Segment::open(home, log.file_name(), live)?);
            opened.iter_mut().take(HELD_FILES).for_each(Segment::hold);
            if segments::closed(home, log)? == closed {
                return Ok(Self { log, segments: opened.into_iter().map(Arc::new).collect(), fleet: None });
            }
        }
        Err(io::Error::other("the log is being rotated faster than it can be opened; try again"))
    }

    pub(super) fn of_a_fleet(fleet: &Arc<Fleet>, log: Log) -> io::Result<Self> {
        let all = SharedSegment::all(fleet, log)?;
        let live = all.last().map(|last| last.generation);
        let segment = |it: SharedSegment| {
            let closed = Closed { generation: it.generation, form: Form::Plain };
            let name = if Some(it.generation) == live { log.file_name() } else { closed.name(log) };
            Arc::new(Segment::of_a_fleet(name, it))
        };
        Ok(Self { log, segments: all.into_iter().map(segment).collect(), fleet: Some(Arc::clone(fleet)) })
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
        let end = |last: &Arc<Segment>| Position { generation: last.generation, offset: last.length() };
        self.segments.last().map(end).unwrap_or_default()
    }

    /// The size of all rows.
    pub fn total_bytes(&self) -> u64 {
        self.bytes_before(self.end())
    }

    /// The size of the rows before `position`: progress towards [`Snapshot::total_bytes`].
    pub fn bytes_before(&self, position: Position) -> u64 {
        let part = |segment: &Arc<Segment>| match segment.generation.cmp(&position.generation) {
            std::cmp::Ordering::Less => segment.length(),
            std::cmp::Ordering::Equal => position.offset.min(segment.length()),
            std::cmp::Ordering::Greater => 0,
        };
        self.segments.iter().map(part).sum()
    }

    /// The size on disk of all files but the live one.
    pub fn closed_bytes(&self) -> u64 {
        self.closed().map(|segment| segment.stored_bytes).sum()
    }

    pub(super) fn closed(&self) -> impl Iterator<Item = &Arc<Segment>> {
        let live = self.log.file_name();
        self.segments.iter().filter(move |segment| segment.name != live)
    }

    /// The number and time of the oldest row, if older ones have gone.
    pub fn kept_from(&self) -> io::Result<Option<(u64, Timestamp)>> {
        let first = self.oldest_first(None).next().transpose()?;
        Ok(first.and_then(|row| row.seq().filter(|&seq| seq > 1).zip(row.timestamp())))
    }

    /// A place before every row of `since` or later: the start of the first file that has been written since.
    pub fn before_time(&self, since: Timestamp) -> Position {
        // A file's time is coarser than a row's.
        let is_later = |it: &&Arc<Segment>| it.modified_second >= since.as_second() - 2;
        start_of(self.segments.iter().find(is_later).or(self.segments.last()))
    }

    /// The start of the file that holds the row with this number.
    pub fn before_seq(&self, seq: u64) -> io::Result<Position> {
        for segment in self.segments.iter().rev() {
            if segment.first()?.and_then(|row| row.seq()).is_some_and(|first| first <= seq) {
                return Ok(start_of(Some(segment)));
            }
        }
        Ok(Position::default())
    }

    /// How long the file of this generation is; 0 if there is none.
    pub(super) fn length_of(&self, generation: u64) -> u64 {
        self.segments.iter().find(|file| file.generation == generation).map_or(0, |file| file.length())
    }

    /// The row with this id, unless it has expired. Reads at most one file through.
    pub fn find(&self, id: &str) -> io::Result<Option<Row>> {
        let Some(seq) = id.split_once('-').and_then(|(seq, _)| seq.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let wanted = format!(r#"{{"v":1,"seq":{seq},"id":"{id}","#);
        if let Some(fleet) = &self.fleet {
            return Ok(shared::rows_around(fleet, self.log, seq)?
                .into_iter()
                .find(|row| row.bytes.starts_with(wanted.as_bytes())));
        }
        let from = self.before_seq(seq)?;
        let file = self.segments.iter().find(|segment| segment.generation >= from.generation);
        let mut rows = file.into_iter().flat_map(|segment| segment.clone().rows_from(0));
        rows.find(|row| row.as_ref().map_or(true, |row| row.bytes.starts_with(wanted.as_bytes()))).transpose()
    }

    /// Each file's name, and the size and bytes of its whole rows as they are stored.
    pub fn files(&self) -> impl Iterator<Item = (&str, u64, impl Read)> {
        self.segments.iter().map(|it| (it.name.as_str(), it.stored_bytes, Opened(it.stored(0))))
    }
}

fn start_of(segment: Option<&Arc<Segment>>) -> Position {
    Position { generation: segment.map_or(0, |segment| segment.generation), offset: 0 }
}

/// Leaves the failure to open a file to whoever reads it.
struct Opened<R>(io::Result<R>);

impl<R: Read> Read for Opened<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.as_mut().map_err(|error| io::Error::other(error.to_string()))?.read(buffer)
    }
}
