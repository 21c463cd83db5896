//! What can be done with grants.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::EmployeeName;
use crate::guard::action::Action;
use crate::guard::asking::folded_target;
use crate::guard::callers::{Employee, EmployeeAttributes};
use crate::guard::gate::grant::{Cover, Grant, Wish};
use crate::guard::operators::{Operator, OperatorAttributes};
use crate::policy::{EntityType, NoFacts, Reference, TheGateway, TypedEntity, TypedRequest, signatures};

signatures! {
    const USE_GRANT = "use_grant": EmployeeAttributes, GrantAttributes, UseContext;
    pub const REVOKE_GRANT = "revoke_grant": OperatorAttributes, GrantAttributes, NoFacts;
    const LIST_GRANTS = "list_grants": OperatorAttributes, TheGateway, NoFacts;
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrantAttributes {
    employee: Reference<EmployeeName>,
    removed_at: i64,
    cover: Cover,
    given_at: i64,
    until: Option<i64>,
    session: Option<String>,
}

impl EntityType for GrantAttributes {
    const NAME: &'static str = "Grant";
}

fn in_one_spelling(cover: Cover) -> Cover {
    Cover { targets: cover.targets.iter().map(|target| folded_target(target)).collect(), ..cover }
}

fn entity(grant: &Grant) -> TypedEntity<GrantAttributes> {
    let attributes = GrantAttributes {
        employee: Reference::to(&grant.employee),
        removed_at: grant.removed_at_ms,
        cover: in_one_spelling(grant.cover.clone()),
        given_at: grant.given_at.as_millisecond(),
        until: grant.until.map(Timestamp::as_millisecond),
        session: grant.session.clone(),
    };
    TypedEntity::new(&grant.id, attributes)
}

/// Present a grant in place of a card.
pub struct UseGrant<'a> {
    pub employee: &'a Employee,
    pub grant: &'a Grant,
    pub wish: &'a Wish,
    pub now: Timestamp,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct UseContext {
    wanted: Cover,
    full_access: bool,
    once_only: bool,
    session_id: Option<String>,
    now: i64,
}

impl Action for UseGrant<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        let Wish { cover, full_access, once_only, session: session_id, .. } = self.wish.clone();
        let wanted = in_one_spelling(cover);
        let context =
            UseContext { wanted, full_access, once_only, session_id, now: self.now.as_millisecond() };
        vec![USE_GRANT.request(self.employee.entity(), entity(self.grant), context)]
    }
}

pub struct RevokeGrant {
    pub operator: Operator,
    pub grant: Arc<Grant>,
}

impl Action for RevokeGrant {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![REVOKE_GRANT.request(self.operator.entity(), entity(&self.grant), NoFacts {})]
    }
}

pub struct ListGrants<'a>(pub &'a Operator);

impl Action for ListGrants<'_> {
    fn requests(&self) -> Vec<TypedRequest> {
        vec![LIST_GRANTS.request(self.0.entity(), TheGateway::entity(), NoFacts {})]
    }
}
