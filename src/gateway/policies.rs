//! The policies use cases.
