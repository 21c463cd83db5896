//! Random values and digests, all as lower-case hex.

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
