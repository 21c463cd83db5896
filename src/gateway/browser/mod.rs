//! The browser use cases.
