//! What can be done in and to a shell session, each with the requests that decide it. They state facts only.

mod checkpoints;
mod context;
mod running;
mod serving;
mod session;

pub use checkpoints::{InspectCheckpoint, ListCheckpoints, RestoreCheckpoint, RestoreFiles};
pub use running::{
    EXEC, Exec, ExecAgain, FileAccess, FileOperation, InheritedFacts, KeepCommand, KillJob, LeftFacts,
    MayChange, READ_FILE, Readable, Streams, WRITE_FILE,
};
pub use serving::{CallsServer, ServerPlan, StartsServer, agents_write, overlapping};
pub use session::{
    ChangePreset, ForgetCheckpoints, ForgetShell, OpenShell, Opening, SetDefault, SetPreset,
    StoredCheckpoints, StoredShell, TakeUp, VIEW_SHELL, ViewShell,
};
