//! Bounds for one employee's commands together: cgroups where the kernel grants them, and measuring elsewhere.

mod disk;
mod group;
mod hierarchy;
mod usage;

pub use disk::disk_bytes;
pub(crate) use group::Limits;
pub use group::{Group, enforced};
pub(crate) use usage::{Usage, usage};
