//! The dashboard's accounts. Signing in is the one thing here that takes no decision.

mod passwords;
mod sign_in;
mod throttle;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
pub use sign_in::{SIGN_IN_SECONDS, page_token};

use super::Gateway;
use crate::audit::Severity;
use crate::config::running_gateways;
use crate::domain::account::{Account, Change, ChangeAccounts, ScrapeToken, checked_name};
use crate::domain::operator::{logged_name, on_gateway};
use crate::domain::secret::{random_hex, sha256_hex};
use crate::domain::{Facts, Operator, Refusal, Role, refusal};
use crate::host::accounts as store;

#[derive(Default)]
pub struct Accounts {
    passwords: passwords::Passwords,
    throttle: Mutex<throttle::Throttle>,
    sign_ins: Mutex<sign_in::SignIns>,
    /// The digest of the token in the first Admin's link.
    link: Mutex<Option<String>>,
}

/// The roster without its hashes.
#[derive(Debug, Serialize)]
pub struct AccountList {
    pub accounts: Vec<AccountRow>,
    pub scrape_token_issued_at: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
pub struct AccountRow {
    pub name: String,
    pub role: Role,
    pub created_at: Timestamp,
}

impl Gateway {
    pub fn admin_exists(&self) -> Result<bool, Refusal> {
        Ok(store::read(self.home())?.admins() > 0)
    }

    /// The path of a page on this gateway that makes the first Admin, or `None` once there is an account.
    pub fn first_admin_link(&self) -> Result<Option<String>, Refusal> {
        let token = store::read(self.home())?.accounts.is_empty().then(random_hex::<32>);
        *self.accounts.link.lock() = token.as_ref().map(sha256_hex);
        Ok(token.map(|token| format!("/setup?token={token}")))
    }

    pub fn check_first_admin_link(&self, token: &str) -> Result<(), Refusal> {
        let is_ours = *self.accounts.link.lock() == Some(sha256_hex(token));
        if is_ours && store::read(self.home())?.accounts.is_empty() {
            return Ok(());
        }
        Err(refusal!(Unauthorized, "account-link-used"))
    }

    pub fn claim_first_admin(&self, token: &str, name: &str, password: &str) -> Result<(), Refusal> {
        self.check_first_admin_link(token)?;
        self.add_account(
            &Operator::dashboard("first-admin-link", Role::Unverified),
            name,
            password,
            Role::Admin,
        )?;
        *self.accounts.link.lock() = None;
        Ok(())
    }

    pub fn account_list(&self, operator: &Operator) -> Result<AccountList, Refusal> {
        self.authorize(on_gateway(operator, "list_accounts", Facts::new())).map(drop)?;
        let roster = store::read(self.home())?;
        let row = |Account { name, role, created_at, .. }| AccountRow { name, role, created_at };
        Ok(AccountList {
            accounts: roster.accounts.into_iter().map(row).collect(),
            scrape_token_issued_at: roster.scrape_token.map(|token| token.created_at),
        })
    }

    pub fn add_account(
        &self,
        operator: &Operator,
        name: &str,
        password: &str,
        role: Role,
    ) -> Result<(), Refusal> {
        let (name, password_hash) = (checked_name(name)?, self.accounts.passwords.hash(password)?);
        let account = Account { name, role, password_hash, created_at: self.now() };
        self.change_accounts(operator, Change::AddAccount(account))
    }

    pub fn remove_account(&self, operator: &Operator, name: &str) -> Result<(), Refusal> {
        self.change_accounts(operator, Change::RemoveAccount { name: checked_name(name)? })
    }

    /// Ends every sign-in of the account, the caller's too.
    pub fn change_password(&self, operator: &Operator, current: &str, new: &str) -> Result<(), Refusal> {
        let name = self.authenticate(&operator.name, current)?.name;
        self.change_accounts(
            operator,
            Change::ChangePassword { name, hash: self.accounts.passwords.hash(new)? },
        )
    }

    pub fn reset_password(&self, operator: &Operator, name: &str, new: &str) -> Result<(), Refusal> {
        let (name, hash) = (checked_name(name)?, self.accounts.passwords.hash(new)?);
        self.change_accounts(operator, Change::ResetPassword { name, hash })
    }

    /// Replaces the token that opens `/metrics`. This is the only time that it can be seen.
    pub fn issue_scrape_token(&self, operator: &Operator) -> Result<String, Refusal> {
        let token = format!("scrape-{}", random_hex::<32>());
        let issued = ScrapeToken { sha256: sha256_hex(&token), created_at: self.now() };
        self.change_accounts(operator, Change::IssueScrapeToken(issued)).map(|()| token)
    }

    fn change_accounts(&self, operator: &Operator, change: Change) -> Result<(), Refusal> {
        let mut details = json!({
            "action": <&str>::from(&change), "account": change.account_name(), "surface": operator.surface,
        });
        if let Change::AddAccount(account) = &change {
            details["role"] = json!(account.role);
        }
        let is_reset = matches!(change, Change::ResetPassword { .. });
        let held = store::lock(self.home())?;
        let permit = self.authorize(ChangeAccounts {
            operator: operator.clone(),
            roster: store::read(self.home())?,
            change,
            running_gateways: running_gateways(self.home()).len(),
        })?;
        store::change(self.home(), &held, permit)?;
        let severity = if is_reset { Severity::Critical } else { Severity::Info };
        self.record("account_changed", logged_name(operator), severity, details);
        Ok(())
    }
}
