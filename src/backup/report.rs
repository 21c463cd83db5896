//! What a backup or a restore reports.

use std::io;
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use jiff::Timestamp;
use serde::Serialize;

use crate::base::text::spell_out;
use crate::base::{Refusal, WorkspaceId, refusal};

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

    /// `archive` is the file that was to be written or read.
    pub fn refusal(self, archive: &Path) -> Refusal {
        let shown = |path: &Path| spell_out(&path.display().to_string(), &[]);
        let (file, size) = (&shown(archive), |bytes| HumanBytes(bytes).to_string());
        match self {
            Self::Refused(refusal) => refusal,
            Self::Io { path, cause } => {
                refusal!(StorageFailed, "backup-io", path = shown(&path), cause = cause.to_string())
            }
            Self::Exists => refusal!(Conflict, "backup-exists", file = file),
            Self::InsideHome => refusal!(InvalidPath, "backup-inside-home", file = file),
            Self::NotABackup => refusal!(InvalidArguments, "restore-not-a-backup", file = file),
            Self::Damaged(cause) => {
                refusal!(InvalidArguments, "restore-damaged", file = file, cause = &cause)
            }
            Self::Newer { format } => {
                refusal!(InvalidArguments, "restore-newer", file = file, format = format)
            }
            Self::NoRoom { needed, free } => {
                refusal!(DiskLow, "restore-no-room", needed = size(needed), free = size(free))
            }
        }
    }
}

impl From<Refusal> for ArchiveError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// Is told how many bytes of how many are done.
pub type Progress<'a> = &'a dyn Fn(u64, u64);
