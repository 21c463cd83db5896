//! Copies a running home to an archive, and fills an empty home from one.
//!
//! An archive gets its name only once it is whole and synced, and a restore writes nothing until it has
//! checked the whole archive.

mod archive;
mod copy;
mod restore;
mod sealing;

pub use copy::back_up;
pub use restore::{entries, restore, restore_was_cut_off};
