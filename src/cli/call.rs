//! `call`.

use super::{Failure, Home, Outcome};

/// Call one tool
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`call` is not written yet"))
}
