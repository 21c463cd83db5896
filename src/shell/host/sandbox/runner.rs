//! The ways to confine a command.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Runner {
    /// Namespaces and mounts, on Linux.
    Bubblewrap,
    /// Landlock and seccomp, on Linux without usable namespaces.
    Landlock,
    /// `sandbox-exec`, on macOS.
    Seatbelt,
}
