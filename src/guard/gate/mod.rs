//! The one approval gate. It holds no rule: Cedar says when an approval is needed, how long a yes may last, and whether
//! a card or a grant is good.
//!
//! Whatever needs an Admin's yes goes through `Gate::pass`, which files a card, or presents it as facts and uses
//! it up in the transaction that judged it. An employee's call (`calls.rs`) first tries its grants (`grants.rs`) and
//! its client (`client.rs`), and then waits there for a while (`waiting.rs`); an operator's command is run again
//! (`commands.rs`). `answers.rs` is the Admin's side.

mod actions;
mod answers;
mod approved;
mod calls;
mod card;
mod client;
mod commands;
mod digest;
mod grant;
mod grants;
mod host;
mod notify;
mod pass;
mod presented;
mod summary;
mod unheard;
mod waiting;

pub use actions::Ruling;
pub use approved::{Approved, ClientApproved, Yes};
pub use card::{Binding, Card, CardKind, CardState, Matter};
pub use client::ClientAnswer;
pub use commands::{Attempt, Gated};
pub use grant::{Grant, Scope};
pub use host::{GrantFiles, GrantList, grants_dir, probe_inbox};
pub use notify::send_log_alarm;
pub use pass::{Gate, LiveSessions};
pub use presented::{Asker, HomeChangeContext, NeedsApproval, Presentation, Presented};
pub use summary::CallSummary;
