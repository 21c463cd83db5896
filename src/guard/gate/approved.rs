//! A person's yes, as a value. Only the gate can make one.
//!
//! Between the card and the call's second run a link can be turned elsewhere, and a grant revoked. So a yes carries
//! what it was given to, and enters a request as that. The pipeline turns it into `true` or `false` for the action
//! that it finds it in. One that it has not weighed fits no schema.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::base::Needs;
use crate::guard::operators::{Operator, Role, Surface};
use crate::policy::Request;

/// The facts that hold a yes.
const FACTS: [&str; 2] = ["approved", "clientApproved"];

/// An Admin has approved this very request.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[schemars(with = "bool")]
pub struct Approved(#[serde(serialize_with = "or_false")] pub(super) Option<Yes>);

/// The person at the MCP client has.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[schemars(with = "bool")]
pub struct ClientApproved(#[serde(serialize_with = "or_false")] pub(super) Option<Yes>);

/// The digests of the needs that were shown, of the id of the grant that it rests on, and of the labels. An agent
/// chooses only its needs, so the others can be short.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Yes {
    needs: [u8; 20],
    grant: Option<[u8; 8]>,
    /// An Admin who acts in person has none.
    labels: Option<[u8; 8]>,
}

impl ClientApproved {
    pub fn is_given(self) -> bool {
        self.0.is_some()
    }
}

impl Approved {
    pub fn is_given(self) -> bool {
        self.0.is_some()
    }

    /// Of what an operator does by hand in an employee's name. An Admin need not ask an Admin.
    pub fn in_person(operator: &Operator) -> Self {
        let is_admin = (operator.role, operator.surface) == (Role::Admin, Surface::Dashboard);
        Self(is_admin.then(|| Yes { labels: None, ..Yes::to(&Needs::default(), None) }))
    }

    #[cfg(test)]
    pub fn in_a_test() -> Self {
        Self(Some(Yes::to(&Needs::default(), None)))
    }
}

impl Yes {
    pub(super) fn to(needs: &Needs, grant: Option<&str>) -> Self {
        Self { needs: of_needs(needs), grant: grant.map(digest), labels: Some(of_labels(&needs.labels)) }
    }

    pub fn covers(&self, needs: &Needs) -> bool {
        needs.is_plain() || self.needs == of_needs(needs)
    }

    pub fn knew_of(&self, labels: &BTreeSet<String>) -> bool {
        labels.is_empty() || self.labels.is_none_or(|known| known == of_labels(labels))
    }

    pub fn is_for_once(&self) -> bool {
        self.grant.is_none()
    }

    pub fn rests_on(&self, grant: &str) -> bool {
        self.grant == Some(digest(grant))
    }

    /// Takes each yes out of `requests`, leaving `false`. It comes with its request's position and its fact's name.
    pub fn take_from(requests: &mut [Request]) -> Vec<(Self, usize, &'static str)> {
        let mut taken = Vec::new();
        for (at, request) in requests.iter_mut().enumerate() {
            for name in FACTS {
                if let Some(fact) = request.context.get_mut(name).filter(|fact| fact.is_object()) {
                    let yes = serde_json::from_value(std::mem::replace(fact, false.into()));
                    taken.extend(yes.map(|yes| (yes, at, name)));
                }
            }
        }
        taken
    }
}

fn of_needs(needs: &Needs) -> [u8; 20] {
    digest(&json!([needs.reach, needs.full_access, needs.once_only]).to_string())
}

fn of_labels(labels: &BTreeSet<String>) -> [u8; 8] {
    digest(&json!(labels).to_string())
}

fn digest<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    let whole = Sha256::digest(text);
    std::array::from_fn(|at| whole[at])
}

fn or_false<S: Serializer>(yes: &Option<Yes>, serializer: S) -> Result<S::Ok, S::Error> {
    match yes {
        Some(yes) => yes.serialize(serializer),
        None => serializer.serialize_bool(false),
    }
}
