//! The one path that every action takes. Read `pipeline.rs` first.
//!
//! ```text
//! caller ─▶ identify ─▶ gather facts ─▶ Cedar ─▶ log the decision ─▶ Permit ─▶ host acts
//!                                         └─▶ refusal (policy, reason, next step), or ask a person
//! ```
//!
//! | File | Its job |
//! |---|---|
//! | `pipeline.rs` | decides, logs, and mints the [`Permit`] |
//! | `warrant.rs` | lets a new site policy reach what is running |
//! | `action.rs` | what a feature implements to be decided on |
//! | `asking.rs`, `batch.rs` | what a person's yes would be to, and whether one that an action carries counts |
//! | `callers.rs`, `operators.rs` | the principals, and their facts |
//! | `sight/` | which entries of a list an operator is shown |
//! | `braking.rs` | puts a brake in force before it is stored |
//! | `gate/` | asks a person, and keeps the grants |
//! | `labels/` | keeps what each employee has seen, and gives it the labels of an allowed action |
//! | the rest | keep the policies loaded, and write what the logs and `/metrics` show |
//!
//! No rule lives here: see `policies/`.

mod action;
mod asking;
mod audience;
mod batch;
mod braking;
mod callers;
mod counters;
mod gate;
mod labels;
mod log_care;
mod operators;
mod pacing;
mod pipeline;
mod security_rows;
mod settings_rows;
mod sight;
mod site_policies;
mod token_facts;
mod trail;
mod warrant;

pub use action::{Action, MovesTheHome, Seeing};
pub use audience::Audience;
#[cfg(test)]
pub use batch::batch_of;
pub use callers::{Call, Caller, Employee, EmployeeAttributes, Gathered, InCall, PersonalShare, ShareFacts};
pub use counters::Labels;
pub use gate::{
    Approved, Asker, Attempt, Binding, CallSummary, Card, CardKind, CardState, ClientAnswer, ClientApproved,
    Gate, Gated, Grant, GrantList, HomeChangeContext, LiveSessions, Matter, NeedsApproval, Presentation,
    Presented, Ruling, Scope, grants_dir, probe_inbox,
};
pub use labels::{Counting, EndsLabels, FileExposure, HeldLabel, HeldLabels, LabelStore, Outlook, Reviewed};
pub use operators::{Maintenance, Operator, OperatorAttributes, Role, Surface, identity_variable};
pub use pipeline::{Guard, Permit};
pub use sight::{Sight, Whose};
pub use token_facts::TokenFacts;
pub use trail::{About, Trail};
pub use warrant::Warrant;
