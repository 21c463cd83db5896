//! The logs of a home, for a terminal, without the rest of the gateway.
//!
//! Nothing else in the home has to open. If a newer row or store were refused, adding one would hide every fault
//! before it.

use super::actions::ReadLogs;
use super::host::{LogShelf, Logbook};
use crate::base::Refusal;
use crate::guard::{Guard, Operator};
use crate::home::Home;

pub struct LogReader {
    guard: Guard,
    shelf: LogShelf,
}

impl LogReader {
    /// Creates nothing in the home.
    pub fn open(home: Home) -> Result<Self, Refusal> {
        Ok(Self { shelf: LogShelf::new(&home), guard: Guard::open_any_format(home.clone(), home.clock())? })
    }

    pub fn logbook(&self, operator: &Operator) -> Result<Logbook<'_>, Refusal> {
        Ok(self.shelf.open(self.guard.authorize(ReadLogs(operator))?, &self.guard))
    }
}
