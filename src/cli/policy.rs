//! `policy`.

use super::{Failure, Home, Outcome};

/// Check, explain, prove and install policies
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`policy` is not written yet"))
}
