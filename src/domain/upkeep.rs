//! The actions of upkeep: backing up and restoring a home, and a coding agent's use of its own tools.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::{Action, Employee, Entity, Operator, Refusal, Request, WorkspaceId, reference};
use crate::facts;

/// Copy the whole home, secrets included, to an archive.
#[derive(Debug)]
pub struct BackUp {
    pub operator: Operator,
    pub archive: PathBuf,
    /// Whether a file that is at `archive` already may be replaced.
    pub overwrite: bool,
}

impl Action for BackUp {
    fn requests(&self) -> Vec<Request> {
        vec![Request::new(self.operator.entity(), "back_up", Entity::gateway(), facts! {})]
    }
}

/// Fill a home from an archive.
#[derive(Debug)]
pub struct RestoreHome {
    pub operator: Operator,
    pub archive: PathBuf,
    /// How many files and folders the home holds now.
    pub entries: usize,
}

impl Action for RestoreHome {
    fn requests(&self) -> Vec<Request> {
        let context = facts! { "entries": self.entries };
        vec![Request::new(self.operator.entity(), "restore_home", Entity::gateway(), context)]
    }
}

/// What an archive holds.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Contents {
    /// When the backup began. Everything that was acknowledged by then is in it.
    pub taken_at: Timestamp,
    pub workspaces: u64,
    pub files: u64,
    pub bytes: u64,
}

/// A finished backup, and what is not in it.
#[derive(Debug, Default, Serialize)]
pub struct BackedUp {
    #[serde(flatten)]
    pub contents: Contents,
    /// Items in workspaces that the gateway never reads or names.
    pub unprocessable_items: usize,
    /// Links and special files elsewhere in the home.
    pub skipped: Vec<String>,
    /// Workspaces that could not be copied, each with the cause.
    pub failed: Vec<(WorkspaceId, String)>,
}

/// Why a backup or a restore did not happen. Neither leaves anything behind.
#[derive(Debug)]
pub enum ArchiveError {
    Refused(Refusal),
    Io { path: PathBuf, cause: io::Error },
    Exists,
    InsideHome,
    NotABackup,
    Damaged(String),
    Newer { format: u64 },
    NoRoom { needed: u64, free: u64 },
}

impl ArchiveError {
    /// For `map_err`: blames `path`.
    pub fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

impl From<Refusal> for ArchiveError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// Is told how many bytes of how many are done.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

/// What a call of a coding agent's own tool would reach. It holds folders that exist and command names, and
/// none of the call's text, which may be a file's content or a secret.
#[derive(Debug, Default)]
pub struct Reach {
    /// Every folder that holds, at any depth, a path that the call names.
    pub folders: BTreeSet<String>,
    /// The folders whose whole content the call searches.
    pub searched: BTreeSet<String>,
    /// Our own commands that the call runs, as `policy` and as `policy install`.
    pub commands: BTreeSet<String>,
    /// The employees that those commands name with `--agent`.
    pub acts_as: BTreeSet<String>,
}

/// A coding agent is about to use one of its own tools, such as Bash or Read.
#[derive(Debug)]
pub struct UseHostTool {
    pub employee: Employee,
    pub tool: String,
    pub reach: Reach,
    pub home: String,
    pub above_home: BTreeSet<String>,
}

impl Action for UseHostTool {
    fn requests(&self) -> Vec<Request> {
        let acts_as: Vec<_> = self.reach.acts_as.iter().map(|name| reference("Employee", name)).collect();
        let context = facts! {
            "hostTool": self.tool,
            "folders": self.reach.folders,
            "searched": self.reach.searched,
            "commands": self.reach.commands,
            "actsAs": acts_as,
            "home": self.home,
            "aboveHome": self.above_home,
        };
        vec![Request::new(self.employee.entity(None), "use_host_tool", Entity::gateway(), context)]
    }
}
