//! `user`.

use super::{Failure, Home, Outcome};

/// Create the first Admin account
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`user` is not written yet"))
}
