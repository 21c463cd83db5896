//! Acts on the machine. A function here that reveals a file's text or changes anything takes a
//! [`Permit`](crate::policy::Permit); the others only report facts for a decision.

pub mod accounts;
pub mod approvals;
pub mod backup;
pub mod browser;
pub mod database;
pub mod docker;
pub mod durable;
pub mod employees;
mod files;
pub mod formats;
mod instance;
pub mod lock;
mod registry;
pub mod sandbox;
pub mod site_policies;
pub mod store;

pub use instance::Instance;
pub use store::{Launch, Mount, Store};
