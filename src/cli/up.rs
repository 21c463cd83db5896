//! `up`.

use super::{Failure, Home, Outcome};

/// Set up an empty home, then run the gateway
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`up` is not written yet"))
}
