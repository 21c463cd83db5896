//! Labels: what each employee has seen, and which of the machine's files a labelled one has changed.
//!
//! A label is stored before its content is handed over, and before a file is changed. What a label forbids is for a
//! site's policies to say. A workspace keeps its files' labels itself, with their revisions.
//!
//! | File | Its job |
//! |---|---|
//! | `taking.rs` | gives an employee the labels of an allowed action, and has its connections reviewed |
//! | `exposure.rs` | follows one command, which can read and change files at any moment |
//! | `removal.rs` | takes labels away, by an Admin's order or in time |
//! | `host/` | `labels.db`, and how a label spreads through it |

mod due;
mod exposure;
mod held;
mod host;
mod outlook;
mod removal;
mod reviewers;
mod taking;

pub use due::due_for;
pub use exposure::FileExposure;
pub use held::{HeldLabel, HeldLabels};
pub use host::{Counting, LabelStore};
pub use outlook::Outlook;
pub use removal::EndsLabels;
pub use reviewers::{Reviewed, Reviewers};
