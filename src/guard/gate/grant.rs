//! A grant: a yes that lasts. It never changes once it is given.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, VariantNames};

use crate::base::{EmployeeName, Reach};

/// A shell session can be resumed for weeks after its client has gone, so a yes for a session has an end too.
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// How long a yes lasts.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    #[default]
    Once,
    Session,
    Day,
    Always,
}

impl Scope {
    pub(super) fn lifetime(self) -> Option<SignedDuration> {
        (self != Self::Always).then_some(DAY)
    }
}

/// What a lasting yes is to. The schema describes each part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cover {
    pub reach: Reach,
    pub targets: BTreeSet<String>,
    pub calls: BTreeSet<String>,
    pub policies: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeSet<String>>,
}

impl Cover {
    pub fn includes(&self, labels: &BTreeSet<String>) -> bool {
        labels.iter().all(|label| self.labels.as_ref().is_some_and(|own| own.contains(label)))
    }
}

/// What an employee's call asks of a person, or of a grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wish {
    pub employee: EmployeeName,
    /// When an employee of this name was last removed, which tells this one from a later namesake.
    pub removed_at_ms: i64,
    pub cover: Cover,
    pub session: Option<String>,
    pub full_access: bool,
    pub once_only: bool,
    /// As [`Caller::token_id`](crate::guard::Caller::token_id). The card ends with that token.
    pub token_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub employee: EmployeeName,
    /// As in the [`Wish`].
    pub removed_at_ms: i64,
    pub scope: Scope,
    pub cover: Cover,
    /// The call as its card showed it, less any text for a file, if the grant is to that very call.
    pub call: Vec<(String, String)>,
    pub session: Option<String>,
    pub given_by: String,
    pub given_at: Timestamp,
    pub until: Option<Timestamp>,
    pub note: Option<String>,
}

impl Grant {
    pub fn is_current(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| (self.given_at..until).contains(&now))
    }
}
