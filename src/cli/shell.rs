//! `shell`.

use super::{Failure, Home, Outcome};

/// Open a terminal on a sandboxed shell session
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`shell` is not written yet"))
}
