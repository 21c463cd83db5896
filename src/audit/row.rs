//! The format of one row.
//!
//! A row is one line of JSON that opens with `{"v":1,"seq":N,` and closes with
//! `,"prev":"…","hash":"…"}`. Its hash is the SHA-256 of its bytes before `,"hash"`, so checking it
//! needs no canonical form of JSON, and the chain can be followed without parsing the middle.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};

use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::cuts::shortened;
use super::masks::{Salt, masked};

const VERSION: u64 = 1;
const HASH_DIGITS: usize = 64;
const PREV_KEY: &[u8] = br#","prev":""#;
const HASH_KEY: &[u8] = br#","hash":""#;
/// More than the fields that the log itself adds to a row can take.
const FRAME_BYTES: usize = 320;

/// No longer row is written.
pub const MAX_ROW_BYTES: usize = 8 << 10;

/// The end of a chain. Whoever keeps it elsewhere can later tell whether the rows up to it still stand.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Head {
    /// The row's number; the first row of a log is 1.
    pub seq: u64,
    /// The row's hash, in hexadecimal.
    pub hash: String,
}

impl Head {
    /// What the first row follows.
    pub(super) fn origin() -> Self {
        Self { seq: 0, hash: "0".repeat(HASH_DIGITS) }
    }
}

/// A caller's JSON object and its time. It is serialised, masked and cut before any lock is taken.
#[derive(Debug)]
pub(super) struct Unsealed {
    at: Timestamp,
    fields: Vec<u8>,
    /// Whether the live file is closed before this row, however short it is.
    pub starts_a_file: bool,
    /// Whether a log that is synced is synced after this row.
    pub is_synced: bool,
}

impl Unsealed {
    pub(super) fn of(at: Timestamp, value: &impl Serialize, salt: &Salt) -> io::Result<Self> {
        let unfit =
            || io::Error::new(ErrorKind::InvalidInput, "a log row must be a small JSON object on one line");
        let mut fields = Vec::with_capacity(2048);
        serde_json::to_writer(&mut fields, value)?;
        if fields.first() != Some(&b'{') || memchr::memchr(b'\n', &fields).is_some() {
            return Err(unfit());
        }
        if let Cow::Owned(masked) = masked(&fields, Some(salt)) {
            fields = masked;
        }
        let room = MAX_ROW_BYTES - FRAME_BYTES;
        if fields.len() > room {
            fields = shortened(&serde_json::from_slice(&fields)?, room).ok_or_else(unfit)?;
        }
        Ok(Self { at, fields, starts_a_file: false, is_synced: true })
    }

    /// An upper bound on the length of the row that this makes.
    pub(super) fn bytes(&self) -> usize {
        self.fields.len() + FRAME_BYTES
    }
}

/// A row ready to be written.
pub(super) struct Sealed {
    pub line: Vec<u8>,
    pub id: String,
    pub head: Head,
}

/// Makes the row that follows `prev`. `torn_bytes` is the length of an unfinished line that was cut off before it.
pub(super) fn seal(prev: &Head, row: &Unsealed, torn_bytes: Option<u64>) -> io::Result<Sealed> {
    let (seq, at) = (prev.seq.saturating_add(1), row.at);
    // The number finds the row; the random part keeps ids apart when a log is started afresh.
    let id = format!("{seq}-{:06x}", RandomState::new().hash_one(seq) & 0xff_ffff);
    let mut line = Vec::with_capacity(row.bytes());
    write!(line, r#"{{"v":{VERSION},"seq":{seq},"id":"{id}","timestamp":"{at:.6}""#)?;
    if let Some(bytes) = torn_bytes {
        write!(line, r#","torn_bytes":{bytes}"#)?;
    }
    if let [b'{', inner @ .., b'}'] = row.fields.as_slice()
        && !inner.is_empty()
    {
        line.push(b',');
        line.extend_from_slice(inner);
    }
    write!(line, r#","prev":"{}""#, prev.hash)?;
    let hash = hex::encode(Sha256::digest(&line));
    writeln!(line, r#","hash":"{hash}"}}"#)?;
    Ok(Sealed { line, id, head: Head { seq, hash } })
}

/// What a line claims about its place in the chain.
pub(super) struct Link<'a> {
    pub seq: u64,
    pub prev: &'a str,
    pub hash: &'a str,
    hashed: &'a [u8],
}

impl<'a> Link<'a> {
    /// `None` if the line is not shaped like a row of this version.
    pub(super) fn of(line: &'a [u8]) -> Option<Self> {
        let (VERSION, rest) = number_after(br#"{"v":"#, line)? else { return None };
        let (seq, _) = number_after(br#","seq":"#, rest)?;
        let (hashed, hash) = closing_hash(HASH_KEY, line.strip_suffix(b"}")?)?;
        let (_, prev) = closing_hash(PREV_KEY, hashed)?;
        Some(Self { seq, prev, hash, hashed })
    }

    /// Whether the row still has the bytes that its hash was made from.
    pub(super) fn is_intact(&self) -> bool {
        hex::encode(Sha256::digest(self.hashed)) == self.hash
    }

    pub(super) fn head(&self) -> Head {
        Head { seq: self.seq, hash: self.hash.to_owned() }
    }
}

/// Whether a last line that has no line break is a row all the same. No part of a row is valid JSON, so a crash
/// cannot be the excuse for one that is.
pub(super) fn is_whole(line: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
}

/// Fails for a line that a newer cedarchest wrote.
pub(super) fn refuse_newer(line: &[u8]) -> io::Result<()> {
    match number_after(br#"{"v":"#, line) {
        Some((version, _)) if version > VERSION => Err(io::Error::new(
            ErrorKind::Unsupported,
            format!(
                "a newer cedarchest wrote this log (format {version}; this one knows {VERSION}). \
                 Upgrade cedarchest"
            ),
        )),
        _ => Ok(()),
    }
}

pub(super) fn number_after<'a>(key: &[u8], bytes: &'a [u8]) -> Option<(u64, &'a [u8])> {
    let rest = bytes.strip_prefix(key)?;
    let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

/// Splits `…,"key":"<hash>"` into what stands before the key, and the hash.
fn closing_hash<'a>(key: &[u8], bytes: &'a [u8]) -> Option<(&'a [u8], &'a str)> {
    let (rest, hash) = bytes.strip_suffix(b"\"")?.split_last_chunk::<HASH_DIGITS>()?;
    hash.iter().all(u8::is_ascii_hexdigit).then_some((rest.strip_suffix(key)?, str::from_utf8(hash).ok()?))
}
