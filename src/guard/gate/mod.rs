//! The one approval gate. It holds no rule: Cedar says when an approval is needed and whether a card is good.
//!
//! Whatever needs an Admin's yes goes through `Gate::pass`, which files a card, or presents it as facts and uses
//! it up in the transaction that judged it. An employee's call waits there for a while (`calls.rs`); an
//! operator's command is run again (`commands.rs`). `answers.rs` is the Admin's side.

mod actions;
mod answers;
mod approved;
mod calls;
mod card;
mod commands;
mod grants;
mod host;
mod notify;
mod pass;
mod presented;

pub use approved::{Approved, ClientApproved};
pub use calls::CallSummary;
pub use card::{Binding, Card, CardKind, CardState, Matter};
pub use commands::{Attempt, Gated};
pub use host::probe_inbox;
pub use pass::Gate;
pub use presented::{Asker, HomeChangeContext, NeedsApproval, Presentation, Presented};
