//! The rows of one file, plain or compressed. Offsets count the plain bytes, so compressing moves no row.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use flate2::read::MultiGzDecoder;

use super::lines::{Backwards, Forwards, Line, MAX_LINE_BYTES, Seekable, SharedFile};
use super::position::{Position, Row};
use super::segments::{self, Closed, Form};
use super::shared::{SharedReader, SharedSegment};

#[derive(Debug)]
pub(super) struct Segment {
    pub name: String,
    pub generation: u64,
    pub is_packed: bool,
    /// Its size on disk, without an unfinished last line.
    pub stored_bytes: u64,
    pub modified_second: i64,
    /// What follows the last whole row, without a line break.
    pub unfinished: Row,
    path: PathBuf,
    /// There may be thousands of compressed files, so one is opened only to be read, unless it is [held](Self::hold).
    file: Option<Arc<File>>,
    plain_bytes: OnceLock<u64>,
    /// In place of a file, in a fleet's log.
    shared: Option<SharedSegment>,
}

impl Segment {
    /// `None` if there is no such file, or it has expired.
    pub(super) fn open(
        home: &Path,
        name: String,
        Closed { generation, form }: Closed,
    ) -> io::Result<Option<Self>> {
        let path = home.join(&name);
        let opened = match form {
            Form::Plain => open(&path).and_then(|file| Ok((file.metadata()?, Some(file)))),
            Form::Packed => fs::symlink_metadata(&path).map(|found| (found, None)),
            Form::Expired => return Ok(None),
        };
        let (found, file) = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let (stored_bytes, bytes) = match &file {
            Some(file) => Backwards::new(found.len()).next(&**file)?.unwrap_or_default(),
            None => (found.len(), Vec::new()),
        };
        Ok(Some(Self {
            name,
            generation,
            is_packed: form == Form::Packed,
            stored_bytes,
            modified_second: found.mtime(),
            unfinished: Row { bytes, start: Position { generation, offset: stored_bytes } },
            path,
            file,
            plain_bytes: OnceLock::new(),
            shared: None,
        }))
    }

    pub(super) fn of_a_fleet(name: String, shared: SharedSegment) -> Self {
        let SharedSegment { generation, length, latest_ms, .. } = shared;
        Self {
            name,
            generation,
            is_packed: false,
            stored_bytes: length,
            modified_second: latest_ms / 1000,
            unfinished: Row { bytes: Vec::new(), start: Position { generation, offset: length } },
            path: PathBuf::new(),
            file: None,
            plain_bytes: OnceLock::new(),
            shared: Some(shared),
        }
    }

    /// Keeps the file readable even if it is deleted.
    pub(super) fn hold(&mut self) {
        self.file = self.file().ok();
    }

    /// Where its last whole row ends. A compressed file says so in its last four bytes.
    pub(super) fn length(&self) -> u64 {
        let trailer = || {
            let mut size = [0; 4];
            self.file().ok()?.read_exact_at(&mut size, self.stored_bytes.checked_sub(4)?).ok()?;
            Some(u32::from_le_bytes(size).into())
        };
        if self.is_packed {
            *self.plain_bytes.get_or_init(|| trailer().unwrap_or(0))
        } else {
            self.stored_bytes
        }
    }

    /// Its bytes as they are on disk, from `offset` on.
    pub(super) fn stored(&self, offset: u64) -> io::Result<impl Read + use<>> {
        Ok(SharedFile { file: self.file()?, offset }.take(self.stored_bytes.saturating_sub(offset)))
    }

    /// Its first row that is not damaged.
    pub(super) fn first(self: &Arc<Self>) -> io::Result<Option<Row>> {
        self.clone().rows_from(0).find(|row| !row.as_ref().is_ok_and(|row| row.seq().is_none())).transpose()
    }

    pub(super) fn rows_from(self: Arc<Self>, offset: u64) -> impl Iterator<Item = io::Result<Row>> {
        let start = |this: &Self| -> io::Result<Box<dyn Read>> {
            if let Some(shared) = &this.shared {
                return Ok(Box::new(
                    SharedReader(shared.reader(), offset).take(this.stored_bytes.saturating_sub(offset)),
                ));
            } else if !this.is_packed {
                return Ok(Box::new(this.stored(offset)?));
            }
            let mut plain = MultiGzDecoder::new(this.stored(0)?);
            io::copy(&mut (&mut plain).take(offset), &mut io::sink())?;
            Ok(Box::new(plain))
        };
        let lines = start(&self).map(|source| Forwards::new(offset, source));
        self.rows(lines, Forwards::next)
    }

    /// A compressed file is unpacked into memory for this.
    pub(super) fn rows_before(self: Arc<Self>, offset: u64) -> impl Iterator<Item = io::Result<Row>> {
        let start = |this: &Self| -> io::Result<(Arc<dyn Seekable>, u64)> {
            if let Some(shared) = &this.shared {
                return Ok((Arc::new(shared.reader()), offset.min(this.stored_bytes)));
            } else if !this.is_packed {
                return Ok((this.file()?, offset.min(this.stored_bytes)));
            }
            let (mut plain, most) = (Vec::new(), offset.min(2 * MAX_LINE_BYTES as u64));
            let end = MultiGzDecoder::new(this.stored(0)?).take(most).read_to_end(&mut plain)?;
            Ok((Arc::new(plain), end as u64))
        };
        let lines = start(&self).and_then(|(source, end)| {
            let mut lines = Backwards::new(end);
            // What follows the last line break is no row.
            lines.next(&*source)?;
            Ok((lines, source))
        });
        self.rows(lines, |(lines, source)| lines.next(&**source))
    }

    /// An error is the last item.
    fn rows<L>(
        self: Arc<Self>,
        lines: io::Result<L>,
        next: fn(&mut L) -> io::Result<Option<Line>>,
    ) -> impl Iterator<Item = io::Result<Row>> {
        let mut left = Some(lines);
        std::iter::from_fn(move || match left.take()?.and_then(|mut lines| Ok((next(&mut lines)?, lines))) {
            Ok((line, lines)) => {
                let (offset, bytes) = line?;
                left = Some(Ok(lines));
                Some(Ok(Row { bytes, start: Position { generation: self.generation, offset } }))
            }
            Err(error) => Some(Err(io::Error::other(format!("{}: {error}", self.name)))),
        })
    }

    fn file(&self) -> io::Result<Arc<File>> {
        self.file.clone().map_or_else(|| open(&self.path), Ok)
    }
}

fn open(path: &Path) -> io::Result<Arc<File>> {
    segments::open(path, &mut OpenOptions::new()).map(Arc::new)
}
