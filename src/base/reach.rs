//! What a call wants beyond its employee's settings, in the terms that a person approves and a grant keeps.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Resolved absolute paths, and hosts spelt as in `allowed_domains`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    pub read: BTreeSet<String>,
    pub write: BTreeSet<String>,
    pub hosts: BTreeSet<String>,
}

impl Reach {
    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.write.is_empty() && self.hosts.is_empty()
    }

    pub fn add(&mut self, more: &Self) {
        self.read.extend(more.read.iter().cloned());
        self.write.extend(more.write.iter().cloned());
        self.hosts.extend(more.hosts.iter().cloned());
    }
}

/// What a yes to an action would give it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// What the call itself names. A lasting yes grants all of it.
    pub reach: Reach,
    /// The id of the shell session that the call is made in.
    pub session: Option<String>,
    pub full_access: bool,
    /// No yes to it can last.
    pub once_only: bool,
}
