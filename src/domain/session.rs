//! The facts about a computer session and the lease that it holds.

use serde_json::{Value, json};

use super::{EmployeeName, Entity, WorkspaceId, reference};
use crate::facts;

pub const LEASE_SECONDS: i64 = 90;
pub const RENEW_SECONDS: i64 = 15;
/// How long a container may take to start. The first lease covers this too.
pub const START_BUDGET_SECONDS: i64 = 415;

/// A claim on a workspace. Every attach and every fence raises the workspace's epoch, which voids older claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub workspace: WorkspaceId,
    pub epoch: i64,
}

/// A session at one moment. The default stands for having none.
#[derive(Clone, Debug, Default)]
pub struct SessionFacts {
    pub id: String,
    pub running: bool,
    pub paused: bool,
    pub lease: Option<Lease>,
}

impl SessionFacts {
    /// As the resource of a request.
    pub fn entity(&self, employee: &EmployeeName) -> Entity {
        let attrs = facts! {
            "employee": reference("Employee", employee.as_str()),
            "running": self.running,
            "paused": self.paused,
        };
        Entity::new("Session", &self.id, attrs)
    }

    /// As `context.session`.
    pub fn fact(&self) -> Value {
        let mut fact = json!({ "running": self.running, "paused": self.paused });
        if let Some(lease) = &self.lease {
            fact["lease"] = json!({ "workspace": reference("Workspace", lease.workspace.as_str()), "epoch": lease.epoch });
        }
        fact
    }
}
