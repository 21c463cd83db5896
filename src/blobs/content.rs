//! A file's content, known by its hash and read as a stream, so that its size costs no memory.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Write};

use crate::base::secret::{Hashed, sha256_hex};

/// What is read or written in one system call.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint {
    pub sha256: String,
    pub size: i64,
}

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self { sha256: sha256_hex(bytes), size: bytes.len() as i64 }
    }

    /// Of what has been read so far.
    pub fn taken<R>(by: &Hashed<R>) -> Self {
        Self { sha256: by.sha256(), size: by.bytes.cast_signed() }
    }
}

/// Gives exactly the content that it names. Other bytes end in an error, which comes in place of the last of them.
pub struct ContentReader {
    pub sha256: String,
    pub size: i64,
    bytes: Bytes,
}

enum Bytes {
    Checked(Cursor<Vec<u8>>),
    Unchecked(Hashed<io::Take<Box<dyn Read + Send>>>),
}

impl ContentReader {
    pub fn new(Fingerprint { sha256, size }: Fingerprint, from: impl Read + Send + 'static) -> Self {
        let from: Box<dyn Read + Send> = Box::new(from);
        Self { sha256, size, bytes: Bytes::Unchecked(Hashed::new(from.take(size.unsigned_abs()))) }
    }

    pub fn of(bytes: Vec<u8>) -> Self {
        let Fingerprint { sha256, size } = Fingerprint::of(&bytes);
        Self { sha256, size, bytes: Bytes::Checked(Cursor::new(bytes)) }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint { sha256: self.sha256.clone(), size: self.size }
    }

    /// The caller has looked at `size`.
    pub fn whole(mut self) -> io::Result<Vec<u8>> {
        if let Bytes::Checked(bytes) = self.bytes {
            return Ok(bytes.into_inner());
        }
        let mut whole = Vec::with_capacity(self.size.unsigned_abs() as usize);
        self.read_to_end(&mut whole).map(|_| whole)
    }
}

impl Read for ContentReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let hashed = match &mut self.bytes {
            Bytes::Checked(bytes) => return bytes.read(buffer),
            Bytes::Unchecked(hashed) => hashed,
        };
        let count = hashed.read(buffer)?;
        let is_over = hashed.bytes == self.size.unsigned_abs() || (count == 0 && !buffer.is_empty());
        if is_over && hashed.sha256() != self.sha256 {
            let cause = "the content no longer matches its hash, so it is damaged or was changed on the host";
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        Ok(count)
    }
}

/// Hands `take` what `from` holds, a chunk at a time.
pub fn in_chunks(mut from: impl Read, mut take: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        let count = from.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
        take(&chunk)?;
        if count < CHUNK_BYTES {
            return Ok(());
        }
    }
}

/// Reads `from` to its end, for its hash and size alone.
pub fn hash_of<R: Read>(from: R) -> io::Result<Hashed<R>> {
    let mut read = Hashed::new(from);
    in_chunks(&mut read, |_| Ok(())).map(|()| read)
}

/// Writes to a file and syncs as it goes. Otherwise the last sync would have all of it to do, and on a journalling
/// file system everybody else's sync would wait for that.
pub fn write_paced(mut file: &File, written: &mut u64, chunk: &[u8]) -> io::Result<()> {
    const SYNC_EVERY: u64 = 8 << 20;
    file.write_all(chunk)?;
    let before = std::mem::replace(written, *written + chunk.len() as u64);
    if before / SYNC_EVERY == *written / SYNC_EVERY { Ok(()) } else { file.sync_data() }
}
