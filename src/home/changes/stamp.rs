//! What tells one state of a file from the next.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::home::saving::changed_at;

/// Time stamps are coarse, so a second change can share the first one's until that is this old.
const SETTLING: Duration = Duration::from_secs(2);

/// Differs after each change, once it has settled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    /// The device and the inode.
    pub identity: (u64, u64),
    pub bytes: u64,
    pub(super) changed: Changed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Changed {
    At(SystemTime),
    /// By a count that no change can slip past.
    Counted(u64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let identity = (metadata.dev(), metadata.ino());
        Self { identity, bytes: metadata.len(), changed: Changed::At(changed_at(metadata)) }
    }

    /// Stands for each of a fleet's documents.
    pub(in crate::home) fn of_version(version: u64) -> Self {
        Self { identity: (0, 0), bytes: 0, changed: Changed::Counted(version) }
    }

    pub fn has_settled(self) -> bool {
        match self.changed {
            Changed::At(time) => time.elapsed().is_ok_and(|age| age > SETTLING),
            Changed::Counted(_) => true,
        }
    }
}
