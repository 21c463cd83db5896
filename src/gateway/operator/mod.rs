//! The operator use cases.
