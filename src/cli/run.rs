//! `run`.

use super::{Failure, Home, Outcome};

/// Run a whole agent program in the sandbox
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`run` is not written yet"))
}
