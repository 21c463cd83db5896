//! The home's files on one side, and the fleet's database on the other.

mod founding;
mod working_copy;

pub use founding::{Founded, found};
pub use working_copy::{WorkingCopy, apply, probe_unapplied};

use super::actions::InspectFleet;
use crate::base::Refusal;
use crate::guard::Permit;
use crate::home::fleet::{Fleet, FleetGateway};

pub fn gateways(fleet: &Fleet, _: Permit<InspectFleet>) -> Result<Vec<FleetGateway>, Refusal> {
    fleet.gateways()
}
