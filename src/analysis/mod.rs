//! Questions about policies: is a set valid, what does it decide, why, what can be proved of it, and what
//! would a change do. Nothing here acts, and only `prove` and `diff` need a solver.

mod check;
mod crossing;
mod diff;
mod example;
mod explain;
mod kind;
mod listing;
mod matrix;
mod property;
mod prove;
mod replay;
mod scene;
mod solver;
mod words;

pub use check::{Warning, warnings};
pub use diff::{ActionDiff, Change, diff};
pub use example::Example;
pub use explain::{Explanation, Fact, Logged, Question, explain};
pub use kind::Subject;
pub use listing::{Listed, Listing};
pub use matrix::{Matrix, Row, Table, matrix};
pub use property::{Claim, Property, Sites};
pub use prove::{Counterexample, Proof, Prover};
pub use replay::{Replay, Window, replay};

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
    Load(#[from] crate::policy::LoadError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
