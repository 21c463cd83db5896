//! Reads the logs, and writes the two files that bind every employee.

mod levers;
mod logbook;

pub use levers::{install, set_threat};
pub use logbook::{LogShelf, Logbook};
