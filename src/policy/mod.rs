//! Loads Cedar policies and decides requests. A decision is an answer and nothing more: it lets nothing act.
//!
//! The engine needs no home and no gateway. Here a site policy narrows what the built-in ones allow:
//!
//! ```
//! use cedarchest::policy::{Code, Engine, Entity, Request, Source, Verdict, reference};
//! use serde_json::{from_value, json};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let site = Source::new("payroll.cedar", r#"
//!     @id("no-payroll") @reason("Ask finance for these figures.")
//!     forbid (principal, action == Action::"read", resource) when { context.path like "payroll/*" };
//! "#);
//! let engine = Engine::builtin()?.with_site(&[site])?;
//!
//! let ann = Entity::new("Employee", "ann", from_value(json!({
//!     "computerUse": true, "workspaces": true, "shell": false,
//!     "allowedTools": [], "deniedTools": [], "credential": "9f2c", "removedAt": 0,
//! }))?);
//! let workspace = Entity::new("Workspace", "ws-1", from_value(json!({
//!     "owner": reference("Employee", "ann"), "credential": "9f2c", "ownedSince": 1,
//!     "state": reference("State", "ready"), "stateVersion": 1, "leased": false, "leaseEpoch": 1,
//! }))?);
//! let read = |path: &str| -> serde_json::Result<Request> {
//!     let context = from_value(json!({
//!         "tool": "computer_workspace_read", "approved": false, "threat": reference("Threat", "GREEN"),
//!         "hour": 9, "weekday": 1, "path": path,
//!     }))?;
//!     Ok(Request::new(ann.clone(), "read", workspace.clone(), context))
//! };
//!
//! assert_eq!(engine.decide(&[read("notes/monday.md")?]).verdict, Verdict::Allow);
//!
//! // A rule on a workspace path binds it in any letter case.
//! let refused = engine.decide(&[read("Payroll/june.csv")?]);
//! assert_eq!(refused.code, Some(Code::PolicyDenied));
//! assert_eq!(refused.policies, ["no-payroll"]);
//! # Ok(())
//! # }
//! ```

mod base;
mod builtin;
mod decision;
mod defaults;
mod empty;
mod engine;
mod host;
mod index;
mod input;
mod labelling;
mod load;
mod logging;
mod memo;
mod names;
mod request;
mod spelling;
mod tools;
mod translate;
mod typed;
mod unknown;

pub use crate::base::{Code, Refusal};
pub use builtin::Builtin;
pub use decision::{Decision, Record, Verdict};
pub use engine::Engine;
pub(crate) use index::covers;
pub(crate) use input::{Input, InputType};
pub(crate) use labelling::{CAN_READ, LABELS};
pub use load::{LoadError, Rule, Source};
pub(crate) use logging::LogException;
pub(crate) use names::names_used_by;
pub use request::{Entity, Facts, Parent, Request, reference};
pub(crate) use spelling::between_wildcards;
pub(crate) use tools::{CALL_TOOL, is_a_tool, is_in_group};
pub(crate) use translate::Translator;
pub(crate) use typed::{
    Address, EachPath, EntityType, NoFacts, Reference, Signature, TheGateway, TypedEntity, TypedRequest,
    facts_of, signatures,
};
