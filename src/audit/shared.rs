//! A fleet's logs, read from its database as if they were a home's files. A position means the same on every gateway.

use std::io::{self, Read};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::lines::Seekable;
use super::log::Log;
use super::position::{Position, Row};
use crate::base::Refusal;
use crate::home::Retention;
use crate::home::fleet::Fleet;
use crate::sql::{Lane, Sql, SqlResult, SqlRow, values};

/// What one round trip fetches, in the direction of the reading.
const WINDOW_BYTES: u64 = 256 << 10;

/// One generation of a log.
#[derive(Debug)]
pub(super) struct SharedSegment {
    fleet: Arc<Fleet>,
    log: Log,
    pub generation: u64,
    pub length: u64,
    pub latest_ms: i64,
    /// The bytes that were fetched last, and where they start.
    window: Mutex<(u64, Vec<u8>)>,
}

/// One machine's chain within a fleet's log.
pub(super) struct SharedChain {
    pub machine: String,
    pub host: String,
    /// The last row that the fleet has dropped for its age.
    pub dropped_through: u64,
}

fn ask<T>(fleet: &Fleet, query: impl FnOnce(Sql) -> SqlResult<T>) -> io::Result<T> {
    fleet.postgres.with(Lane::Brief, query).map_err(|error| io::Error::other(Refusal::from(error)))
}

fn count(row: &SqlRow, column: usize) -> SqlResult<u64> {
    row.get(column).map(i64::unsigned_abs)
}

impl SharedSegment {
    pub fn all(fleet: &Arc<Fleet>, log: Log) -> io::Result<Vec<Self>> {
        let segment = |row: &SqlRow| {
            let (generation, length, latest_ms) = (count(row, 0)?, count(row, 1)?, row.get(2)?);
            Ok(Self {
                fleet: Arc::clone(fleet),
                log,
                generation,
                length,
                latest_ms,
                window: Mutex::default(),
            })
        };
        let query = "SELECT generation, length, latest_ms FROM log_files WHERE log = ? ORDER BY generation";
        ask(fleet, |db| db.all(query, values![log.stem()], segment))
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut window = self.window.lock();
        if buffer.is_empty() || offset >= self.length {
            return Ok(0);
        } else if !(window.0..window.0 + window.1.len() as u64).contains(&offset) {
            let is_backwards = offset < window.0 || (window.1.is_empty() && offset > 0);
            let from = if is_backwards { offset.saturating_sub(WINDOW_BYTES) } else { offset };
            *window =
                self.fetch(from, offset + if is_backwards { buffer.len() as u64 } else { WINDOW_BYTES })?;
        }
        let rest = offset
            .checked_sub(window.0)
            .and_then(|at| window.1.get(at as usize..))
            .filter(|it| !it.is_empty());
        rest.ok_or_else(|| {
            io::Error::other("it has expired meanwhile, or rows were taken out of the database")
        })?
        .read(buffer)
    }

    /// Each reader has a window of its own, which goes with it.
    pub fn reader(&self) -> Self {
        Self { fleet: Arc::clone(&self.fleet), window: Mutex::default(), ..*self }
    }

    fn fetch(&self, from: u64, to: u64) -> io::Result<(u64, Vec<u8>)> {
        let query = "SELECT start, bytes FROM log_parts WHERE log = ?1 AND generation = ?2 AND start <= ?4 AND start >= (
            SELECT max(start) FROM log_parts WHERE log = ?1 AND generation = ?2 AND start <= ?3) ORDER BY start";
        let range = values![self.log.stem(), self.generation as i64, from as i64, to as i64];
        let parts: Vec<(u64, Vec<u8>)> =
            ask(&self.fleet, |db| db.all(query, range, |row| Ok((count(row, 0)?, row.get(1)?))))?;
        let (start, mut bytes) = (parts.first().map_or(0, |part| part.0), Vec::new());
        for (at, part) in parts {
            if at != start + bytes.len() as u64 {
                break;
            }
            bytes.extend(part);
        }
        Ok((start, bytes))
    }
}

