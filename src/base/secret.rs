//! Random values and digests, all as lower-case hex.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

/// `BYTES` random bytes from the operating system.
#[expect(clippy::expect_used, reason = "without randomness no id or secret is safe to hand out")]
pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the operating system gave no random bytes");
    hex::encode(bytes)
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Hashes and counts what is read through it.
pub struct Hashed<R> {
    inner: R,
    hash: Sha256,
    pub bytes: u64,
}

impl<R> Hashed<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, hash: Sha256::new(), bytes: 0 }
    }

    /// Of what has been read so far.
    pub fn sha256(&self) -> String {
        hex::encode(self.digest())
    }

    pub fn digest(&self) -> [u8; 32] {
        self.hash.clone().finalize().into()
    }
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hash.update(&buffer[..count]);
        self.bytes += count as u64;
        Ok(count)
    }
}
