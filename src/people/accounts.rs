//! The dashboard's accounts, and the link that makes the first of them.

use serde::Serialize;

use super::People;
use super::actions::{ChangeAccounts, ListAccounts};
use super::host::accounts::{self, AccountList};
use super::roster::{Account, AccountChange, SCRAPE_PREFIX, ScrapeToken, checked_name};
use super::throttle::Guesser;
use crate::audit::{SecurityEvent, Severity};
use crate::base::secret::{random_hex, sha256_hex};
use crate::base::{Refusal, TeamName, refusal};
use crate::guard::{Operator, Role, Surface};
use crate::home::running_gateways;

#[derive(Serialize)]
struct AccountChanged {
    action: &'static str,
    account: Option<String>,
    surface: Surface,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(skip_serializing_if = "Option::is_none")]
    teams: Option<Vec<TeamName>>,
    #[serde(skip)]
    is_reset: bool,
}

impl SecurityEvent for AccountChanged {
    fn heading(&self) -> (&'static str, Severity) {
        ("account_changed", if self.is_reset { Severity::Critical } else { Severity::Info })
    }
}

impl People {
    /// The path of a page on this gateway that makes the first Admin, or `None` once there is an account.
    pub fn first_admin_link(&self) -> Result<Option<String>, Refusal> {
        let token = accounts::read(self.guard.home())?.accounts.is_empty().then(random_hex::<32>);
        *self.link.lock() = token.as_ref().map(sha256_hex);
        Ok(token.map(|token| format!("/setup?token={token}")))
    }

    pub fn check_first_admin_link(&self, token: &str) -> Result<(), Refusal> {
        self.guard.home().catch_up()?;
        let is_ours = *self.link.lock() == Some(sha256_hex(token));
        if is_ours && accounts::read(self.guard.home())?.accounts.is_empty() {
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
            None,
        )?;
        *self.link.lock() = None;
        Ok(())
    }

    pub fn account_list(&self, operator: &Operator) -> Result<AccountList, Refusal> {
        accounts::list(self.guard.home(), self.guard.authorize(ListAccounts(operator))?)
    }

    pub fn add_account(
        &self,
        operator: &Operator,
        name: &str,
        password: &str,
        role: Role,
        teams: Option<Vec<TeamName>>,
    ) -> Result<(), Refusal> {
        if teams.as_ref().is_some_and(|teams| teams.is_empty() || role != Role::Viewer) {
            return Err(refusal!(InvalidArguments, "account-teams"));
        }
        let (name, password_hash) = (checked_name(name)?, self.passwords.hash(password)?);
        let account = Account { name, role, teams, password_hash, created_at: self.guard.now() };
        self.change_accounts(operator, AccountChange::AddAccount(account))
    }

    pub fn remove_account(&self, operator: &Operator, name: &str) -> Result<(), Refusal> {
        self.change_accounts(operator, AccountChange::RemoveAccount { name: checked_name(name)? })
    }

    /// Ends every sign-in of the account, the caller's too.
    pub fn change_password(&self, operator: &Operator, current: &str, new: &str) -> Result<(), Refusal> {
        let signed_in = Guesser::Device("a sign-in".to_owned());
        let name = self.verify_password(&operator.name, current, |_| signed_in)?.name;
        self.change_accounts(
            operator,
            AccountChange::ChangePassword { name, hash: self.passwords.hash(new)? },
        )
    }

    pub fn reset_password(&self, operator: &Operator, name: &str, new: &str) -> Result<(), Refusal> {
        let (name, hash) = (checked_name(name)?, self.passwords.hash(new)?);
        self.change_accounts(operator, AccountChange::ResetPassword { name, hash })
    }

    /// Replaces the token that opens `/metrics`. This is the only time that it can be seen.
    pub fn issue_scrape_token(&self, operator: &Operator) -> Result<String, Refusal> {
        let token = format!("{SCRAPE_PREFIX}{}", random_hex::<32>());
        let issued = ScrapeToken { sha256: sha256_hex(&token), created_at: self.guard.now() };
        self.change_accounts(operator, AccountChange::IssueScrapeToken(issued)).map(|()| token)
    }

    fn change_accounts(&self, operator: &Operator, change: AccountChange) -> Result<(), Refusal> {
        let (home, held) = (self.guard.home(), accounts::lock(self.guard.home())?);
        let changed = home.alter(|files| {
            let elsewhere = home.fleet().map(|fleet| fleet.gateways()).transpose()?.unwrap_or_default();
            let elsewhere = elsewhere.iter().filter(|it| it.state != "gone").count();
            let (roster, running_gateways) =
                (accounts::read(home)?, running_gateways(home).len().max(elsewhere));
            let action = ChangeAccounts { operator: operator.clone(), roster, change, running_gateways };
            let added =
                if let AccountChange::AddAccount(account) = &action.change { Some(account) } else { None };
            let changed = AccountChanged {
                action: action.name(),
                account: action.change.account_name().map(str::to_owned),
                surface: operator.surface,
                role: added.map(|account| account.role),
                teams: added.and_then(|account| account.teams.clone()),
                is_reset: matches!(action.change, AccountChange::ResetPassword { .. }),
            };
            let permit = self.guard.authorize(action)?;
            changed.teams.iter().flatten().try_for_each(|team| self.guard.settings.require_team(team))?;
            accounts::change(home, files, &held, permit).map(|()| changed)
        })?;
        self.guard.record(operator.logged_name(), &changed);
        Ok(())
    }
}
