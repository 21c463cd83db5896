//! What the engine answers, and the row that the decision log keeps of it.

use serde::{Deserialize, Serialize};

use super::request::Request;
use crate::base::{Code, Refusal};

/// The outcome of a batch of requests.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// Every request is allowed, and no policy failed to evaluate.
    Allow,
    /// Refused now, but allowed if `context.approved` were true.
    Ask,
    /// Refused.
    Deny,
}

/// A verdict with its grounds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The outcome.
    pub verdict: Verdict,
    /// The refusal's code, unless the batch is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// The refusal's reason, unless the batch is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The permits that allowed the batch, or the policies that refused it, weightiest first.
    #[serde(default)]
    pub policies: Vec<String>,
    /// The `@shadow` policies that matched or failed to evaluate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadow: Vec<String>,
    /// What failed to evaluate. Any entry refuses its request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// The paths that a sifting request was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
}

impl Decision {
    pub(super) fn new(verdict: Verdict) -> Self {
        let none = Vec::new;
        Self {
            verdict,
            code: None,
            reason: None,
            policies: none(),
            shadow: none(),
            errors: none(),
            withheld: none(),
        }
    }

    pub(super) fn deny(code: Code, reason: String) -> Self {
        Self { code: Some(code), reason: Some(reason), ..Self::new(Verdict::Deny) }
    }

    /// What the caller is told, unless the batch is allowed.
    pub fn refusal(&self) -> Option<Refusal> {
        match self.code.unwrap_or(Code::PolicyDenied) {
            _ if self.verdict == Verdict::Allow => None,
            Code::NotFound => Some(Refusal::not_found()),
            code => Some(Refusal {
                policies: self.policies.clone(),
                ask: self.verdict == Verdict::Ask,
                ..Refusal::new(code, self.reason.clone().unwrap_or_default())
            }),
        }
    }
}

/// A decision with everything that is needed to make it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// What was answered.
    #[serde(flatten)]
    pub decision: Decision,
    /// What was asked.
    pub requests: Vec<Request>,
}
