//! `doctor`.

use super::{Failure, Home, Outcome};

/// Check the installation
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`doctor` is not written yet"))
}
