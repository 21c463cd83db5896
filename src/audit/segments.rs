//! The files that make up a log.
//!
//! Rotation renames `NAME.jsonl` to `NAME.<generation>.jsonl`, and the live file counts as the next
//! generation. No file is renamed twice, so a generation and an offset name a row for good.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::fcntl::OFlag;

use super::log::Log;

pub(super) fn rotated_name(log: Log, generation: u64) -> String {
    format!("{}.{generation:06}.jsonl", log.stem())
}

/// The generation of a rotated file of `log`, if `name` is one.
pub(super) fn generation(log: Log, name: &str) -> Option<u64> {
    let generation =
        name.strip_prefix(log.stem())?.strip_prefix('.')?.strip_suffix(".jsonl")?.parse().ok()?;
    (name == rotated_name(log, generation)).then_some(generation)
}

/// The generations of the rotated files, oldest first.
pub(super) fn rotated(home: &Path, log: Log) -> io::Result<Vec<u64>> {
    let mut generations = Vec::new();
    for entry in fs::read_dir(home)? {
        generations.extend(entry?.file_name().to_str().and_then(|name| generation(log, name)));
    }
    generations.sort_unstable();
    Ok(generations)
}

/// The generation of the live file, given the rotated ones.
pub(super) fn live_generation(rotated: &[u64]) -> u64 {
    rotated.last().map_or(1, |newest| newest.saturating_add(1))
}

/// Opens a regular file. A link or a FIFO in its place would swallow rows or block, so both are refused.
pub(super) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
    let opened = options.read(true).mode(0o600).custom_flags(flags.bits()).open(path);
    let found = match &opened {
        Ok(file) => file.metadata(),
        Err(_) => fs::symlink_metadata(path),
    };
    if found.is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("not a regular file; move it out of the home"));
    }
    opened
}
