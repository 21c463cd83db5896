//! The home's `policies/` and `threat_level`. A gateway sees the old file or the new one, never a part of either.

use std::fs::File;
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::base::Refusal;
use crate::guard::{Permit, Presented};
use crate::home::{Access, FileLock, Home, PATIENCE, Settings, durable, spare_levels};
use crate::oversight::actions::{InstallPolicy, SetThreat};
use crate::policy::Source;

/// `still_loads` is asked under the folder's lock, because two files that each load may not load together.
pub fn install(
    home: &Home,
    permit: Permit<Presented<InstallPolicy>>,
    still_loads: impl FnOnce() -> Result<(), Refusal>,
) -> Result<PathBuf, Refusal> {
    let Source { name, text } = permit.into_action().action.file;
    let (folder, failed) = (home.policies_dir(), |cause| Refusal::storage("install the policy", cause));
    let _turn = durable::create_dirs(&folder)
        .and_then(|()| FileLock::acquire(File::open(&folder)?, Access::Exclusive, PATIENCE))
        .map_err(failed)?;
    let path = folder.join(name);
    home.alter(|files| still_loads().and_then(|()| files.replace(&path, text).map_err(failed)))?;
    Ok(path)
}

pub fn set_threat(home: &Home, permit: &Permit<SetThreat>) -> Result<(), Refusal> {
    static TURN: Mutex<()> = Mutex::new(());
    let (SetThreat { from, level, .. }, _turn) = (permit.action(), TURN.lock());
    home.alter(|files| {
        // A raise may be stored late, after a further one.
        if level > from && Settings::new(home.clone()).shared_threat() > *level {
            return Ok(());
        }
        let text = format!("{level}\n");
        files
            .replace(&home.threat_file(), text)
            .map(|()| spare_levels::stock(home))
            .or_else(|cause| spare_levels::spend(home, *level).map_err(|_| cause))
            .map_err(|cause| Refusal::storage("set the threat level", cause))
    })
}
