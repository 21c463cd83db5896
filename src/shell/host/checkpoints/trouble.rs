//! Why a state could not be taken or read.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::base::{Code, Refusal};
use crate::home::database::OpenError;
use crate::shell::checkpoint::Shortfall;

#[derive(Debug, thiserror::Error)]
pub(super) enum Trouble {
    #[error("{}", .0.warning())]
    Uncovered(Shortfall),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("a listing is damaged: {0}")]
    Listing(#[from] postcard::Error),
}

impl Trouble {
    /// Some if the root is too large, or the disk too full. That must not keep a command from making room.
    pub fn shortfall(&self) -> Option<Shortfall> {
        let is_full = match self {
            Self::Uncovered(shortfall) => return Some(*shortfall),
            Self::Io(error) | Self::Open(OpenError::Io(error)) => {
                matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            }
            Self::Sqlite(error) | Self::Open(OpenError::Sqlite(error)) => {
                error.sqlite_error().is_some_and(|it| {
                    it.code == rusqlite::ErrorCode::DiskFull
                        || it.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE
                })
            }
            _ => false,
        };
        is_full.then_some(Shortfall::NoRoom)
    }

    pub fn refusal(self, store: &Path) -> Refusal {
        match (self.shortfall(), &self) {
            (Some(shortfall), _) => Refusal::new(
                Code::QuotaExceeded,
                format!(
                    "Nothing was restored, since the present state has to be kept first. {}",
                    shortfall.warning()
                ),
            ),
            (_, Self::Io(error)) if error.kind() == ErrorKind::TimedOut => {
                Refusal::new(Code::Busy, "Another call is taking a checkpoint of this root. Try again.")
            }
            _ => Refusal::new(
                Code::StorageFailed,
                format!(
                    "Nothing was done, because the checkpoints of this root cannot be used: {self}. If that lasts, an \
                     operator can move {} away to start them afresh.",
                    store.display()
                ),
            ),
        }
    }
}
