//! Keeps the digest of each file of the logs: on disk once the file is closed, and in memory until then.
//!
//! A digest holds nothing that its file does not, so any of them can be deleted. It is then made again.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::log::Log;
use super::read::Snapshot;
use super::segment::Segment;
use crate::home::durable;

pub const DIGESTS_FOLDER: &str = "log_digests";
/// A digest of any other format is made again.
const FORMAT: u32 = 1;
/// More than a [`Label`] takes.
const LABEL_BYTES: u64 = 64;
/// A backlog, as after a restore, must not hold up the rest of the logs' upkeep.
const STORED_IN_ONE_PASS: usize = 16;
const FILES_IN_MEMORY: usize = 3;

/// What a stored digest starts with.
#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    /// The length and the time of its file. A log that is started afresh uses the names again.
    of: (u64, i64),
    span: Option<(i64, i64)>,
}

#[derive(Debug)]
pub(super) struct Digests {
    folder: PathBuf,
    /// For each log, by generation.
    unstored: [Mutex<BTreeMap<u64, Arc<Digest>>>; 2],
}

/// What a file has in some stretch of time.
pub(super) enum Content {
    Nothing,
    Known(Arc<Digest>),
    /// Finding out would take reading more than was allowed.
    Unknown,
}

impl Digests {
    pub fn new(home: &Path) -> Self {
        Self { folder: home.join(DIGESTS_FOLDER), unstored: Default::default() }
    }

    /// Each machine makes its own of a fleet's logs.
    pub fn of_a_fleet(home: &Path) -> Self {
        Self { folder: home.join(DIGESTS_FOLDER).join("fleet"), unstored: Default::default() }
    }

    /// Takes the bytes of rows that it has to read from `allowance`.
    pub fn of(
        &self,
        log: &Snapshot,
        file: &Arc<Segment>,
        minutes: &RangeInclusive<i64>,
        allowance: &mut u64,
    ) -> io::Result<Content> {
        let unstored = &self.unstored[log.log as usize];
        if let Some(content) = self.stored(log.log, file, minutes) {
            unstored.lock().remove(&file.generation);
            return Ok(content);
        }
        let mut unstored = unstored.lock();
        let mut digest = unstored.get(&file.generation).cloned().unwrap_or_default();
        // Another reader may only have been here with a later snapshot.
        if digest.length > file.length() && self.anew(log)?.length_of(file.generation) < digest.length {
            digest = Arc::default();
        }
        let behind = file.length().saturating_sub(digest.length);
        let Some(left) = allowance.checked_sub(behind) else { return Ok(Content::Unknown) };
        *allowance = left;
        unstored.remove(&file.generation);
        if behind > 0 {
            Arc::make_mut(&mut digest).catch_up(log.log, file)?;
        }
        unstored.insert(file.generation, digest.clone());
        unstored.retain(|generation, _| *generation <= log.end().generation + 1);
        while unstored.len() > FILES_IN_MEMORY {
            unstored.pop_first();
        }
        Ok(Content::Known(digest))
    }

    /// Stores the digests that closed files lack, newest first, and deletes those whose files have gone.
    pub fn store_missing(&self, log: &Snapshot) -> io::Result<()> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(log.log.stem()));
        let mut stored: HashSet<PathBuf> = ours.map(|entry| entry.path()).collect();
        let missing: Vec<_> = log.closed().filter(|file| !stored.remove(&self.path(log.log, file))).collect();
        stored.iter().try_for_each(fs::remove_file)?;
        for file in missing.into_iter().rev().take(STORED_IN_ONE_PASS) {
            let mut digest = Digest::default();
            // What cannot be read is for verification to report. Views are led to it, and say so.
            digest.damaged += usize::from(digest.catch_up(log.log, file).is_err());
            let label = Label { format: FORMAT, of: identity(file), span: digest.span() };
            durable::replace_file(&self.path(log.log, file), [sealed(&label)?, sealed(&digest)?].concat())?;
        }
        Ok(())
    }

    fn stored(&self, log: Log, file: &Segment, minutes: &RangeInclusive<i64>) -> Option<Content> {
        let path = self.path(log, file);
        let (mut stored, mut bytes) = (File::open(&path).ok()?, Vec::new());
        let mut read = || {
            stored.by_ref().take(LABEL_BYTES).read_to_end(&mut bytes).ok()?;
            let (label, length) =
                unsealed::<Label>(&bytes).filter(|(it, _)| (it.format, it.of) == (FORMAT, identity(file)))?;
            if label.span.is_some_and(|(first, last)| first > *minutes.end() || last < *minutes.start()) {
                return Some(Content::Nothing);
            }
            stored.read_to_end(&mut bytes).ok()?;
            Some(Content::Known(Arc::new(unsealed(&bytes[length..])?.0)))
        };
        read().or_else(|| fs::remove_file(&path).ok().and(None))
    }

    fn anew(&self, log: &Snapshot) -> io::Result<Snapshot> {
        match &log.fleet {
            Some(fleet) => Snapshot::of_a_fleet(fleet, log.log),
            None => Snapshot::take(self.folder.parent().unwrap_or(&self.folder), log.log),
        }
    }

    fn path(&self, log: Log, file: &Segment) -> PathBuf {
        self.folder.join(format!("{}.{:06}", log.stem(), file.generation))
    }
}

/// `part` and its CRC-32. Damage that still parses would else change counts, and hide rows from every view.
fn sealed(part: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_stdvec(part).map_err(io::Error::other)?;
    bytes.extend(checksum(&bytes));
    Ok(bytes)
}

/// The part that `bytes` start with, and how many of them it takes.
fn unsealed<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, usize)> {
    let (part, rest) = postcard::take_from_bytes(bytes).ok()?;
    let length = bytes.len() - rest.len();
    let sum = checksum(&bytes[..length]);
    rest.starts_with(&sum).then_some((part, length + sum.len()))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

fn identity(file: &Segment) -> (u64, i64) {
    (file.length(), file.modified_second)
}
