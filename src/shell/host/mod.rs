//! The sandbox that commands run in, what of the machine it shows, and the sessions' records on disk.

pub mod apparmor;
mod folders;
mod hiding;
pub mod limits;
pub mod machine;
pub mod protection;
pub mod quota;
pub mod sandbox;
pub mod scratch;
pub mod sessions;

pub use folders::{is_folder, link_target, picked_up, repository};
pub use hiding::Hiding;
pub use sandbox::{Runner, probe_sandbox, supervise_if_asked};
