//! Who is asking. Every entrance finds that out here, from what the transport brought and from nothing else.

use subtle::ConstantTimeEq;

use super::People;
use super::host::accounts;
use super::roster::SCRAPE_PREFIX;
use crate::base::secret::sha256_hex;
use crate::base::{EmployeeName, Refusal};
use crate::guard::Operator;

#[derive(Clone, Copy)]
pub enum Credential<'a> {
    Bearer(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// `run` is the shell session that confines it, if `cedarchest run` handed the token out.
    Employee { name: EmployeeName, run: Option<String> },
    /// With the role that its account has now.
    Operator(Operator),
    /// Whoever has the scrape token.
    Scraper,
}

impl People {
    /// `None` for a credential that is nobody's, or no longer: each ends with what it stands for.
    pub fn authenticate(&self, credential: Credential) -> Result<Option<Identity>, Refusal> {
        let Credential::Bearer(token) = credential;
        let under_run = self.shells.run_identity(token).map(|(name, session)| (name, Some(session)));
        if let Some((name, run)) = under_run.or_else(|| Some((self.employee_with(token)?, None))) {
            return Ok(Some(Identity::Employee { name, run }));
        }
        if token.starts_with(SCRAPE_PREFIX) {
            let issued = accounts::read(self.guard.home())?.scrape_token;
            return Ok(issued.filter(|issued| issued.sha256 == sha256_hex(token)).map(|_| Identity::Scraper));
        }
        self.signed_in(token)
    }

    fn employee_with(&self, token: &str) -> Option<EmployeeName> {
        let (settings, name) = (&self.guard.settings, token.split_once('.')?.0.parse().ok()?);
        let stored = settings.token(&name).ok()??;
        (bool::from(stored.as_bytes().ct_eq(token.as_bytes())) && settings.agent(&name).is_some())
            .then_some(name)
    }

    /// A sign-in ends with its time, its account or that account's password.
    fn signed_in(&self, token: &str) -> Result<Option<Identity>, Refusal> {
        let Some(sign_in) = self.sign_ins.lock().find(token, self.guard.now()) else { return Ok(None) };
        let roster = accounts::read(self.guard.home())?;
        let account =
            roster.find(&sign_in.name).filter(|account| account.password_hash == sign_in.password_hash);
        Ok(account.map(|account| Identity::Operator(Operator::dashboard(&account.name, account.role))))
    }
}
