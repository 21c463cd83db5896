//! Acts.

pub mod accounts;
pub mod approvals;
pub mod backup;
pub mod browser;
pub mod docker;
pub mod employees;
pub mod sandbox;
