//! What can be done with cards and grants.

mod cards;
mod grants;

pub use cards::{DECIDE, DecideCard, FileCard, ListCards, Ruling, USE_APPROVAL, UseApproval};
pub use grants::{ListGrants, REVOKE_GRANT, RevokeGrant, UseGrant};
