//! Seeing one entry of a list.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::TeamName;
use crate::guard::action::Action;
use crate::guard::operators::{Operator, OperatorAttributes};
use crate::policy::{Reference, TheGateway, TypedRequest, signatures};

signatures! {
    const OVERSEE = "oversee": OperatorAttributes, TheGateway, Whose;
}

/// The context of a look at something of one employee's.
#[derive(Serialize, JsonSchema)]
pub struct Whose {
    teams: Vec<Reference<TeamName>>,
}

impl Whose {
    pub fn of(teams: &[impl ToString]) -> Self {
        Self { teams: teams.iter().map(|team| Reference::named(team.to_string())).collect() }
    }
}

pub(super) struct Oversee<'a> {
    pub operator: &'a Operator,
    pub teams: &'a [String],
}

impl Action for Oversee<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![OVERSEE.request(self.operator.entity(), TheGateway::entity(), Whose::of(self.teams))]
    }
}
