//! Files that hold a raised threat level, written ahead of need: a full disk still lets one be renamed into place.

use std::path::PathBuf;
use std::{fs, io};

use super::durable;
use super::layout::Home;
use super::threat::Threat;

fn file(home: &Home, level: Threat) -> PathBuf {
    home.gateways_dir().join("spare").join(level.to_string())
}

/// Writes those that are missing. Without one, a gateway still holds the level in memory.
pub fn stock(home: &Home) {
    for level in [Threat::Yellow, Threat::Red].into_iter().filter(|level| !file(home, *level).exists()) {
        let _ = durable::replace_file(&file(home, level), format!("{level}\n"));
    }
}

/// Makes `level` the home's.
pub fn spend(home: &Home, level: Threat) -> io::Result<()> {
    fs::rename(file(home, level), home.threat_file())?;
    durable::sync_dir(home.root())
}
