//! `image`.

use super::{Failure, Home, Outcome};

/// Build the browser's image
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`image` is not written yet"))
}
