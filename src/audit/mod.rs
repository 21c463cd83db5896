//! The two hash-chained logs: `decisions.jsonl` and `security_audit.jsonl`.
//!
//! Each row names the hash of the row before it, across processes and rotations, so a row cannot be
//! changed, removed or moved without breaking every later link. When a row cannot be written at once,
//! the caller chooses: wait for it and act only then, or have it written later.

mod append;
mod courier;
mod cuts;
mod digest;
mod digests;
mod entry;
mod event;
mod expiry;
mod gist;
mod headline;
mod lines;
mod log;
mod logs;
mod masks;
mod packing;
mod position;
mod read;
mod row;
mod segment;
mod segments;
mod shared;
mod survey;
mod tending;
mod verify;
mod writer;

pub use courier::Courier;
pub use digests::DIGESTS_FOLDER;
pub use entry::{DecisionEntry, Entry, SecurityEntry};
pub use event::{SecurityEvent, Severity, TERMINAL, TERMINAL_PRINCIPAL};
pub use gist::{Filter, Gist, Sums};
pub use headline::{DecisionRow, operator_in};
pub use log::Log;
pub use logs::ALARM_FILE;
pub use logs::Logs;
pub use masks::SALT_FILE;
pub use position::{Position, Row};
pub use read::Snapshot;
#[cfg(feature = "internals")]
pub use row::MAX_ROW_BYTES;
pub use survey::{LogSurvey, Page};
#[cfg(feature = "internals")]
pub use verify::{FaultKind, Verification};
pub use writer::Submitted;
