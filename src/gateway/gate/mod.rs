//! The gate use cases.
