//! The sandbox that commands run in, what of the machine it shows, and the sessions' records on disk.

pub mod apparmor;
pub mod checkpoints;
mod folders;
pub mod limits;
pub mod lookout;
pub mod machine;
pub mod program;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports, reason = "only Linux has the broker"))]
pub mod protection;
pub mod quota;
pub mod sandbox;
pub mod scratch;
pub mod sessions;
pub mod touched;
pub mod tracks;

pub use folders::{has_other_names, is_folder, link_target, repository};
pub use sandbox::{Runner, probe_sandbox, supervise_if_asked};
