//! The gate's reach outside: the inbox's database and the webhook.

mod inbox;
mod webhook;

pub use inbox::{Approvals, Inbox, probe_inbox};
pub use webhook::post_notice;
