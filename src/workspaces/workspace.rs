//! A workspace as the registry and the moment describe it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr, VariantNames};

use super::path::WorkspacePath;
use super::share::{Share, ShareAccess};
use crate::base::{EmployeeName, InstanceId, TeamName, WorkspaceId};
use crate::guard::{Binding, Employee, EmployeeAttributes};
use crate::home::{Brake, Limits};
use crate::policy::{EntityType, Reference, TypedEntity};

/// What a model writes in one call, and the most that the registry holds of one file.
pub const MAX_FILE_BYTES: usize = 48 * 1024;
/// A text that is held in memory whole: to edit it, to show it, or because the gateway made it, as a saved page.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// The most that `max_file_bytes` can be.
pub const MAX_LARGE_FILE_BYTES: usize = 1 << 30;

/// The limits that may cost history or expire a workspace. Those of a missing, empty or invalid config.toml are
/// stand-ins that nobody chose, and each of those is off.
pub fn chosen(limits: Limits) -> Option<Limits> {
    limits.enabled.then_some(limits)
}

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
    VariantNames,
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

/// Paths whose files were found to differ from the ledger, because they were changed on the host.
pub type Drift = BTreeSet<WorkspacePath>;

/// How the registry has lost track of a workspace's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Lost {
    /// It has no row.
    Unregistered,
    /// The folder has seen revisions that the registry has not.
    Ahead,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub name: Option<String>,
    pub owner: String,
    /// The digest of the owner's credential.
    pub credential: String,
    pub shares: Vec<Share>,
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
    /// Such a workspace counts as recorded ownerless, since what was lost may include an operator's order.
    pub lost: Option<Lost>,
    pub moment: Moment,
}

/// What was found outside the registry when a workspace was read.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    pub now_ms: i64,
    /// Whether the gateway that holds the lease is provably dead.
    pub holder_dead: bool,
    /// `None` if there is no employee of the owner's name.
    pub owner: Option<Namesake>,
    /// That employee's.
    pub teams: Vec<TeamName>,
}

/// What an employee comes to a workspace for.
#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Looking,
    Changing,
}

