//! The gate's reach outside: the inbox's database, the grants' files and the webhook.

mod grant_files;
pub mod granting;
mod inbox;
mod webhook;

pub use grant_files::{GrantFiles, grants_dir};
pub use granting::GrantList;
pub use inbox::{Approvals, HeldNotices, Inbox, probe_inbox};
pub use webhook::post_notice;
