//! The vocabulary of the shell: its sessions, what they may do, and what a sandbox must enforce.

mod actions;
mod confinement;
mod session;

pub use actions::{
    ChangePreset, Exec, FileAccess, FileOperation, MAX_JOBS, Open, SetDefault, SetPreset, Setting, Steer,
    SteerSession, Streams,
};
pub use confinement::Confinement;
pub use session::{ShellSession, ShellSessionId, approval_policy};
