//! The grants that are in force.

use super::pass::Gate;
use crate::base::{EmployeeName, Reach, Refusal};

impl Gate {
    /// All that the employee's live grants cover in one shell session.
    pub fn granted(&self, _employee: &EmployeeName, _session: &str) -> Result<Reach, Refusal> {
        Ok(Reach::default())
    }
}
