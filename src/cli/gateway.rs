//! `gateway`.

use super::{Failure, Home, Outcome};

/// Run the gateway
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    super::block_on(async { Err(Failure::new("`gateway` is not written yet")) })
}
