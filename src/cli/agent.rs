//! `agent`.

use super::{Failure, Home, Outcome};

/// Add, list and remove employees
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`agent` is not written yet"))
}
