//! The gate use cases.

#[derive(Default)]
pub struct Gate;
