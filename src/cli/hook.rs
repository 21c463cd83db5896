//! `hook`.

use super::{Failure, Home, Outcome};

/// Answer a coding agent's hook
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`hook` is not written yet"))
}
