//! Runs what a Permit allows, inside the sandbox that the Permit describes.
//!
//! ```text
//! gateway ── socket ──▶ [runner ─▶] keeper ─┬▶ supervisor, with its broker ─▶ command
//!                                           └▶ clerk, for the file tools
//! ```
//!
//! If the sandbox cannot be built whole, nothing runs: there is no weaker one to fall back to.

#[cfg(target_os = "linux")]
mod broker;
mod bubblewrap;
mod channel;
mod clerk;
mod confining;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has the broker"))]
mod desk;
mod draft;
mod environment;
mod files;
#[cfg(target_os = "linux")]
mod filters;
mod fitting;
mod freezing;
mod hard_links;
mod inside;
mod keeper;
mod kept;
mod link;
mod mount_points;
mod namespaces;
mod output;
pub(super) mod paths;
mod placeholders;
mod pool;
mod probe;
mod process;
#[cfg(target_os = "linux")]
mod restrict;
mod runner;
mod running;
mod screen;
mod seatbelt;
mod starting;
mod steady;
mod supervisor;
mod sweeping;
mod wire;

pub use bubblewrap::program as bubblewrap_program;
pub(super) use desk::turn_alone;
pub use files::{FileState, FileStream, Shown};
pub use inside::supervise_if_asked;
pub use link::Dialing;
pub use output::Output;
pub use pool::Sandboxes;
pub use probe::probe_sandbox;
pub use runner::Runner;
pub use running::{CommandExit, Running};
pub use wire::{Obstacle, RefusedChange};
