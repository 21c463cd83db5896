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
    /// Those of the employee's labels that the site minds. A yes is to no other.
    pub labels: BTreeSet<String>,
}

impl Needs {
    /// Whether it asks for nothing that the call's own arguments do not already say.
    pub fn is_plain(&self) -> bool {
        self.reach.is_empty() && !self.full_access && !self.once_only
    }
}

/// All that stands between a batch and its permit, where a person's yes would lift it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Asking {
    pub needs: Needs,
    pub policies: BTreeSet<String>,
    /// The actions that a site's policy asks about, each with its path or host.
    pub targets: BTreeSet<String>,
    /// Whether there is something that only the whole call describes.
    pub whole_call: bool,
}
