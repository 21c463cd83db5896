//! What the integration tests and the benchmark reach inside for. Only they are built with this module, so in a
//! release the dead-code lint sees everything.
//!
//! Even so, a [`Permit`] cannot be built,
//!
//! ```compile_fail,E0451
//! use cedarchest::internals::Permit;
//! fn forge(action: String) -> Permit<String> { Permit { action } }
//! ```
//!
//! copied,
//!
//! ```compile_fail,E0308
//! use cedarchest::internals::Permit;
//! fn copy(permit: &Permit<String>) -> Permit<String> { permit.clone() }
//! ```
//!
//! parsed,
//!
//! ```compile_fail,E0277
//! use cedarchest::internals::Permit;
//! fn parse(text: &str) -> serde_json::Result<Permit<String>> { serde_json::from_str(text) }
//! ```
//!
//! altered,
//!
//! ```compile_fail,E0596
//! use cedarchest::internals::Permit;
//! fn alter(mut permit: Permit<String>) { permit.action().clear() }
//! ```
//!
//! or used twice:
//!
//! ```compile_fail,E0382
//! use cedarchest::internals::Permit;
//! fn twice(permit: Permit<String>) { permit.into_action(); permit.into_action(); }
//! ```
//!
//! It can be looked at and used once:
//!
//! ```
//! use cedarchest::internals::Permit;
//! fn once(permit: Permit<String>) -> String { println!("{}", permit.action()); permit.into_action() }
//! ```
//!
//! Nor can anything but the gate say that a call was approved:
//!
//! ```compile_fail,E0423
//! use cedarchest::internals::{Approved, Caller};
//! fn forge(caller: Caller) -> Caller { Caller { approved: Approved(true), ..caller } }
//! ```
//!
//! ```
//! use cedarchest::internals::{Approved, Caller};
//! fn withdraw(caller: Caller) -> Caller { Caller { approved: Approved::default(), ..caller } }
//! ```

pub use crate::analysis::{
    Claim, Counterexample, Matrix, MatrixRow, Property, Prover, Question, Sites, Subject, matrix,
};
pub use crate::audit::{
    DecisionEntry, FaultKind, Filter, Log, LogSurvey, Logs, MAX_ROW_BYTES, Position, Row, SecurityEvent,
    Severity, Verification,
};
pub use crate::base::injection::scan;
pub use crate::base::locale::Language;
pub use crate::base::secret::sha256_hex;
pub use crate::base::text::lines;
pub use crate::base::{Clock, Code, Edit, EmployeeName, Faults, InstanceId, Refusal, SessionId, WorkspaceId};
pub use crate::cli::serve_routes;
pub use crate::computer::{
    BrowserReport, Key, Picture, Ref, SessionStarted, StartArguments, Step, parse_url,
};
pub use crate::dashboard::{CardView, card_views};
pub use crate::gateway::{Gateway, Options};
pub use crate::guard::{
    Approved, Attempt, Call, Caller, Employee, Gated, Operator, Permit, Role, Ruling, Scope, Surface,
};
pub use crate::home::{
    AgentConfig, Config, Credentials, Home, Limits, Preset, Settings, Spending, Switch, Threat, Tokens,
};
pub use crate::hook::HostToolCall;
pub use crate::http::local_url;
pub use crate::mcp::all_tools;
pub use crate::oversight::ReadMetrics;
pub use crate::people::{Identity, NewEmployees};
pub use crate::sessions::{Lease, SessionFacts};
pub use crate::shell::{Group, WhichCheckpoint};
pub use crate::workspaces::{
    Arrival, Footprint, Moment, Namesake, Order, ShareAccess, Sharee, State, Version, Workspace,
    WorkspaceListing, Written, read_request, write_request,
};
