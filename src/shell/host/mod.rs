//! The sandbox that commands run in, and the sessions' records on disk.

pub mod apparmor;
mod folders;
pub mod limits;
pub mod machine;
pub mod sandbox;
pub mod sessions;

pub use folders::{is_folder, is_repository};
pub use sandbox::{Runner, probe_sandbox, supervise_if_asked};
