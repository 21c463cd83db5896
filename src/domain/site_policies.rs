//! Requests about site policies.
