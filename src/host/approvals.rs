//! Stores approvals.
