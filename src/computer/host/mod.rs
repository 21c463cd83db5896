//! Docker, and the Chromium that runs in it.

mod chromium;
pub mod docker;
mod launch;

pub use chromium::{Chromium, LoadFailure, Place, Tunnel};
pub use docker::{DockerStatus, probe_docker};
pub use launch::Launch;
