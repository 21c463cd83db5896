//! The files of employees' restraints, and a fleet's table of sessions.

mod restraints;
pub mod roll;

pub use restraints::{Imposed, impose, imposed, lift};
