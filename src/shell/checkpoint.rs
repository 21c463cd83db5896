//! A checkpoint: the state of a root before something changed it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::base::{CheckpointId, EmployeeName};

/// What came after a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// A command or a file tool.
    Command,
    Restore,
    AdminRestore,
    /// Anything that did not come through the employee's shell in this root.
    Outside,
}

#[derive(Clone, Debug, Serialize)]
pub struct Checkpoint {
    pub id: CheckpointId,
    pub root: PathBuf,
    pub at: Timestamp,
    pub command: String,
    pub cause: Cause,
    /// Whether that command ran outside any sandbox.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unconfined: bool,
    /// The employee's, when it acted.
    #[serde(skip)]
    pub teams: Vec<String>,
    /// How many paths were changed. Absent while the command runs, and if the gateway did not see it end.
    pub changed: Option<i64>,
    /// Whether it is from before a session or a large loss, so that later ones do not push it out.
    pub pinned: bool,
}

/// One employee's, in all its roots.
#[derive(Debug, Serialize)]
pub struct Checkpoints {
    /// All who have any, with whoever had one last first.
    #[serde(skip)]
    pub employees: Vec<EmployeeName>,
    pub employee: Option<EmployeeName>,
    /// Newest first.
    pub checkpoints: Vec<Checkpoint>,
    pub uncovered: Vec<UncoveredRoot>,
}

#[derive(Debug, Serialize)]
pub struct UncoveredRoot {
    pub root: PathBuf,
    #[serde(flatten)]
    pub shortfall: Shortfall,
}

/// What the latest checkpoint of a root lacks, beyond what is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shortfall {
    SomeFiles { files: u64 },
    TooManyFiles,
    NoRoom,
}

impl Shortfall {
    /// It names no file, since one may be hidden.
    pub fn warning(self) -> String {
        let (what, remedy) = match self {
            Self::SomeFiles { files } => (
                format!("Checkpoints leave out {files} of this root's files, as too large or unreadable"),
                "Those cannot be restored. An operator can raise `max_checkpoint_mib`",
            ),
            Self::TooManyFiles => (
                "This root has too many files for a checkpoint".to_owned(),
                "Nothing can be undone. Use a smaller root, or list folders in .gitignore",
            ),
            Self::NoRoom => (
                "There is no room for a checkpoint of this root".to_owned(),
                "This cannot be undone. An operator can free disk space or raise `max_checkpoint_mib`",
            ),
        };
        format!("{what}. {remedy}.")
    }
}
