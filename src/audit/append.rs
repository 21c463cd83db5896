//! Appends a row to the end of the chain.
//!
//! A row is written only while this process holds the lock on the file that the log's name points to
//! at that moment. Usually that takes four system calls: lock, stat, write, unlock. The stat shows
//! whether anything else has appended, rotated, replaced or removed the file; only then is it read.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::lines::Backwards;
use super::log::Log;
use super::row::{self, Head, Link, Unsealed};
use super::segment::Segment;
use super::segments::{self, Closed, Form};

/// How often the file may change hands during one append before that counts as a failure.
const MAX_REOPENS: usize = 1000;

#[derive(Debug)]
pub(super) struct Appender {
    home: PathBuf,
    path: PathBuf,
    log: Log,
    /// A file is closed before a row would take it past this size.
    file_bytes: u64,
    live: Option<Live>,
    /// The last row that this process wrote.
    head: Head,
}

#[derive(Debug)]
struct Live {
    open: Arc<OpenFile>,
    identity: (u64, u64),
    /// Its length after this process's last append.
    length: Option<u64>,
}

/// The live file. It is synced under no lock, so that others go on meanwhile.
#[derive(Debug)]
pub(super) struct OpenFile {
    file: File,
    home: PathBuf,
    /// Whether the home has been synced since the file was opened, which makes its name durable.
    name_is_durable: AtomicBool,
}

impl OpenFile {
    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_data()?;
        if !self.name_is_durable.load(Ordering::Acquire) {
            File::open(&self.home)?.sync_all()?;
            self.name_is_durable.store(true, Ordering::Release);
        }
        Ok(())
    }
}

/// Where the chain ends on disk.
struct Tail {
    head: Option<Head>,
    length: u64,
    torn_bytes: Option<u64>,
}

impl Appender {
    pub(super) fn new(home: &Path, log: Log, file_bytes: u64) -> Self {
        let path = home.join(log.file_name());
        Self { home: home.into(), path, log, file_bytes, live: None, head: Head::origin() }
    }

    /// Returns the new row's id. Fails with `WouldBlock` while another process holds the file.
    pub(super) fn append(&mut self, row: &Unsealed) -> io::Result<String> {
        for _ in 0..MAX_REOPENS {
            let mut live = self.live.take().map_or_else(|| self.open(), Ok)?;
            match live.open.file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {
                    self.live = self.named(&live)?.map(|_| live);
                    return Err(held_by_another());
                }
            }
            let appended = self.append_locked(&mut live, row);
            // Closing would not do: a child between fork and exec shares the lock.
            live.open.file.unlock()?;
            if let Some(id) = appended? {
                self.live = Some(live);
                return Ok(id);
            }
        }
        Err(io::Error::other("something keeps replacing the file"))
    }

    /// The file to sync after an append, if this log is synced.
    pub(super) fn unsynced(&self) -> Option<Arc<OpenFile>> {
        self.live.as_ref().filter(|_| self.log == Log::Security).map(|live| Arc::clone(&live.open))
    }

    fn open(&self) -> io::Result<Live> {
        let file = segments::open(&self.path, OpenOptions::new().append(true).create(true))?;
        let identity = identity(&file.metadata()?);
        let open = OpenFile { file, home: self.home.clone(), name_is_durable: false.into() };
        Ok(Live { open: Arc::new(open), identity, length: None })
    }

    /// What the log's name points to, if that is still `live`.
    fn named(&self, live: &Live) -> io::Result<Option<Metadata>> {
        match fs::symlink_metadata(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            found => Ok(found.ok().filter(|found| identity(found) == live.identity)),
        }
    }

    /// `None` means that `live` is no longer the log's live file.
    fn append_locked(&mut self, live: &mut Live, row: &Unsealed) -> io::Result<Option<String>> {
        let Some(found) = self.named(live)? else { return Ok(None) };
        let mut file = &live.open.file;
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
            mend_tail(file, found.len())?
        };
        if tail.head.is_some() && (row.starts_a_file || tail.length + row.bytes() as u64 > self.file_bytes) {
            self.rotate(file)?;
            return Ok(None);
        }

        let on_disk = tail.head.map_or_else(|| self.last_closed_row(), |head| Ok(Some(head)))?;
        // If rows that this process wrote are gone, following its own last one leaves the gap for
        // verification to find. Following the disk would make the loss look like a sound chain.
        let prev = on_disk.as_ref().filter(|head| head.seq > self.head.seq).unwrap_or(&self.head);

        let sealed = row::seal(prev, row, tail.torn_bytes)?;
        // A full disk may take part of a row, or all but its line break. Neither may pass for a written one.
        file.write_all(&sealed.line).inspect_err(|_| drop(file.set_len(tail.length)))?;
        live.length = Some(tail.length + sealed.line.len() as u64);
        self.head = sealed.head;
        Ok(Some(sealed.id))
    }

    /// Whoever next finds the live file empty carries the chain on, so a crash here loses nothing.
    fn rotate(&self, file: &File) -> io::Result<()> {
        // Otherwise a power cut could keep the next file's rows and lose this one's: a false gap.
        file.sync_data()?;
        let generation = segments::live_generation(&segments::closed(&self.home, self.log)?);
        fs::rename(&self.path, self.home.join(Closed { generation, form: Form::Plain }.name(self.log)))
    }

    fn last_closed_row(&self) -> io::Result<Option<Head>> {
        let Some(&newest) = segments::closed(&self.home, self.log)?.last() else { return Ok(None) };
        // It may have been compressed since it was listed.
        let mut forms = Closed::forms(newest.generation).into_iter();
        let opened = forms.find_map(|file| Segment::open(&self.home, file.name(self.log), file).transpose());
        let Some(segment) = opened.transpose()? else { return Ok(None) };
        let rows =
            std::iter::once(Ok(segment.unfinished.clone())).chain(Arc::new(segment).rows_before(u64::MAX));
        first_link(rows.map(|row| Ok(row?.bytes)))
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

pub(super) fn held_by_another() -> io::Error {
    io::Error::new(ErrorKind::WouldBlock, "another process keeps the file locked; resume or end that process")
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

fn last_row(file: &File, lines: &mut Backwards) -> io::Result<Option<Head>> {
    first_link(std::iter::from_fn(|| lines.next(file).transpose()).map(|line| Ok(line?.1)))
}

/// Passes over damaged lines: they stay for verification to report, and must not stop the gateway.
fn first_link(lines: impl Iterator<Item = io::Result<Vec<u8>>>) -> io::Result<Option<Head>> {
    for line in lines {
        let line = line?;
        row::refuse_newer(&line)?;
        if let Some(link) = Link::of(&line) {
            return Ok(Some(link.head()));
        }
    }
    Ok(None)
}
