//! What a home knows of its fleet, in `fleet.json`, and its own name there, in `machine_id`.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Fleet;
use crate::base::secret::random_hex;
use crate::base::text::bytes_without_bom;
use crate::base::{Refusal, refusal};
use crate::home::durable;
use crate::sql::{Lane, values};

pub const DATABASE_VARIABLE: &str = "CEDARCHEST_DATABASE_URL";
const FILE: &str = "fleet.json";
const OWN_STORES: [&str; 3] = ["computer_workspaces.db", "accounts.json", "labels.db"];
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Membership {
    version: u32,
    pub fleet: String,
    /// The SHA-256 of each settings file, as it was when this home last had it in common with the fleet.
    pub in_common: BTreeMap<String, String>,
}

impl Membership {
    pub fn new(fleet: String) -> Self {
        Self { version: VERSION, fleet, in_common: BTreeMap::new() }
    }

    pub fn of(root: &Path) -> Result<Option<Self>, Refusal> {
        let bytes = match fs::read(root.join(FILE)) {
            Err(_) if !root.join(FILE).exists() => return Ok(None),
            bytes => bytes.map_err(|cause| Refusal::storage("read fleet.json", cause))?,
        };
        let read =
            serde_json::from_slice(bytes_without_bom(&bytes)).ok().filter(|it: &Self| it.version <= VERSION);
        read.map(Some)
            .ok_or_else(|| Refusal::storage("read fleet.json", "it is damaged, or from a newer cedarchest"))
    }

    pub fn store(&self, root: &Path) -> Result<(), Refusal> {
        durable::replace_file(&root.join(FILE), format!("{:#}\n", json!(self)))
            .map_err(|cause| Refusal::storage("write fleet.json", cause))
    }

    /// A home that has joined one fleet must not be taken for a home of its own, or for another fleet's. Nor may
    /// one that has state of its own join as if it had none.
    pub fn check(root: &Path, fleet: Option<&Fleet>) -> Result<(), Refusal> {
        match (Self::of(root)?, fleet) {
            (Some(_), None) => Err(refusal!(DatabaseUnavailable, "fleet-no-variable")),
            (Some(own), Some(fleet)) if own.fleet != fleet.id => Err(refusal!(Conflict, "fleet-another")),
            (None, Some(fleet)) if OWN_STORES.iter().any(|name| root.join(name).exists()) => {
                // Its `fleet init` may have been cut off just after the commit.
                let query = "SELECT 1 FROM chains WHERE machine = ?";
                let is_known =
                    fleet.postgres.with(Lane::Prompt, |db| db.exists(query, values![fleet.machine]))?;
                is_known.then_some(()).ok_or_else(|| refusal!(Conflict, "fleet-used-home"))
            }
            _ => Ok(()),
        }
    }
}

/// Made at the first need. The file is its format, a space and the id.
pub fn machine_id(root: &Path) -> Result<String, Refusal> {
    let (file, failed) = (root.join("machine_id"), |cause| Refusal::storage("use machine_id", cause));
    if !file.exists() {
        let made = durable::create_file(&file, format!("1 m-{}\n", random_hex::<8>()));
        made.or_else(
            |cause| if cause.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(failed(cause)) },
        )?;
    }
    let text = fs::read_to_string(file).map_err(failed)?;
    let id = text
        .trim()
        .strip_prefix("1 m-")
        .filter(|id| id.len() == 16 && id.bytes().all(|it| it.is_ascii_hexdigit()));
    id.map(|id| format!("m-{id}"))
        .ok_or_else(|| Refusal::storage("use machine_id", "it is damaged, or from a newer cedarchest"))
}
