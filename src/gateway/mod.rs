//! Use cases.

pub mod accounts;
pub mod backup;
pub mod browser;
pub mod gate;
pub mod hook;
pub mod metrics;
pub mod operator;
pub mod policies;
pub mod shell;
