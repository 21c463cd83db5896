//! The shell's use cases.

pub use crate::host::sandbox::supervise_if_asked;
