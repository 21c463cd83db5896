//! How a statement fails, and what its caller is told of that.

use crate::base::{Code, Refusal, refusal, root_cause};

pub type SqlResult<T> = Result<T, SqlError>;

#[derive(Debug, thiserror::Error)]
pub enum SqlError {
    #[error(transparent)]
    File(#[from] rusqlite::Error),
    #[error(transparent)]
    Server(#[from] Refusal),
    /// A value is not of the kind that its column should hold.
    #[error("{0}")]
    Unfit(String),
}

impl SqlError {
    /// `doing` completes "Could not …".
    pub fn refusal(self, doing: &str) -> Refusal {
        match self {
            Self::Server(refusal) => refusal,
            Self::File(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull) => {
                Refusal { code: Code::DiskLow, ..Refusal::storage(doing, error) }
            }
            other => Refusal::storage(doing, other),
        }
    }
}

impl From<SqlError> for Refusal {
    fn from(error: SqlError) -> Self {
        error.refusal("use the database")
    }
}

/// By the classes in the appendix "PostgreSQL Error Codes". The server's detail, which can quote a value, is left out.
pub(super) fn refusal_for(error: &tokio_postgres::Error) -> Refusal {
    let Some(told) = error.as_db_error() else {
        return refusal!(DatabaseUnavailable, "fleet-unreachable", cause = root_cause(error));
    };
    match told.code().code() {
        "55P03" | "40P01" => refusal!(Busy, "fleet-locked"),
        "22021" => refusal!(InvalidArguments, "fleet-nul"),
        "53100" => {
            Refusal { code: Code::DiskLow, ..Refusal::storage("write to the database", told.message()) }
        }
        code if ["08", "25", "28", "3D", "53", "57"].contains(&&code[..2]) => {
            refusal!(DatabaseUnavailable, "fleet-unreachable", cause = told.message())
        }
        _ => Refusal::storage("use the database", told.message()),
    }
}

pub(super) fn silent() -> Refusal {
    refusal!(DatabaseUnavailable, "fleet-unreachable", cause = "it does not answer")
}