pub(super) fn chains(fleet: &Fleet, log: Log) -> io::Result<Vec<SharedChain>> {
    let query = "SELECT machine, host, dropped_through FROM chains WHERE log = ? AND sent != '' ORDER BY host, machine";
    let chain = |row: &SqlRow| {
        Ok(SharedChain { machine: row.get(0)?, host: row.get(1)?, dropped_through: count(row, 2)? })
    };
    ask(fleet, |db| db.all(query, values![log.stem()], chain))
}

/// Hands `take` every row in the order of arrival, with its machine.
pub(super) fn each_row(fleet: &Fleet, log: Log, mut take: impl FnMut(&str, &Row)) -> io::Result<()> {
    let query = "SELECT generation, start, bytes, machine FROM log_parts
        WHERE log = ?1 AND (generation, start) > (?2, ?3) ORDER BY log, generation, start LIMIT 100";
    let mut after = (0, 0);
    loop {
        let parts: Vec<(Part, String)> = ask(fleet, |db| {
            db.all(query, values![log.stem(), after.0, after.1], |row| Ok((Part::of(row)?, row.get(3)?)))
        })?;
        let Some((Part { start, .. }, _)) = parts.last() else { return Ok(()) };
        after = (start.generation as i64, start.offset as i64);
        parts.iter().for_each(|(part, machine)| part.rows().for_each(|row| take(machine, &row)));
    }
}

/// The rows of all machines that lie in a part with this number.
pub(super) fn rows_around(fleet: &Fleet, log: Log, seq: u64) -> io::Result<Vec<Row>> {
    let query = "SELECT generation, start, bytes FROM log_parts WHERE log = ?1 AND first_seq <= ?2 AND ?2 <= last_seq";
    let parts: Vec<Part> = ask(fleet, |db| db.all(query, values![log.stem(), seq as i64], Part::of))?;
    Ok(parts.iter().flat_map(Part::rows).collect())
}

/// Drops the oldest generations whose every row is past its age, and notes how far each chain was dropped.
pub(super) fn drop_expired(
    fleet: &Fleet,
    log: Log,
    retention: Retention,
    now: Timestamp,
) -> Result<(), Refusal> {
    // The empty one that follows keeps the count of generations, and lets a quiet log's rows expire.
    let close = "INSERT INTO log_files SELECT log, generation + 1, 0, 0 FROM (
            SELECT * FROM log_files WHERE log = ?1 ORDER BY generation DESC LIMIT 1) AS last
        WHERE length > 0 AND begun_ms < ?2 ON CONFLICT DO NOTHING";
    let drop = "WITH file AS (
            DELETE FROM log_files WHERE log = ?1 AND latest_ms < ?2
            AND generation = (SELECT min(generation) FROM log_files WHERE log = ?1)
            AND generation < (SELECT max(generation) FROM log_files WHERE log = ?1) RETURNING generation
        ), parts AS (
            DELETE FROM log_parts WHERE log = ?1 AND generation = (SELECT generation FROM file) RETURNING machine, last_seq
        )
        UPDATE chains SET dropped_through = greatest(dropped_through, through)
        FROM (SELECT machine, max(last_seq) AS through FROM parts GROUP BY machine) AS dropped
        WHERE log = ?1 AND chains.machine = dropped.machine";
    let expired = values![log.stem(), now.as_millisecond() - retention.keep_days * 86_400_000];
    Ok(fleet.postgres.with(Lane::Brief, |db| db.run(close, expired).and_then(|()| db.run(drop, expired)))?)
}

struct Part {
    start: Position,
    bytes: Vec<u8>,
}

impl Part {
    fn of(row: &SqlRow) -> SqlResult<Self> {
        Ok(Self {
            start: Position { generation: count(row, 0)?, offset: count(row, 1)? },
            bytes: row.get(2)?,
        })
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        self.bytes.split_inclusive(|byte| *byte == b'\n').scan(self.start, |start, line| {
            let row = Row { bytes: line.strip_suffix(b"\n").unwrap_or(line).to_vec(), start: *start };
            *start = row.end();
            Some(row)
        })
    }
}

impl Seekable for SharedSegment {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        SharedReader(self, offset).read_exact(buffer)
    }
}

/// From an offset on.
pub(super) struct SharedReader<S>(pub S, pub u64);

impl<S: std::borrow::Borrow<SharedSegment>> Read for SharedReader<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.borrow().read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
    }
}
