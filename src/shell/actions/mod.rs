//! What can be done in and to a shell session, each with the requests that decide it. They state facts only.

mod checkpoints;
mod context;
mod running;
mod session;

pub use checkpoints::{InspectCheckpoint, ListCheckpoints, RestoreCheckpoint, RestoreFiles};
pub use running::{
    EXEC, Exec, FileAccess, FileOperation, InheritedFacts, KeepCommand, KillJob, LeftFacts, MayChange,
    READ_FILE, Streams, UsageFacts, WRITE_FILE,
};
pub use session::{
    ChangePreset, ForgetCheckpoints, ForgetShell, OpenShell, Opening, SetDefault, SetPreset,
    StoredCheckpoints, StoredShell, TakeUp, VIEW_SHELL, ViewShell,
};
