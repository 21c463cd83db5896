//! The metrics use cases.
