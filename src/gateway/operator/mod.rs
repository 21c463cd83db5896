//! What operators do. The terminal and the dashboard call the same functions, and Cedar tells them apart.

mod employees;
mod workspaces;

use serde_json::json;

pub use employees::EmployeeRow;
pub use workspaces::WorkspaceRow;

use super::Gateway;
use super::gate::Trail;
use crate::domain::operator::SetThreat;
pub use crate::domain::operator::{NewEmployee, Switch};
use crate::domain::{Operator, Refusal, Threat};
use crate::host;

impl Gateway {
    /// The emergency switch. It holds for every gateway on the home from its next request on.
    pub fn set_threat(&self, operator: &Operator, level: Threat) -> Result<(), Refusal> {
        let from = self.settings.threat();
        let trail = Trail {
            operator,
            event: "operator_action",
            details: json!({ "action": "set_threat", "from": from, "level": level }),
        };
        self.audited(&trail, || {
            let permit = self.authorize(SetThreat { operator: operator.clone(), from, level })?;
            host::employees::set_threat(self.settings.home(), permit)
        })
    }
}
