//! The format of an employee's `computer_workspaces.json`: the owner credential of each of its workspaces.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::section::Invalid;
use crate::base::WorkspaceId;
use crate::base::secret::sha256_hex;
use crate::base::text::without_bom;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Credentials {
    #[serde(default)]
    version: u32,
    #[serde(default)]
    pub workspaces: BTreeMap<WorkspaceId, String>,
}

impl Default for Credentials {
    fn default() -> Self {
        Self { version: VERSION, workspaces: BTreeMap::new() }
    }
}

impl Credentials {
    pub fn parse(file: &str, text: &str) -> Result<Self, Invalid> {
        // serde's own message can quote a value, and the values here are secrets.
        let damaged = |error: serde_json::Error| {
            Invalid(format!(
                "{file} is damaged at line {}. Restore it from a backup, or remove it",
                error.line()
            ))
        };
        let text = without_bom(text);
        // The version is read first: a newer file may have another shape, and must not be called damaged.
        let version = serde_json::from_str::<serde_json::Value>(text).map_err(damaged)?["version"].as_u64();
        if let Some(newer) = version.filter(|version| *version > VERSION.into()) {
            return Err(Invalid(format!("{file} has format {newer}, from a newer cedarchest. Upgrade")));
        }
        Ok(Self { version: VERSION, ..serde_json::from_str(text).map_err(damaged)? })
    }

    /// Only digests travel to the registry, to Cedar and to the logs.
    pub fn digests(&self) -> BTreeMap<WorkspaceId, String> {
        self.workspaces.iter().map(|(id, credential)| (id.clone(), sha256_hex(credential))).collect()
    }
}
