//! The dashboard's accounts, and the changes that can be asked of them. No password is kept, only its hash.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::base::text::excerpt;
use crate::base::{Refusal, TeamName, refusal};
use crate::guard::Role;

pub const SCRAPE_PREFIX: &str = "scrape-";
const MAX_ACCOUNTS: usize = 500;
const MAX_NAME_CHARS: usize = 64;
const MIN_PASSWORD_CHARS: usize = 8;
const MAX_PASSWORD_BYTES: usize = 1024;

/// Everything in `accounts.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub accounts: Vec<Account>,
    pub scrape_token: Option<ScrapeToken>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub role: Role,
    /// There if it is limited to these teams.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teams: Option<Vec<TeamName>>,
    /// Argon2id, as a PHC string.
    pub password_hash: String,
    pub created_at: Timestamp,
}

/// The token that opens `/metrics` and nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScrapeToken {
    pub sha256: String,
    pub created_at: Timestamp,
}

impl Roster {
    /// Names match whatever their letter case, so two accounts cannot differ by that alone.
    pub fn find(&self, name: &str) -> Option<&Account> {
        self.position(name).ok().map(|at| &self.accounts[at])
    }

    pub fn admins(&self) -> usize {
        self.accounts.iter().filter(|account| account.role == Role::Admin).count()
    }

    fn position(&self, name: &str) -> Result<usize, Refusal> {
        let wanted = folded_name(name);
        self.accounts
            .iter()
            .position(|account| folded_name(&account.name) == wanted)
            .ok_or_else(|| refusal!(NotFound, "account-missing", name = excerpt(name)))
    }
}

/// The spelling that all ways of typing one name share.
pub fn folded_name(name: &str) -> String {
    name.trim().nfc().take(MAX_NAME_CHARS + 1).flat_map(char::to_lowercase).collect()
}

pub fn checked_name(name: &str) -> Result<String, Refusal> {
    let name: String = name.trim().nfc().take(MAX_NAME_CHARS + 1).collect();
    let fits = name.chars().count() <= MAX_NAME_CHARS
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    if fits {
        return Ok(name);
    }
    Err(refusal!(InvalidArguments, "account-bad-name", name = excerpt(&name), most = MAX_NAME_CHARS))
}

pub fn check_password(password: &str) -> Result<(), Refusal> {
    if password.len() > MAX_PASSWORD_BYTES || password.chars().count() < MIN_PASSWORD_CHARS {
        return Err(refusal!(
            InvalidArguments,
            "account-password-length",
            least = MIN_PASSWORD_CHARS,
            most = MAX_PASSWORD_BYTES
        ));
    }
    if password.contains(char::is_control) {
        return Err(refusal!(InvalidArguments, "account-password-control"));
    }
    Ok(())
}

#[derive(Clone, Debug)]
pub enum AccountChange {
    AddAccount(Account),
    RemoveAccount { name: String },
    ChangePassword { name: String, hash: String },
    ResetPassword { name: String, hash: String },
    IssueScrapeToken(ScrapeToken),
}

impl AccountChange {
    pub fn account_name(&self) -> Option<&str> {
        match self {
            Self::AddAccount(Account { name, .. })
            | Self::RemoveAccount { name }
            | Self::ChangePassword { name, .. }
            | Self::ResetPassword { name, .. } => Some(name),
            Self::IssueScrapeToken(_) => None,
        }
    }

    pub fn apply(self, mut roster: Roster) -> Result<Roster, Refusal> {
        match self {
            Self::AddAccount(account) if roster.find(&account.name).is_some() => {
                return Err(refusal!(Conflict, "account-taken", name = excerpt(&account.name)));
            }
            Self::AddAccount(_) if roster.accounts.len() >= MAX_ACCOUNTS => {
                return Err(refusal!(Conflict, "account-limit", most = MAX_ACCOUNTS));
            }
            Self::AddAccount(account) => roster.accounts.push(account),
            Self::RemoveAccount { name } => drop(roster.accounts.remove(roster.position(&name)?)),
            Self::ChangePassword { name, hash } | Self::ResetPassword { name, hash } => {
                let at = roster.position(&name)?;
                roster.accounts[at].password_hash = hash;
            }
            Self::IssueScrapeToken(token) => roster.scrape_token = Some(token),
        }
        Ok(roster)
    }
}
