//! `audit`.

use super::{Failure, Home, Outcome};

/// Verify and read the logs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`audit` is not written yet"))
}
