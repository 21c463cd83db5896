//! Printing and replacing an employee's bearer token.
//!
//! A replacement only changes a file. Whatever a token started keeps asking whether it may go on, so it ends on
//! every gateway, and just the same when the file is deleted by hand.

use super::People;
use super::actions::{REVEAL_TOKEN, ROTATE_TOKEN, RevealToken, RotateToken};
use super::host::tokens;
use crate::base::{EmployeeName, Refusal};
use crate::guard::{About, Attempt, Gated, Operator, Trail};

impl People {
    /// Made on first need.
    pub fn employee_token(&self, operator: &Operator, name: &EmployeeName) -> Result<String, Refusal> {
        Trail::new(&self.guard, operator, REVEAL_TOKEN.name, About { subject: name.as_str() })
            .concerning(name.as_str())
            .run(|| {
                let permit =
                    self.guard.authorize(RevealToken { operator: operator.clone(), name: name.clone() })?;
                self.guard.settings.require_employee(name)?;
                tokens::reveal(self.guard.home(), permit)
            })
    }

    /// Returns the new token.
    pub fn rotate_token(&self, attempt: &Attempt, name: &EmployeeName) -> Result<Gated<String>, Refusal> {
        let operator = &attempt.operator;
        let trail = Trail::new(&self.guard, operator, ROTATE_TOKEN.name, About { subject: name.as_str() })
            .concerning(name.as_str());
        let admin_exists = trail
            .check(self.guard.settings.require_employee(name).and_then(|()| self.gate.admin_exists()))?;
        let action = RotateToken { operator: operator.clone(), name: name.clone(), admin_exists };
        self.gate.command(attempt, &trail, &action, |permit| {
            let token = tokens::rotate(self.guard.home(), permit)?;
            // The old token's cards are worth nothing by now. This only takes them out of the inbox.
            if let Err(refusal) = self.gate.tidy() {
                tracing::warn!("{refusal}");
            }
            Ok(token)
        })
    }
}
