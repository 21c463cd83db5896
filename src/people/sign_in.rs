//! Signing in and out. There is no principal yet, so neither takes a decision.

use serde::Serialize;

use super::People;
use super::host::accounts;
use super::roster::{Account, folded_name};
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Refusal, refusal};
use crate::guard::Role;

#[derive(Serialize)]
#[serde(untagged)]
enum AtTheDoor {
    SignedIn { role: Role },
    SignedOut {},
    TurnedAway { known_account: bool },
}

impl SecurityEvent for AtTheDoor {
    fn heading(&self) -> (&'static str, Severity) {
        match self {
            Self::SignedIn { .. } => ("dashboard_sign_in", Severity::Info),
            Self::SignedOut {} => ("dashboard_sign_out", Severity::Info),
            Self::TurnedAway { .. } => ("dashboard_sign_in_failed", Severity::Warning),
        }
    }
}

impl People {
    /// Returns the token of a new sign-in.
    pub fn sign_in(&self, name: &str, password: &str) -> Result<String, Refusal> {
        let account = self.verify_password(name, password)?;
        self.guard.record(&account.name, &AtTheDoor::SignedIn { role: account.role });
        Ok(self.sign_ins.lock().add(account, self.guard.now()))
    }

    pub fn sign_out(&self, page_token: &str) {
        let ended = self.sign_ins.lock().remove(page_token);
        if let Some(sign_in) = ended {
            self.guard.record(&sign_in.name, &AtTheDoor::SignedOut {});
        }
    }

    pub(super) fn verify_password(&self, name: &str, password: &str) -> Result<Account, Refusal> {
        let account = accounts::read(self.guard.home())?.find(name).cloned();
        let key = folded_name(name);
        self.throttle.lock().admit(&key, account.is_some(), self.guard.now().as_second())?;
        let hash = account.as_ref().map(|account| account.password_hash.as_str());
        match (self.passwords.matches(password, hash)?, account) {
            (true, Some(account)) => {
                self.throttle.lock().forgive(&key);
                Ok(account)
            }
            (_, account) => {
                // An unknown name is left out: it may be a password typed into the wrong field.
                let name = account.map(|account| account.name).unwrap_or_default();
                self.guard.record(&name, &AtTheDoor::TurnedAway { known_account: !name.is_empty() });
                Err(refusal!(Unauthorized, "account-wrong"))
            }
        }
    }
}
