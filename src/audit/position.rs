//! A row as it is read, and its place in the log.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, ErrorKind};
use std::str::FromStr;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use serde_json::{Value, json};

use super::headline::Headline;
use super::masks::masked;
use super::row::{self, Link};

/// The fields that the log gives a row, and the first of its own, lie within this many bytes.
const EARLY_BYTES: usize = 200;

/// A place between two rows. It stays valid across rotations, and reads and prints as `3-1024`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub(super) generation: u64,
    pub(super) offset: u64,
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

/// One line of a log. Reading does not check the chain; verification does.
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

    /// As [`Row::parse`], of the row as it may be shown.
    pub fn parse_masked<T: DeserializeOwned>(&self) -> io::Result<T> {
        row::refuse_newer(&self.bytes)?;
        Ok(serde_json::from_slice(&self.masked())?)
    }

    /// The row as it may be shown: an earlier version stored secrets as they were.
    pub fn masked(&self) -> Cow<'_, [u8]> {
        masked(&self.bytes, None)
    }

    /// As [`Row::masked`], with the `actor`, `action` and `outcome` that an earlier version did not write.
    pub fn with_headline(&self) -> Cow<'_, [u8]> {
        let masked = self.masked();
        let row = serde_json::from_slice::<Value>(&masked).ok();
        let Some(mut row) = row.filter(|row| row.is_object() && row["actor"].is_null()) else {
            return masked;
        };
        let headline = json!(Headline::of_row(&row));
        headline.as_object().into_iter().flatten().for_each(|(name, value)| row[name] = value.clone());
        Cow::Owned(row.to_string().into_bytes())
    }

    /// `None` for a damaged row.
    pub fn seq(&self) -> Option<u64> {
        Link::of(&self.bytes).map(|link| link.seq)
    }

    /// `None` for a damaged row.
    pub fn timestamp(&self) -> Option<Timestamp> {
        let text = self.early_field(br#","timestamp":""#)?.split(|&byte| byte == b'"').next()?;
        str::from_utf8(text).ok()?.parse().ok()
    }

    /// Whether this is an event. In the decision log, that is the log's note of what it did to its files.
    pub fn is_event(&self) -> bool {
        self.early_field(br#","event_type":"#).is_some()
    }

    /// The last row that the log had deleted when it wrote this one, if this one says so.
    pub(super) fn dropped_through(&self) -> Option<u64> {
        row::number_after(b"", self.early_field(br#","dropped_through":"#)?).map(|(seq, _)| seq)
    }

    /// What follows `key`, if that is among the row's first fields.
    fn early_field(&self, key: &[u8]) -> Option<&[u8]> {
        let start = &self.bytes[..self.bytes.len().min(EARLY_BYTES)];
        Some(&self.bytes[memchr::memmem::find(start, key)? + key.len()..])
    }
}
