//! The vocabulary that every other layer speaks. Nothing here touches a file, a socket or a process.

pub mod account;
pub mod administer;
pub mod browser;
mod clock;
pub mod edit;
mod employee;
mod faults;
mod ids;
pub mod injection;
pub mod locale;
pub mod operator;
mod path;
mod preset;
mod principal;
mod refusal;
mod request;
pub mod search;
pub mod secret;
mod session;
pub mod shell;
pub mod site_policies;
pub mod text;
pub mod upkeep;
mod workspace;
pub mod workspace_requests;

pub use clock::{Clock, ManualClock, SystemClock};
pub use employee::{Call, Caller, Employee, Threat};
pub use faults::Faults;
pub use ids::{EmployeeName, InstanceId, SessionId, WorkspaceId};
pub use path::WorkspacePath;
pub use preset::Preset;
pub use principal::{Maintenance, Operator, Role, Surface};
pub use refusal::{Code, Refusal};
pub use request::{Action, Entity, Facts, Request, reference};
pub use session::{LEASE_SECONDS, Lease, RENEW_SECONDS, START_BUDGET_SECONDS, SessionFacts};
pub use workspace::{Limits, MAX_FILE_BYTES, State, Usage, Workspace};
