//! `mcp`.

use super::{Failure, Home, Outcome};

/// Serve MCP on stdio
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_home: Home, _args: Args) -> Outcome {
    Err(Failure::new("`mcp` is not written yet"))
}
