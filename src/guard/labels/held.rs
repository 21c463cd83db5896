//! The labels that one employee has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::{EmployeeName, Provenance};

/// Seeing a label's content again is noted at most this often.
pub(super) const NOTE_EVERY_MS: i64 = 60_000;

/// An employee, apart from an earlier or a later one of its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bearer {
    pub name: EmployeeName,
    pub removed_at_ms: i64,
}

#[derive(Clone, Debug, Default)]
pub struct HeldLabels {
    pub labels: BTreeMap<String, HeldLabel>,
    /// When a label was last taken away; 0 for never. What started under another value may hold what that stood for.
    pub cleared_ms: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldLabel {
    #[serde(flatten)]
    pub given: Provenance,
    pub seen_ms: i64,
}

impl HeldLabels {
    pub fn names(&self) -> Vec<String> {
        self.labels.keys().cloned().collect()
    }

    /// Whether seeing this label's content now would change nothing.
    pub(super) fn is_current(&self, label: &str, now_ms: i64) -> bool {
        self.labels.get(label).is_some_and(|held| now_ms < held.seen_ms + NOTE_EVERY_MS)
    }
}

impl HeldLabel {
    /// It counts from the last sight that may have gone unnoted.
    pub fn lasts_until_ms(&self, minutes: i64) -> i64 {
        self.seen_ms + NOTE_EVERY_MS + minutes * 60_000
    }
}
