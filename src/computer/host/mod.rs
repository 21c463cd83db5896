//! Docker, and the Chromium that runs in it.

mod chromium;
pub mod docker;
mod launch;

pub use chromium::{Chromium, Downloaded, LoadFailure, Place, TextWanted, Texts, Tunnel};
pub use docker::{DockerStatus, probe_docker, try_container};
pub use launch::Launch;
