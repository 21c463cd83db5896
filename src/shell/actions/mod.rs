//! What can be done in and to a shell session, each with the requests that decide it. They state facts only.

mod context;
mod running;
mod session;

pub use running::{
    EXEC, Exec, FileAccess, FileOperation, InheritedFacts, KeepCommand, KillJob, LeftFacts, READ_FILE,
    Streams, UsageFacts, WRITE_FILE,
};
pub use session::{
    ChangePreset, ForgetShell, OpenShell, Opening, SetDefault, SetPreset, StoredShell, TakeUp, VIEW_SHELL,
    ViewShell,
};
