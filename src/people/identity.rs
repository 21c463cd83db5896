//! Who is asking. Every entrance finds that out here, from what the transport brought and from nothing else.

use super::People;
use super::host::accounts;
use super::roster::SCRAPE_PREFIX;
use crate::base::secret::sha256_hex;
use crate::base::{EmployeeName, Refusal};
use crate::guard::Operator;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// `run` is the shell session that confines it, if `cedarchest run` handed the token out. Any other token is
    /// one of the employee's own, which `token_id` names.
    Employee { name: EmployeeName, run: Option<String>, token_id: Option<String> },
    /// With the role that its account has now.
    Operator(Operator),
    /// Whoever has the scrape token.
    Scraper,
}

impl People {
    /// `None` for a token that is nobody's, or no longer: each ends with what it stands for.
    pub fn authenticate(&self, token: &str) -> Result<Option<Identity>, Refusal> {
        self.guard.home().catch_up().and_then(|()| self.recognise(token))
    }

    /// The same without asking a fleet's database first. An employee's call does that for itself.
    pub fn recognise(&self, token: &str) -> Result<Option<Identity>, Refusal> {
        if let Some((name, session)) = self.shells.run_identity(token) {
            return Ok(Some(Identity::Employee { name, run: Some(session), token_id: None }));
        }
        if let Some(employee) = self.employee_with(token) {
            return Ok(Some(employee));
        }
        if token.starts_with(SCRAPE_PREFIX) {
            let issued = accounts::read(self.guard.home())?.scrape_token;
            return Ok(issued.filter(|issued| issued.sha256 == sha256_hex(token)).map(|_| Identity::Scraper));
        }
        self.signed_in(token)
    }

    fn employee_with(&self, token: &str) -> Option<Identity> {
        let (settings, name) = (&self.guard.settings, token.split_once('.')?.0.parse().ok()?);
        let tokens = settings.tokens(&name).ok()?;
        (tokens.accepts(token) && settings.agent_file(&name).is_some()).then(|| Identity::Employee {
            name,
            run: None,
            token_id: Some(tokens.id().to_owned()),
        })
    }

    /// A sign-in ends with its time, its account or that account's password.
    fn signed_in(&self, token: &str) -> Result<Option<Identity>, Refusal> {
        let Some(sign_in) = self.sign_ins.current().find(token, self.guard.now()) else { return Ok(None) };
        let roster = accounts::read(self.guard.home())?;
        let account =
            roster.find(&sign_in.name).filter(|account| account.password_hash == sign_in.password_hash);
        Ok(account.map(|account| {
            Identity::Operator(Operator {
                teams: account.teams.clone(),
                ..Operator::dashboard(&account.name, account.role)
            })
        }))
    }
}
