//! The lines of one file, forwards or backwards.
//!
//! Reads are positional, so any number of readers share one handle, and memory is bounded by the
//! longest line allowed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Earlier versions wrote rows this long.
pub(super) const MAX_LINE_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 16 << 10;

/// A line without its line break, and the offset at which it starts.
pub(super) type Line = (u64, Vec<u8>);

fn too_long(offset: u64) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the line near byte {offset} is too long to be a row"))
}

/// Reads a shared handle without moving its cursor.
pub(super) struct SharedFile {
    pub file: Arc<File>,
    pub offset: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Walks towards the end. An unfinished last line is not returned.
pub(super) struct Forwards {
    offset: u64,
    source: BufReader<Box<dyn Read>>,
}

impl Forwards {
    /// `source` starts at `offset`.
    pub(super) fn new(offset: u64, source: Box<dyn Read>) -> Self {
        Self { offset, source: BufReader::with_capacity(CHUNK_BYTES, source) }
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Line>> {
        let (start, mut line) = (self.offset, Vec::new());
        self.offset +=
            (&mut self.source).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? as u64;
        if line.len() > MAX_LINE_BYTES {
            return Err(too_long(start));
        }
        Ok((line.pop() == Some(b'\n')).then_some((start, line)))
    }
}

/// What can be read backwards: a file, or a compressed one's content.
pub(super) trait Seekable {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

impl Seekable for File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

impl Seekable for Vec<u8> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.get(offset as usize..).unwrap_or_default().read_exact(buffer)
    }
}

/// Walks towards the start. The first item is what follows the last line break, which is empty unless
/// the last line is unfinished.
pub(super) struct Backwards {
    /// The offset in the file of `buffer[0]`.
    offset: u64,
    buffer: Vec<u8>,
    done: bool,
}

impl Backwards {
    pub(super) fn new(end: u64) -> Self {
        Self { offset: end, buffer: Vec::new(), done: false }
    }

    pub(super) fn next(&mut self, source: &dyn Seekable) -> io::Result<Option<Line>> {
        while !self.done {
            if let Some(at) = memchr::memrchr(b'\n', &self.buffer) {
                let line = self.buffer.split_off(at + 1);
                self.buffer.pop();
                return Ok(Some((self.offset + at as u64 + 1, line)));
            }
            if self.offset == 0 {
                self.done = true;
                return Ok(Some((0, std::mem::take(&mut self.buffer))));
            }
            if self.buffer.len() > MAX_LINE_BYTES {
                return Err(too_long(self.offset));
            }
            let wanted = self.offset.min(self.buffer.len().max(CHUNK_BYTES) as u64);
            let mut earlier = vec![0; wanted as usize];
            self.offset -= wanted;
            source.fill(&mut earlier, self.offset)?;
            earlier.append(&mut self.buffer);
            self.buffer = earlier;
        }
        Ok(None)
    }
}
