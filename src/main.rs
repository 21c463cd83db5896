//! The `cedarchest` command.

fn main() {}
