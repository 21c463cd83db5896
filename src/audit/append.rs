//! Appends a row to the end of the chain.
//!
//! A row is written only while this process holds the lock on the file that the log's name points to
//! at that moment. Usually that takes four system calls: lock, stat, write, unlock. The stat shows
//! whether anything else has appended, rotated, replaced or removed the file; only then is it read.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::lines::Backwards;
use super::log::{Log, Rotation};
use super::row::{self, Fields, Head, Housekeeping, Link};
use super::segments;

/// A process that was frozen in mid-append must make others fail, not hang.
const LOCK_WAIT: Duration = Duration::from_secs(10);
/// How often the file may change hands during one append before that counts as a failure.
const MAX_REOPENS: usize = 1000;

#[derive(Debug)]
pub(super) struct Appender {
    home: PathBuf,
    path: PathBuf,
    log: Log,
    rotation: Rotation,
    live: Option<Live>,
    /// The last row that this process wrote.
    head: Head,
}

/// The open file.
#[derive(Debug)]
struct Live {
    file: File,
    identity: (u64, u64),
    /// Its length after this process's last append.
    length: Option<u64>,
    /// Whether the home has been synced since the file was opened, which makes its name durable.
    name_is_durable: bool,
}

/// Where the chain ends on disk.
struct Tail {
    head: Option<Head>,
    length: u64,
    torn_bytes: Option<u64>,
}

impl Appender {
    pub(super) fn new(home: &Path, log: Log, rotation: Rotation) -> Self {
        let path = home.join(log.file_name());
        Self { home: home.into(), path, log, rotation, live: None, head: Head::origin() }
    }

    /// Returns the new row's id.
    pub(super) fn append(&mut self, at: Timestamp, fields: &Fields) -> io::Result<String> {
        for _ in 0..MAX_REOPENS {
            let mut live = self.live.take().map_or_else(|| self.open(), Ok)?;
            lock(&live.file)?;
            let appended = self.append_locked(&mut live, at, fields);
            // Closing would not do: a child between fork and exec shares the lock.
            live.file.unlock()?;
            if let Some(id) = appended? {
                self.live = Some(live);
                return Ok(id);
            }
        }
        Err(io::Error::other("something keeps replacing the file"))
    }

    /// Makes the last append durable. It runs outside the file's lock, so other processes go on.
    pub(super) fn sync(&mut self) -> io::Result<()> {
        let Some(live) = &mut self.live else { return Ok(()) };
        live.file.sync_data()?;
        if !live.name_is_durable {
            File::open(&self.home)?.sync_all()?;
            live.name_is_durable = true;
        }
        Ok(())
    }

    fn open(&self) -> io::Result<Live> {
        let file = segments::open(&self.path, OpenOptions::new().append(true).create(true))?;
        Ok(Live { identity: identity(&file.metadata()?), file, length: None, name_is_durable: false })
    }

    /// `None` means that `live` is no longer the log's live file.
    fn append_locked(
        &mut self,
        live: &mut Live,
        at: Timestamp,
        fields: &Fields,
    ) -> io::Result<Option<String>> {
        let found = match fs::symlink_metadata(&self.path) {
            Ok(found) if identity(&found) == live.identity => found,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => return Ok(None),
        };
        // An open handle would go on writing whatever the mode says.
        if found.permissions().readonly() {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "the file is read-only; chmod it to 600",
            ));
        }
        let tail = if live.length == Some(found.len()) {
            Tail { head: Some(self.head.clone()), length: found.len(), torn_bytes: None }
        } else {
            mend_tail(&live.file, found.len())?
        };
        if tail.head.is_some() && tail.length + fields.row_bytes() as u64 > self.rotation.file_bytes {
            self.rotate(&live.file)?;
            return Ok(None);
        }

        let mut notes = Housekeeping { dropped_through: None, torn_bytes: tail.torn_bytes };
        let mut surplus = Vec::new();
        let on_disk = match tail.head {
            Some(head) => Some(head),
            None => {
                surplus = segments::rotated(&self.home, self.log)?;
                let kept =
                    surplus.split_off(surplus.len().saturating_sub(self.rotation.rotated_files.max(1)));
                notes.dropped_through = self.last_row_of(surplus.last())?.map(|head| head.seq);
                self.last_row_of(kept.last())?
            }
        };
        // If rows that this process wrote are gone, following its own last one leaves the gap for
        // verification to find. Following the disk would make the loss look like a sound chain.
        let prev = on_disk.as_ref().filter(|head| head.seq > self.head.seq).unwrap_or(&self.head);

        let sealed = row::seal(prev, at, fields, notes)?;
        (&live.file).write_all(&sealed.line)?;
        live.length = Some(tail.length + sealed.line.len() as u64);
        self.head = sealed.head;
        self.drop_rotated(&live.file, &surplus);
        Ok(Some(sealed.id))
    }

    /// Whoever next finds the live file empty carries the chain on, so a crash here loses nothing.
    fn rotate(&self, file: &File) -> io::Result<()> {
        // Otherwise a power cut could keep the next file's rows and lose this one's: a false gap.
        file.sync_data()?;
        let generation = segments::live_generation(&segments::rotated(&self.home, self.log)?);
        fs::rename(&self.path, self.rotated_path(generation))
    }

    /// Runs once the row that accounts for these files is written. The next rotation retries a failure.
    fn drop_rotated(&self, live: &File, generations: &[u64]) {
        for &generation in generations {
            if let Err(error) = live.sync_data().and_then(|()| fs::remove_file(self.rotated_path(generation)))
            {
                tracing::warn!(%error, generation, "could not delete a rotated file of {}", self.log.file_name());
            }
        }
    }

    fn last_row_of(&self, generation: Option<&u64>) -> io::Result<Option<Head>> {
        let Some(&generation) = generation else { return Ok(None) };
        let file = segments::open(&self.rotated_path(generation), &mut OpenOptions::new())?;
        last_row(&file, &mut Backwards::new(file.metadata()?.len()))
    }

    fn rotated_path(&self, generation: u64) -> PathBuf {
        self.home.join(segments::rotated_name(self.log, generation))
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn lock(file: &File) -> io::Result<()> {
    let mut deadline = None;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + LOCK_WAIT) {
            let message = "another process keeps the file locked; resume or end that process";
            return Err(io::Error::new(ErrorKind::TimedOut, message));
        }
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Finds the last row, and leaves the file ending in a line break.
fn mend_tail(mut file: &File, length: u64) -> io::Result<Tail> {
    let mut lines = Backwards::new(length);
    let (start, unfinished) = lines.next(file)?.unwrap_or_default();
    row::refuse_newer(&unfinished)?;
    if row::is_whole(&unfinished) {
        let head = last_row(file, &mut Backwards::new(length))?;
        file.write_all(b"\n")?;
        return Ok(Tail { head, length: length + 1, torn_bytes: None });
    }
    let head = last_row(file, &mut lines)?;
    if start < length {
        // The append that left this never returned, so nothing was done on the strength of it.
        file.set_len(start)?;
    }
    Ok(Tail { head, length: start, torn_bytes: (start < length).then_some(length - start) })
}

/// Passes over damaged lines: they stay for verification to report, and must not stop the gateway.
fn last_row(file: &File, lines: &mut Backwards) -> io::Result<Option<Head>> {
    while let Some((_, line)) = lines.next(file)? {
        row::refuse_newer(&line)?;
        if let Some(link) = Link::of(&line) {
            return Ok(Some(link.head()));
        }
    }
    Ok(None)
}
