//! Questions about policies: is a set valid, what does it decide, why, what can be proved of it, and what
//! would a change do. Nothing here acts, and only `prove` and `diff` need a solver.

mod check;
mod compared;
#[cfg(test)]
mod conformance;
mod crossing;
mod diff;
mod error;
mod example;
mod explain;
mod gaps;
mod host;
mod kind;
mod learn;
mod listing;
mod matrix;
mod other_ways;
mod property;
mod prove;
mod replay;
mod scene;
mod sketch;
mod surroundings;
mod ways_out;
mod words;

pub use check::{Checker, Warning};
#[cfg(test)]
pub use conformance::assert_fits_the_schema;
pub use diff::{ActionDiff, Change, diff};
pub use error::Error;
pub use example::Example;
pub use explain::{Explanation, Logged, Question, explain};
pub use kind::Subject;
pub use learn::{Lesson, Pupil};
pub use listing::Listing;
#[cfg(feature = "internals")]
pub use matrix::Matrix;
pub use matrix::{MatrixRow, Table, matrix};
#[cfg(feature = "internals")]
pub use property::Claim;
pub use property::{Property, Sites};
#[cfg(feature = "internals")]
pub use prove::Counterexample;
pub use prove::{Proof, Prover};
pub use replay::{Difference, Replay, Window, replay};
pub use surroundings::{Surroundings, tool_meant_by};
