//! The backup use cases.
