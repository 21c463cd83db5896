//! What an operator does with the policies themselves: list them, have a decision explained, install a file.

mod explain;
mod install;
mod rehearsal;

use super::Gateway;
use crate::analysis::Listing;
use crate::domain::{Entity, Operator, Refusal, Request};
use crate::facts;

impl Gateway {
    /// The policies in force.
    pub fn policies(&self, operator: &Operator) -> Result<Listing, Refusal> {
        self.may_review(operator)?;
        Ok(Listing::from(&*self.engine()))
    }

    fn may_review(&self, operator: &Operator) -> Result<(), Refusal> {
        self.authorize(Request::new(operator.entity(), "review_policies", Entity::gateway(), facts! {}))
            .map(drop)
    }
}
