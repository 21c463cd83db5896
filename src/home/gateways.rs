//! Which gateways run on a home. Each keeps a lock on a file of its own, and the kernel drops that lock when
//! the process dies, so an unlocked file proves its gateway dead.

use std::fs::{self, File};
use std::io::ErrorKind;

use serde::{Deserialize, Serialize};

use super::layout::Home;
use crate::base::InstanceId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GatewayRecord {
    pub version: u32,
    pub id: InstanceId,
    /// `http://HOST:PORT`.
    pub url: String,
    pub pid: u32,
    pub started_ms: i64,
}

impl GatewayRecord {
    pub const VERSION: u32 = 1;

    /// False whenever there is doubt.
    pub fn is_provably_dead(home: &Home, id: &InstanceId) -> bool {
        match File::open(home.gateways_dir().join(id.as_str())) {
            Ok(file) => file.try_lock_shared().is_ok(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }
}

/// The live gateways, oldest first. A dead one's address is never given out: anything may listen there now.
pub fn running_gateways(home: &Home) -> Vec<GatewayRecord> {
    let mut running: Vec<GatewayRecord> = fs::read_dir(home.gateways_dir())
        .into_iter()
        .flatten()
        .filter_map(|entry| serde_json::from_slice::<GatewayRecord>(&fs::read(entry.ok()?.path()).ok()?).ok())
        .filter(|record| !GatewayRecord::is_provably_dead(home, &record.id))
        .collect();
    running.sort_by_key(|record| record.started_ms);
    running
}
