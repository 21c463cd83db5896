//! A workspace as the registry and the moment describe it, and the limits that apply to it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use super::{Entity, InstanceId, WorkspaceId, reference};
use crate::facts;

pub const MAX_FILE_BYTES: usize = 48 * 1024;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Creating,
    Ready,
    Expired,
    Revoked,
    Ownerless,
    Deleting,
    FailedCreate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub bytes_used: i64,
    pub files_used: i64,
}

/// `[computer_use.workspaces]`. The default is the stand-in for an invalid section: off, with no room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Limits {
    pub enabled: bool,
    pub max_per_agent: i64,
    pub max_bytes: i64,
    pub max_files: i64,
    pub retention_days: i64,
    pub min_free_bytes: i64,
    pub admin_approval_minutes: i64,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub owner: String,
    /// The digest of the owner's credential.
    pub credential: String,
    /// The state at this moment. Expiry and the loss of the owner show here as soon as they hold.
    pub state: State,
    /// The state that the registry has recorded.
    pub stored_state: State,
    /// Raised by every attach and every operator action; an approval is bound to it.
    pub state_version: i64,
    pub data_revision: i64,
    pub usage: Usage,
    pub history_bytes: i64,
    pub owned_since_ms: i64,
    pub last_attached_ms: i64,
    /// `None` when retention is off.
    pub expires_at: Option<Timestamp>,
    pub lease_epoch: i64,
    pub lease_holder: Option<InstanceId>,
    pub lease_until_ms: i64,
    /// Whether the lease has not run out and its holder is not provably dead.
    pub leased: bool,
    /// Whether a write intent is open: a change is under way, or was cut off.
    pub unsettled: bool,
    /// Cut-off writes that left a file with neither its old nor its new text.
    pub unknown_writes: i64,
    /// Writes that passed their last check and then landed after the lease was lost.
    pub late_writes: i64,
}

impl Workspace {
    /// Stands in for an id that names nothing, so that it is decided, logged and refused like a stranger's.
    pub fn absent(id: WorkspaceId) -> Self {
        Self {
            id,
            owner: String::new(),
            credential: "absent".to_owned(),
            state: State::Ownerless,
            stored_state: State::Ownerless,
            state_version: 0,
            data_revision: 0,
            usage: Usage::default(),
            history_bytes: 0,
            owned_since_ms: 0,
            last_attached_ms: 0,
            expires_at: None,
            lease_epoch: 0,
            lease_holder: None,
            lease_until_ms: 0,
            leased: false,
            unsettled: false,
            unknown_writes: 0,
            late_writes: 0,
        }
    }

    pub fn exists(&self) -> bool {
        !self.owner.is_empty()
    }

    /// When the live lease ends unless it is renewed.
    pub fn lease_until(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.lease_until_ms).ok().filter(|_| self.leased)
    }

    pub fn entity(&self) -> Entity {
        let attrs = facts! {
            "owner": reference("Employee", &self.owner),
            "credential": self.credential,
            "ownedSince": self.owned_since_ms,
            "state": reference("State", <&str>::from(self.state)),
            "stateVersion": self.state_version,
            "leased": self.leased,
            "leaseEpoch": self.lease_epoch,
        };
        Entity::new("Workspace", self.id.as_str(), attrs)
    }
}
