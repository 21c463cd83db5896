//! Founding a fleet, and keeping a home's settings files in step with it. How a gateway works in one is each feature's
//! own matter, and `home/fleet` is what they share.

mod actions;
mod host;
mod settings;

use std::sync::Arc;

use self::actions::{FoundFleet, InspectFleet};
pub use self::host::{Founded, probe_unapplied};
use crate::base::{Refusal, refusal};
use crate::guard::{About, Gate, Guard, Operator, Trail};
use crate::home::fleet::{Fleet, FleetGateway};
use crate::workspaces::Workspaces;

pub struct Enrolment {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    workspaces: Arc<Workspaces>,
}

impl Enrolment {
    pub fn new(guard: Arc<Guard>, gate: Arc<Gate>, workspaces: Arc<Workspaces>) -> Self {
        Self { guard, gate, workspaces }
    }

    /// Moves this home, which is in no fleet, into the empty database at `url`.
    pub fn found(&self, operator: &Operator, url: &str) -> Result<Founded, Refusal> {
        self.guard.home().create()?;
        Trail::new(&self.guard, operator, actions::FOUND_FLEET.name, About { subject: "" }).run(|| {
            let running_gateways = crate::home::running_gateways(self.guard.home()).len();
            let permit = self.guard.authorize(FoundFleet { operator: operator.clone(), running_gateways })?;
            host::found(permit, url, &self.guard, &self.gate, &self.workspaces)
        })
    }

    pub fn gateways(&self, operator: &Operator) -> Result<Vec<FleetGateway>, Refusal> {
        host::gateways(self.fleet()?, self.guard.authorize(InspectFleet(operator))?)
    }

    fn fleet(&self) -> Result<&Fleet, Refusal> {
        self.guard
            .home()
            .fleet()
            .map(|fleet| &**fleet)
            .ok_or_else(|| refusal!(InvalidArguments, "fleet-needs-variable"))
    }
}
