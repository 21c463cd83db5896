//! Gives, lists and removes grants. Removing one unlinks a file, so it takes no lock and no room on the disk.

use std::sync::Arc;

use serde_json::json;

use super::grant_files::{FORMAT, GrantFiles, StoredGrant, grant_file};
use crate::base::Refusal;
use crate::guard::gate::actions::{DecideCard, ListGrants, RevokeGrant};
use crate::guard::gate::grant::Grant;
use crate::guard::pipeline::Permit;
use crate::home::{Home, Settings};

#[derive(Default)]
pub struct GrantList {
    /// The newest first.
    pub grants: Vec<Arc<Grant>>,
    /// The files that grant nothing, each with the cause.
    pub unreadable: Vec<String>,
}

/// Stores the grant that the answer makes, if it makes one.
pub fn give(home: &Home, permit: &Permit<DecideCard>) -> Result<(), Refusal> {
    let Some(grant) = permit.action().grant() else { return Ok(()) };
    let text = format!("{:#}\n", json!(StoredGrant { version: FORMAT, grant: &grant }));
    let failed = |cause| Refusal::storage("store the grant", cause);
    home.alter(|files| files.create(&grant_file(home, &grant), text).map_err(failed))
}

pub fn list(settings: &Settings, files: &GrantFiles, _: Permit<ListGrants>) -> GrantList {
    let mut list = GrantList::default();
    for employee in settings.employees() {
        for read in files.files_of(&employee).unwrap_or_else(|refusal| vec![Err(refusal.message)]) {
            match read {
                Ok(grant) => list.grants.push(grant),
                Err(cause) => list.unreadable.push(cause),
            }
        }
    }
    list.grants.sort_by_key(|grant| std::cmp::Reverse(grant.given_at));
    list
}

pub fn revoke(home: &Home, permit: &Permit<RevokeGrant>) -> Result<(), Refusal> {
    discard(home, &permit.action().grant)
}

/// For a grant that has ended by itself. That takes no permit, because it only takes authority away.
pub fn discard(home: &Home, grant: &Grant) -> Result<(), Refusal> {
    let failed = |cause| Refusal::storage("remove the grant", cause);
    home.alter(|files| files.remove(&grant_file(home, grant)).map_err(failed))
}
