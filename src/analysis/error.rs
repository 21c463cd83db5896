//! Why a question about policies has no answer.

use crate::policy::LoadError;

/// Why a question could not be answered.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The solver did not start.
    #[error("cvc5 could not be started: {0}")]
    NoSolver(String),
    /// The solver gave up or failed. Nothing is claimed either way.
    #[error("the solver gave no answer about `{action}`: {cause}")]
    Undecided { action: String, cause: String },
    /// A policy needs facts that no request carries.
    #[error(
        "{policy} ({place}) reads an attribute of an entity that is neither the principal nor the resource"
    )]
    ThirdEntity { policy: String, place: String },
    /// A request does not fit the schema.
    #[error("{0}")]
    Facts(String),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
