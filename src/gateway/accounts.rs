//! The accounts use cases.
