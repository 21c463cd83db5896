//! `ops`.

use super::{Failure, Home, Outcome};

/// Operate on workspaces
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`ops` is not written yet"))
}
