//! Who is signed in. A sign-in is kept as the digest of its token.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::roster::Account;
use crate::base::secret::{random_hex, sha256_hex};

pub const SIGN_IN_SECONDS: i64 = 12 * 60 * 60;
const MAX_SIGN_INS_PER_ACCOUNT: usize = 256;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SignIns(HashMap<String, SignIn>);

#[derive(Clone, Serialize, Deserialize)]
pub struct SignIn {
    pub name: String,
    pub password_hash: String,
    at: Timestamp,
}

impl SignIn {
    /// One from the future shows that the clock has jumped, so its age is unknown.
    fn is_fresh(&self, now: Timestamp) -> bool {
        (-60..SIGN_IN_SECONDS).contains(&(now.as_second() - self.at.as_second()))
    }
}

impl SignIns {
    /// Returns the new sign-in's token.
    pub fn add(&mut self, Account { name, password_hash, .. }: Account, now: Timestamp) -> String {
        self.0.retain(|_, sign_in| sign_in.is_fresh(now));
        let own = || self.0.iter().filter(|(_, sign_in)| sign_in.name == name);
        let oldest = own().min_by_key(|(_, sign_in)| sign_in.at).map(|(digest, _)| digest.clone());
        if let Some(oldest) = oldest.filter(|_| own().count() >= MAX_SIGN_INS_PER_ACCOUNT) {
            self.0.remove(&oldest);
        }
        let token = random_hex::<32>();
        self.0.insert(sha256_hex(&token), SignIn { name, password_hash, at: now });
        token
    }

    pub fn find(&self, token: &str, now: Timestamp) -> Option<SignIn> {
        self.0.get(&sha256_hex(token)).filter(|sign_in| sign_in.is_fresh(now)).cloned()
    }

    pub fn remove(&mut self, token: &str) -> Option<SignIn> {
        self.0.remove(&sha256_hex(token))
    }
}
