//! A label says what kind of thing an employee has seen, or what went into a file.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The one label that needs no policy. Pages, downloads and other servers' results carry it.
pub const UNTRUSTED: &str = "untrusted";
const MAX_NAME_CHARS: usize = 64;

pub fn is_a_label(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.chars().count())
        && name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
}

/// The call that gave a label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    pub at: Timestamp,
    pub employee: String,
    pub tool: String,
    /// The file, host or server that was seen, or the file that was written.
    pub target: String,
    /// The `@label` policy that matched. Without one, what was seen carried the label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
}

pub type LabelSet = BTreeMap<String, Provenance>;

/// A label that comes with what is about to be handed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelDue {
    pub label: String,
    pub target: String,
    pub policy: Option<String>,
}

impl LabelDue {
    pub fn carried_by(target: impl ToString, label: impl ToString) -> Self {
        Self { label: label.to_string(), target: target.to_string(), policy: None }
    }
}
