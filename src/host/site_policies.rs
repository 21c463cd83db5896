//! Puts a file into the home's `policies/`. A gateway sees the old file or the new one, never a part of either.

use std::fs::File;
use std::path::PathBuf;

use super::durable;
use super::lock::{Access, FileLock, PATIENCE};
use crate::config::Home;
use crate::domain::Refusal;
use crate::domain::site_policies::InstallPolicy;
use crate::policy::Permit;

/// `still_loads` is asked under the folder's lock, because two files that each load may not load together.
pub fn install(
    home: &Home,
    permit: Permit<InstallPolicy>,
    still_loads: impl FnOnce() -> Result<(), Refusal>,
) -> Result<PathBuf, Refusal> {
    let InstallPolicy { name, text, .. } = permit.into_action();
    let (folder, failed) = (home.policies_dir(), |cause| Refusal::storage("install the policy", cause));
    let _turn = durable::create_dirs(&folder)
        .and_then(|()| FileLock::acquire(File::open(&folder)?, Access::Exclusive, PATIENCE))
        .map_err(failed)?;
    still_loads()?;
    let path = folder.join(name);
    durable::replace_file(&path, text).map_err(failed)?;
    Ok(path)
}
