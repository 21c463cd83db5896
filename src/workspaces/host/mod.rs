//! The registry and the folders. `store.rs` finds the facts about a workspace and takes its lock. Whatever shows
//! or changes more than that takes a permit.
//!
//! A fleet has no folders: its ledger says which files there are, and `rows.rs` stands in for `files.rs` and `commit.rs`.

mod administer;
mod brakes;
mod commit;
mod comparison;
mod copies;
mod create;
mod drift;
mod export;
mod files;
mod history;
mod inheritance;
mod keeping;
mod leases;
mod listing;
mod located;
mod lost;
mod mark;
mod mounts;
mod moving;
mod plan;
mod reading;
mod registry;
mod rows;
mod search;
mod staging;
mod store;
mod survey;
mod tidy;
mod timeline;
mod unchanged;
mod uploads;

pub use commit::Changed;
pub use create::{Mount, Proposal};
pub use export::{CopiesEveryWorkspace, Export, Spooled};
pub use history::ChangeEntry;
pub use listing::FileEntry;
pub use located::Located;
pub use moving::MovedWorkspaces;
pub use plan::{FileChange, Footprint, Plan};
pub use search::{Hit, Searched};
pub use staging::NewContent;
pub use store::{Locked, Store};
pub use survey::{Probed, ProbedHome, SeesEveryWorkspace, probe_workspaces};
pub use timeline::{HistoryQuery, Timeline};
