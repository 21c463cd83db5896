//! What every other folder speaks: ids, the clock, refusals, text and languages. It knows no feature, and
//! touches no file, socket or process.

mod blocking;
mod causes;
mod clock;
pub mod diff;
mod edit;
mod faults;
pub mod fit;
mod ids;
pub mod injection;
mod label;
pub mod locale;
pub mod masking;
pub mod moment;
pub mod pictures;
mod reach;
mod refusal;
pub mod secret;
#[cfg(test)]
mod sizes;
pub mod text;
mod tls;
mod window;

pub use blocking::{blocking, shared_runtime, side_by_side, stepping_aside};
pub use causes::{root_cause, with_causes};
pub use clock::{Clock, SystemClock};
pub use edit::Edit;
pub use faults::Faults;
pub use ids::{
    CheckpointId, EmployeeName, InstanceId, ServerName, SessionId, ShellSessionId, TeamName, WorkspaceId,
};
pub use label::{LabelDue, LabelSet, Provenance, UNTRUSTED, is_a_label};
pub use reach::{Asking, Needs, Reach};
pub(crate) use refusal::refusal;
pub use refusal::{Code, Refusal};
#[cfg(test)]
pub use sizes::{cases, damaged, damaged_bytes};
pub use tls::Authorities;
pub use window::FileWindow;
