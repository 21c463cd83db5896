//! The earlier states of a root, kept in the home where no sandbox reaches.
//!
//! ```text
//! walk ─▶ capture ─▶ objects        a state is a tree of listings, shared between states by their hashes
//!            └─────▶ ledger         a checkpoint is a state, and what came after it
//! ```
//!
//! Nothing here writes to the root but `restoring.rs`, and nothing runs git.

mod capture;
mod changes;
mod coverage;
mod ignoring;
mod ledger;
mod listing;
mod looking;
mod objects;
mod plan;
mod recording;
mod restoring;
mod shelf;
mod store;
mod thinning;
mod tracked;
mod trouble;
mod vetting;
mod walk;

pub use coverage::Coverage;
pub use looking::{CheckpointDetail, OwnCheckpoints};
pub use plan::{RestorePlan, Restored};
pub use recording::Recording;
pub use shelf::Shelf;
pub use store::RootCheckpoints;
