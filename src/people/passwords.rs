//! Hashes and checks passwords, one at a time, so that a flood of sign-ins costs bounded memory and threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Argon2, Params};
use parking_lot::Mutex;
use unicode_normalization::UnicodeNormalization;

use super::roster::check_password;
use super::throttle::Acquaintance;
use crate::base::{Code, Refusal, refusal};

/// Above 32 MiB glibc maps the memory afresh and gives it back, so an idle gateway does not keep it.
const MEMORY_KIB: u32 = 46 * 1024;
const PASSES: u32 = 2;
const MAX_WAITING: usize = 64;

#[derive(Default)]
pub(super) struct Passwords {
    turn: Mutex<()>,
    /// For each [`Acquaintance`], so that strangers cannot fill the line of those who are known.
    waiting: [AtomicUsize; 3],
}

impl Passwords {
    /// The hash to store for a new password.
    pub fn hash(&self, password: &str) -> Result<String, Refusal> {
        check_password(password)?;
        let hash =
            self.in_turn(Acquaintance::Device, password, |argon2, bytes| argon2.hash_password(bytes))?;
        hash.map(|hash| hash.to_string()).map_err(failed)
    }

    /// Takes as long without a hash as with one, so the time does not tell which names exist.
    pub fn matches(&self, from: Acquaintance, password: &str, hash: Option<&str>) -> Result<bool, Refusal> {
        self.in_turn(from, password, |argon2, bytes| {
            match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
                Some(hash) => argon2.verify_password(bytes, &hash).is_ok(),
                None => {
                    std::hint::black_box(argon2.hash_password(bytes).is_ok());
                    false
                }
            }
        })
    }

    fn in_turn<T>(
        &self,
        from: Acquaintance,
        password: &str,
        work: impl FnOnce(&Argon2, &[u8]) -> T,
    ) -> Result<T, Refusal> {
        let argon2 = Argon2::from(Params::new(MEMORY_KIB, PASSES, 1, None).map_err(failed)?);
        // Keyboards differ in how they compose accents.
        let composed: String = password.nfc().collect();
        let waiting = &self.waiting[from as usize];
        let done = (waiting.fetch_add(1, Ordering::SeqCst) < MAX_WAITING).then(|| {
            let _turn = self.turn.lock();
            work(&argon2, composed.as_bytes())
        });
        waiting.fetch_sub(1, Ordering::SeqCst);
        done.ok_or_else(|| refusal!(Throttled, "account-busy"))
    }
}

fn failed(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(Code::Internal, format!("Could not hash the password: {cause}. Try again."))
}
