//! Finds out which operator is asking. A sign-in lives in this process's memory, as the digest of its token,
//! and ends with its time, its account or that account's password.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::json;

use crate::audit::Severity;
use crate::domain::account::{Account, folded_name};
use crate::domain::secret::{random_hex, sha256_hex};
use crate::domain::{Code, Operator, Refusal, refusal};
use crate::gateway::Gateway;
use crate::host::accounts as store;

pub const SIGN_IN_SECONDS: i64 = 12 * 60 * 60;
const MAX_SIGN_INS_PER_ACCOUNT: usize = 256;

pub(super) type SignIns = HashMap<String, SignIn>;

#[derive(Clone)]
pub(super) struct SignIn {
    name: String,
    password_hash: String,
    at: Timestamp,
}

impl SignIn {
    /// One from the future shows that the clock has jumped, so its age is unknown.
    fn is_fresh(&self, now: Timestamp) -> bool {
        (-60..SIGN_IN_SECONDS).contains(&(now.as_second() - self.at.as_second()))
    }
}

/// What a browser's cookie holds: enough to see pages, and of no use for finding `token`, which acting takes.
///
/// A browser sends a cookie to every port of a host, so a server that an agent starts on this machine gets it
/// too as soon as an Admin opens that server.
pub fn page_token(token: &str) -> String {
    sha256_hex(format!("page:{token}"))
}

impl Gateway {
    /// Returns the token of a new sign-in.
    pub fn sign_in(&self, name: &str, password: &str) -> Result<String, Refusal> {
        let Account { name, password_hash, role, .. } = self.authenticate(name, password)?;
        self.record("dashboard_sign_in", &name, Severity::Info, json!({ "role": role }));
        let (token, now) = (random_hex::<32>(), self.now());
        let mut sign_ins = self.accounts.sign_ins.lock();
        sign_ins.retain(|_, sign_in| sign_in.is_fresh(now));
        let own = || sign_ins.iter().filter(|(_, sign_in)| sign_in.name == name);
        let oldest = own().min_by_key(|(_, sign_in)| sign_in.at).map(|(digest, _)| digest.clone());
        if let Some(oldest) = oldest.filter(|_| own().count() >= MAX_SIGN_INS_PER_ACCOUNT) {
            sign_ins.remove(&oldest);
        }
        sign_ins.insert(sha256_hex(page_token(&token)), SignIn { name, password_hash, at: now });
        Ok(token)
    }

    /// The operator that `token` stands for, with the role that its account has now.
    pub fn signed_in(&self, token: &str) -> Result<Operator, Refusal> {
        self.signed_in_to_pages(&page_token(token))
    }

    pub fn signed_in_to_pages(&self, page_token: &str) -> Result<Operator, Refusal> {
        let unknown = || refusal!(Unauthorized, "account-signed-out");
        let sign_in = self.accounts.sign_ins.lock().get(&sha256_hex(page_token)).cloned();
        let sign_in = sign_in.filter(|sign_in| sign_in.is_fresh(self.now())).ok_or_else(unknown)?;
        let roster = store::read(self.home())?;
        let account =
            roster.find(&sign_in.name).filter(|account| account.password_hash == sign_in.password_hash);
        account.map(|account| Operator::dashboard(&account.name, account.role)).ok_or_else(unknown)
    }

    pub fn sign_out(&self, page_token: &str) {
        let ended = self.accounts.sign_ins.lock().remove(&sha256_hex(page_token));
        if let Some(sign_in) = ended {
            self.record("dashboard_sign_out", &sign_in.name, Severity::Info, json!({}));
        }
    }

    /// Takes the scrape token or a sign-in's.
    pub fn check_metrics_token(&self, token: &str) -> Result<(), Refusal> {
        let issued = store::read(self.home())?.scrape_token;
        if issued.is_some_and(|issued| issued.sha256 == sha256_hex(token)) || self.signed_in(token).is_ok() {
            return Ok(());
        }
        let message =
            "Send the scrape token as a bearer token. An Admin issues it under Settings in the dashboard.";
        Err(Refusal::new(Code::Unauthorized, message))
    }

    pub(super) fn authenticate(&self, name: &str, password: &str) -> Result<Account, Refusal> {
        let account = store::read(self.home())?.find(name).cloned();
        let key = folded_name(name);
        self.accounts.throttle.lock().admit(&key, account.is_some(), self.now().as_second())?;
        let hash = account.as_ref().map(|account| account.password_hash.as_str());
        match (self.accounts.passwords.matches(password, hash)?, account) {
            (true, Some(account)) => {
                self.accounts.throttle.lock().forgive(&key);
                Ok(account)
            }
            (_, account) => {
                // An unknown name is left out: it may be a password typed into the wrong field.
                let name = account.map(|account| account.name).unwrap_or_default();
                let details = json!({ "known_account": !name.is_empty() });
                self.record("dashboard_sign_in_failed", &name, Severity::Warning, details);
                Err(refusal!(Unauthorized, "account-wrong"))
            }
        }
    }
}
