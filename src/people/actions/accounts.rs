//! Seeing and changing the dashboard's accounts.

use schemars::JsonSchema;
use serde::Serialize;

use crate::guard::{Action, Operator, OperatorAttributes, Role};
use crate::people::roster::{AccountChange, Roster};
use crate::policy::{
    EntityType, NoFacts, Reference, Signature, TheGateway, TypedEntity, TypedRequest, signatures,
};

signatures! {
    const LIST_ACCOUNTS = "list_accounts": OperatorAttributes, TheGateway, NoFacts;
    const ADD_ACCOUNT = "add_account": OperatorAttributes, AccountAttributes, RosterContext;
    const REMOVE_ACCOUNT = "remove_account": OperatorAttributes, AccountAttributes, RosterContext;
    const CHANGE_PASSWORD = "change_password": OperatorAttributes, AccountAttributes, RosterContext;
    const RESET_PASSWORD = "reset_password": OperatorAttributes, AccountAttributes, RosterContext;
    const ISSUE_SCRAPE_TOKEN = "issue_scrape_token": OperatorAttributes, TheGateway, RosterContext;
}

pub struct ListAccounts<'a>(pub &'a Operator);

impl Action for ListAccounts<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_ACCOUNTS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}

/// A change to the roster as it stands under the store's lock.
#[derive(Clone, Debug)]
pub struct ChangeAccounts {
    pub operator: Operator,
    pub roster: Roster,
    pub change: AccountChange,
    pub running_gateways: usize,
}

#[derive(Serialize, JsonSchema)]
struct AccountAttributes {
    holder: Reference<OperatorAttributes>,
    role: Reference<Role>,
}

impl EntityType for AccountAttributes {
    const NAME: &'static str = "Account";
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RosterContext {
    accounts: usize,
    admins: usize,
    running_gateways: usize,
}

impl ChangeAccounts {
    pub fn name(&self) -> &'static str {
        self.on_account().map_or(ISSUE_SCRAPE_TOKEN.name, |action| action.name)
    }

    fn on_account(&self) -> Option<Signature<OperatorAttributes, AccountAttributes, RosterContext>> {
        match self.change {
            AccountChange::AddAccount(_) => Some(ADD_ACCOUNT),
            AccountChange::RemoveAccount { .. } => Some(REMOVE_ACCOUNT),
            AccountChange::ChangePassword { .. } => Some(CHANGE_PASSWORD),
            AccountChange::ResetPassword { .. } => Some(RESET_PASSWORD),
            AccountChange::IssueScrapeToken(_) => None,
        }
    }
}

impl Action for ChangeAccounts {
    fn requests(&self) -> Vec<TypedRequest> {
        let Self { operator, roster, change, running_gateways } = self;
        let context = RosterContext {
            accounts: roster.accounts.len(),
            admins: roster.admins(),
            running_gateways: *running_gateways,
        };
        let Some((action, name)) = self.on_account().zip(change.account_name()) else {
            return vec![ISSUE_SCRAPE_TOKEN.request(operator.entity(), TheGateway::entity(), context)];
        };
        let account =
            if let AccountChange::AddAccount(account) = change { Some(account) } else { roster.find(name) };
        let (name, role) = account.map_or((name, Role::Unverified), |found| (&found.name, found.role));
        let attributes = AccountAttributes { holder: Reference::named(name), role: Reference::to(&role) };
        vec![action.request(operator.entity(), TypedEntity::new(name, attributes), context)]
    }
}
