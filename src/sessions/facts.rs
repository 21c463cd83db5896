//! The facts about a session and the lease that it holds.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{EmployeeName, WorkspaceId};
use crate::policy::{EntityType, Reference, TypedEntity};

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

#[derive(Serialize, JsonSchema)]
pub struct SessionAttributes {
    employee: Reference<EmployeeName>,
    running: bool,
    paused: bool,
}

impl EntityType for SessionAttributes {
    const NAME: &'static str = "Session";
}

/// `context.session`.
#[derive(Serialize, JsonSchema)]
pub struct OwnSession {
    running: bool,
    paused: bool,
    lease: Option<LeaseFacts>,
}

#[derive(Serialize, JsonSchema)]
struct LeaseFacts {
    workspace: Reference<WorkspaceId>,
    epoch: i64,
}

impl SessionFacts {
    /// As the resource of a request.
    pub fn entity(&self, employee: &EmployeeName) -> TypedEntity<SessionAttributes> {
        let Self { id, running, paused, .. } = self;
        TypedEntity::new(
            id,
            SessionAttributes { employee: Reference::to(employee), running: *running, paused: *paused },
        )
    }

    pub fn own(&self) -> OwnSession {
        let lease =
            |lease: &Lease| LeaseFacts { workspace: Reference::to(&lease.workspace), epoch: lease.epoch };
        OwnSession { running: self.running, paused: self.paused, lease: self.lease.as_ref().map(lease) }
    }
}
