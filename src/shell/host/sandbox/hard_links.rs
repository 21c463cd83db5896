//! Finds a file's other names, since a change in place reaches all of them.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::shell::host::protection::{Protection, Standing};

/// After this, a name that has not been found is taken to lie elsewhere.
const PATIENCE: Duration = Duration::from_secs(3);

/// Whether each name of `file` lies in the zone of `path`, and could be written itself.
pub(super) fn are_all_writable(protection: &mut Protection, path: &Path, file: &Metadata) -> bool {
    let Some((top, _)) = protection.confinement.zone(path) else { return false };
    let (mut waiting, mut missing, began) = (vec![top.to_owned()], file.nlink(), Instant::now());
    while let Some(folder) = waiting.pop().filter(|_| missing > 0 && began.elapsed() < PATIENCE) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            if found.is_dir() {
                waiting.push(entry.path());
            } else if (found.dev(), found.ino()) == (file.dev(), file.ino()) {
                let standing = protection.standing(&entry.path());
                if !matches!(standing, Standing::Free | Standing::Unlocked | Standing::Ordinary) {
                    return false;
                }
                missing = missing.saturating_sub(1);
            }
        }
    }
    missing == 0
}
