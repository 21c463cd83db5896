//! Stand-ins for the user's settings files: the harmless part of each, by a list of the keys that are kept.

mod git;
mod maven;
mod packages;
mod sources;
mod stand_in;

pub(super) use git::git;
pub(super) use maven::without_comments;
pub(super) use packages::{go, packages};
pub(super) use sources::{Sources, Stamps};
pub use stand_in::StandIn;
