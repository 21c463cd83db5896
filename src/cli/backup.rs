//! `backup`.

use super::{Failure, Home, Outcome};

/// Copy a running home to an archive
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`backup` is not written yet"))
}

/// Fill an empty home from an archive
#[derive(clap::Args)]
pub struct RestoreArgs {}

pub fn restore(_home: Home, _args: RestoreArgs) -> Outcome {
    Err(Failure::new("`restore` is not written yet"))
}
