//! The hook use cases.
