//! The lines of one file, forwards or backwards.
//!
//! Reads are positional, so any number of readers share one handle, and memory is bounded by the
//! longest row allowed.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use super::row::MAX_ROW_BYTES;

const CHUNK_BYTES: usize = 16 << 10;

/// A line without its line break, and the offset at which it starts.
pub(super) type Line = (u64, Vec<u8>);

fn too_long(offset: u64) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the line near byte {offset} is too long to be a row"))
}

/// Walks towards the end. An unfinished last line is not returned.
pub(super) struct Forwards {
    /// The offset in the file of `buffer[taken]`.
    offset: u64,
    end: u64,
    buffer: Vec<u8>,
    taken: usize,
}

impl Forwards {
    pub(super) fn new(offset: u64, end: u64) -> Self {
        Self { offset, end, buffer: Vec::new(), taken: 0 }
    }

    pub(super) fn next(&mut self, file: &File) -> io::Result<Option<Line>> {
        loop {
            let pending = &self.buffer[self.taken..];
            if let Some(length) = memchr::memchr(b'\n', pending) {
                let line = (self.offset, pending[..length].to_vec());
                self.taken += length + 1;
                self.offset += length as u64 + 1;
                return Ok(Some(line));
            }
            let held = pending.len();
            if held > MAX_ROW_BYTES {
                return Err(too_long(self.offset));
            }
            let from = self.offset + held as u64;
            let wanted = self.end.saturating_sub(from).min(held.max(4 * CHUNK_BYTES) as u64) as usize;
            if wanted == 0 {
                return Ok(None);
            }
            self.buffer.drain(..self.taken);
            self.taken = 0;
            self.buffer.resize(held + wanted, 0);
            file.read_exact_at(&mut self.buffer[held..], from)?;
        }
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

    pub(super) fn next(&mut self, file: &File) -> io::Result<Option<Line>> {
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
            if self.buffer.len() > MAX_ROW_BYTES {
                return Err(too_long(self.offset));
            }
            let wanted = self.offset.min(self.buffer.len().max(CHUNK_BYTES) as u64);
            let mut earlier = vec![0; wanted as usize];
            self.offset -= wanted;
            file.read_exact_at(&mut earlier, self.offset)?;
            earlier.append(&mut self.buffer);
            self.buffer = earlier;
        }
        Ok(None)
    }
}
