//! `confine`.

use super::{Failure, Outcome};

/// Enter the sandbox (used by the gateway itself)
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> Outcome {
    Err(Failure::new("`confine` is not written yet"))
}
