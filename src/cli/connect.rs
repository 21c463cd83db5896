//! `connect`.

use super::{Failure, Home, Outcome};

/// Print a client's configuration
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`connect` is not written yet"))
}