/// The employee that carries a workspace's owner's name.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Namesake {
    /// The digest of the credential that it holds for the workspace; empty if it holds none.
    pub credential: String,
    pub removed_at: i64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceAttributes {
    owner: Reference<EmployeeName>,
    credential: String,
    owned_since: i64,
    state: Reference<State>,
    state_version: i64,
    leased: bool,
    lease_epoch: i64,
    record: RecordFacts,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RecordFacts {
    state: Reference<State>,
    now: i64,
    expires_at: Option<i64>,
    lease: Option<LeaseRecord>,
    owner: Option<Namesake>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LeaseRecord {
    until: i64,
    holder_dead: bool,
}

impl EntityType for WorkspaceAttributes {
    const NAME: &'static str = WorkspaceId::NAME;
}

impl EntityType for State {
    const NAME: &'static str = "State";
    const MEMBERS: &'static [&'static str] = Self::VARIANTS;
}

impl Workspace {
    /// Stands in for an id that names nothing, so that it is decided, logged and refused like a stranger's.
    pub fn absent(id: WorkspaceId) -> Self {
        Self {
            id,
            name: None,
            owner: String::new(),
            credential: "absent".to_owned(),
            shares: Vec::new(),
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
            lost: None,
            moment: Moment::default(),
        }
    }

    pub fn exists(&self) -> bool {
        !self.owner.is_empty()
    }

    /// Whether it has been created, and is not being deleted.
    pub fn is_whole(&self) -> bool {
        self.exists() && !matches!(self.state, State::Creating | State::FailedCreate | State::Deleting)
    }

    /// Whether the ledger is there to compare the folder with.
    pub fn is_tracked(&self) -> bool {
        self.is_whole() && self.lost.is_none() && !self.unsettled
    }

    /// Sums the record up as `state` and `leased`. `policies/guardrails/definitions.cedar` has the rules, and
    /// refuses a request whose summary differs from them.
    pub fn at(self, moment: Moment, expires_at: Option<Timestamp>) -> Self {
        let leased =
            self.lease_holder.is_some() && moment.now_ms < self.lease_until_ms && !moment.holder_dead;
        let is_owner =
            |owner: &Namesake| owner.credential == self.credential && owner.removed_at <= self.owned_since_ms;
        let state = match self.stored_state {
            State::Ready | State::Expired | State::Revoked
                if !moment.owner.as_ref().is_some_and(is_owner) =>
            {
                State::Ownerless
            }
            State::Ready if !leased && expires_at.is_some_and(|at| moment.now_ms >= at.as_millisecond()) => {
                State::Expired
            }
            stored => stored,
        };
        Self { state, leased, expires_at, moment, ..self }
    }

    /// The stored record as it will be once the brakes that are `held` have been stored.
    pub fn under(self, held: &[Brake]) -> Self {
        let unleased = |workspace| Self { lease_holder: None, lease_until_ms: 0, ..workspace };
        held.iter().fold(self, |workspace, brake| match brake {
            Brake::Fence(id) if *id == workspace.id => unleased(workspace),
            Brake::Revoke(id) if *id == workspace.id => unleased(workspace.revoked()),
            _ => workspace,
        })
    }

    /// A revoke that lands late must not revive one that has begun to be deleted.
    pub fn revoked(self) -> Self {
        match self.stored_state {
            State::Deleting | State::FailedCreate => self,
            _ => Self { stored_state: State::Revoked, ..self },
        }
    }

    /// Its owner's teams. One that has lost its owner is of none, whoever has the name now.
    pub fn teams(&self) -> &[TeamName] {
        if self.state == State::Ownerless { &[] } else { &self.moment.teams }
    }

    /// Of the shares that name the employee, the one that serves it best.
    pub fn share_for(&self, employee: &Employee, errand: Errand) -> Option<&Share> {
        let named =
            self.shares.iter().filter(|share| self.owner != employee.name.as_str() && share.names(employee));
        named.max_by_key(|share| {
            let is_held = share.is_held(employee.credentials.get(&self.id), employee.removed_at_ms);
            (is_held, errand == Errand::Changing && share.access == ShareAccess::Write, -share.since_revision)
        })
    }

    /// The principal of a request about this workspace.
    pub fn visitor(&self, employee: &Employee, errand: Errand) -> TypedEntity<EmployeeAttributes> {
        employee.entity_for(&self.id, self.share_for(employee, errand).map(|share| share.facts(&self.id)))
    }

    /// What an approval is bound to.
    pub fn binding(&self) -> Binding {
        Binding { id: self.id.clone(), state: self.state.to_string(), state_version: self.state_version }
    }

    /// When the live lease ends unless it is renewed.
    pub fn lease_until(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.lease_until_ms).ok().filter(|_| self.leased)
    }

    pub fn entity(&self) -> TypedEntity<WorkspaceAttributes> {
        let lease = LeaseRecord { until: self.lease_until_ms, holder_dead: self.moment.holder_dead };
        let attributes = WorkspaceAttributes {
            owner: Reference::named(&self.owner),
            credential: self.credential.clone(),
            owned_since: self.owned_since_ms,
            state: Reference::to(&self.state),
            state_version: self.state_version,
            leased: self.leased,
            lease_epoch: self.lease_epoch,
            record: RecordFacts {
                state: Reference::to(&self.stored_state),
                now: self.moment.now_ms,
                expires_at: self.expires_at.map(Timestamp::as_millisecond),
                lease: self.lease_holder.is_some().then_some(lease),
                owner: self.moment.owner.clone(),
            },
        };
        TypedEntity::new(&self.id, attributes)
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::policy::{Engine, Entity, Request};

    #[test]
    fn the_summary_is_the_one_that_the_policies_define() {
        let engine = Engine::builtin().unwrap();
        let refusers = |workspace: &Workspace| {
            let facts = |json| serde_json::from_value(json).unwrap();
            let by = Entity::new(
                "Maintenance",
                "gateway",
                facts(serde_json::json!({ "holdsInstanceLock": true })),
            );
            let context = facts(serde_json::json!({ "forCall": false }));
            let decision = engine.decide(&[Request::new(by, "settle", workspace.entity().into(), context)]);
            assert_eq!(decision.errors, [""; 0]);
            decision.refusal().map(|refusal| refusal.policies)
        };
        let leases = [None, Some((999, false)), Some((1000, false)), Some((1001, false)), Some((1001, true))];
        let owners = [None, Some(("ours", 5)), Some(("ours", 6)), Some(("theirs", 0))];
        for (stored_state, lease) in State::iter().flat_map(|state| leases.map(|lease| (state, lease))) {
            let ends = [None, Some(999), Some(1000), Some(1001)];
            for (owner, ends) in owners.into_iter().flat_map(|owner| ends.map(|ends| (owner, ends))) {
                let (lease_until_ms, holder_dead) = lease.unwrap_or_default();
                let stored = Workspace {
                    credential: "ours".to_owned(),
                    owned_since_ms: 5,
                    stored_state,
                    lease_until_ms,
                    lease_holder: lease.map(|_| InstanceId::random()),
                    ..Workspace::absent(WorkspaceId::random())
                };
                let owner = owner.map(|(credential, removed_at)| Namesake {
                    credential: credential.to_owned(),
                    removed_at,
                });
                let expires_at = ends.map(|ms| Timestamp::from_millisecond(ms).unwrap());
                let workspace =
                    stored.at(Moment { now_ms: 1000, holder_dead, owner, teams: Vec::new() }, expires_at);
                assert_eq!(refusers(&workspace), None, "{workspace:?}");
                assert!(refusers(&Workspace { leased: !workspace.leased, ..workspace }).is_some());
            }
        }
    }
}
