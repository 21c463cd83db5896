//! Signing in and out. There is no principal yet, so neither takes a decision.

use std::net::IpAddr;

use serde::Serialize;
use subtle::ConstantTimeEq;

use super::People;
use super::host::accounts;
use super::roster::{Account, folded_name};
use super::throttle::Guesser;
use crate::audit::{SecurityEvent, Severity};
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{Refusal, refusal};
use crate::guard::Role;

#[derive(Serialize)]
#[serde(untagged)]
enum AtTheDoor {
    SignedIn { role: Role, address: IpAddr },
    SignedOut {},
    TurnedAway { known_account: bool, address: Option<IpAddr> },
}

impl SecurityEvent for AtTheDoor {
    fn heading(&self) -> (&'static str, Severity) {
        match self {
            Self::SignedIn { .. } => ("dashboard_sign_in", Severity::Info),
            Self::SignedOut {} => ("dashboard_sign_out", Severity::Info),
            Self::TurnedAway { .. } => ("dashboard_sign_in_failed", Severity::Warning),
        }
    }

    fn is_anonymous(&self) -> bool {
        matches!(self, Self::TurnedAway { .. })
    }
}

/// What a sign-in hands out.
#[derive(Serialize)]
pub struct Entered {
    pub token: String,
    /// Shown at a later sign-in, it gives a count of wrong passwords that nobody else can raise. It opens nothing.
    pub device: String,
}

impl People {
    pub fn sign_in(
        &self,
        name: &str,
        password: &str,
        address: IpAddr,
        device: &str,
    ) -> Result<Entered, Refusal> {
        let (id, _) = device.split_once('.').unwrap_or_default();
        let account = self.verify_password(name, password, |account| {
            let is_known =
                account.is_some_and(|it| device_key(it, id).as_bytes().ct_eq(device.as_bytes()).into());
            if is_known { Guesser::Device(id.to_owned()) } else { Guesser::Address(address) }
        })?;
        self.guard.record(&account.name, &AtTheDoor::SignedIn { role: account.role, address });
        let device = device_key(&account, &random_hex::<8>());
        Ok(Entered { token: self.sign_ins.change(|all| all.add(account, self.guard.now()))?, device })
    }

    pub fn sign_out(&self, token: &str) -> Result<(), Refusal> {
        let ended = self.sign_ins.change(|all| all.remove(token))?;
        if let Some(sign_in) = ended {
            self.guard.record(&sign_in.name, &AtTheDoor::SignedOut {});
        }
        Ok(())
    }

    pub(super) fn verify_password(
        &self,
        name: &str,
        password: &str,
        guesser: impl FnOnce(Option<&Account>) -> Guesser,
    ) -> Result<Account, Refusal> {
        self.guard.home().catch_up()?;
        let account = accounts::read(self.guard.home())?.find(name).cloned();
        let (key, from) = (folded_name(name), guesser(account.as_ref()));
        let known =
            self.throttle.lock().admit(&key, &from, account.is_some(), self.guard.now().as_second())?;
        let hash = account.as_ref().map(|account| account.password_hash.as_str());
        match (self.passwords.matches(known, password, hash)?, account) {
            (true, Some(account)) => {
                self.throttle.lock().forgive(&key, &from);
                Ok(account)
            }
            (_, account) => {
                // An unknown name is left out: it may be a password typed into the wrong field.
                let name = account.map(|account| account.name).unwrap_or_default();
                let address = if let Guesser::Address(address) = from { Some(address) } else { None };
                self.guard.record(&name, &AtTheDoor::TurnedAway { known_account: !name.is_empty(), address });
                Err(refusal!(Unauthorized, "account-wrong"))
            }
        }
    }
}

/// The salted hash serves as the secret, so a key outlives a restart and ends with its password.
fn device_key(account: &Account, id: &str) -> String {
    format!("{id}.{}", sha256_hex(format!("device:{id}:{}", account.password_hash)))
}
