//! The format of an employee's `computer_workspaces.json`: the owner credential of each of its workspaces.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Invalid;
use crate::domain::WorkspaceId;
use crate::domain::secret::sha256_hex;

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
        let read: Self = serde_json::from_str(text.trim_start_matches('\u{FEFF}')).map_err(|error| {
            Invalid(format!(
                "{file} is damaged at line {}. Restore it from a backup, or remove it",
                error.line()
            ))
        })?;
        if read.version > VERSION {
            return Err(Invalid(format!(
                "{file} has format {}, from a newer cedarchest. Upgrade",
                read.version
            )));
        }
        Ok(Self { version: VERSION, ..read })
    }

    /// Only digests travel to the registry, to Cedar and to the logs.
    pub fn digests(&self) -> BTreeMap<WorkspaceId, String> {
        self.workspaces.iter().map(|(id, credential)| (id.clone(), sha256_hex(credential))).collect()
    }
}
