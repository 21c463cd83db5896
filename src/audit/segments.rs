//! The files that make up a log.
//!
//! Rotation renames `NAME.jsonl` to `NAME.<generation>.jsonl`, and the live file counts as the next
//! generation. No generation is used twice, so a generation and an offset name a row for good.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::fcntl::OFlag;

use super::log::Log;

/// What a closed file goes through, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Plain,
    Packed,
    /// An empty file, which keeps the count of generations once the newest closed file has gone.
    Expired,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Closed {
    pub generation: u64,
    pub form: Form,
}

impl Closed {
    pub(super) fn name(self, log: Log) -> String {
        let ending = match self.form {
            Form::Plain => "jsonl",
            Form::Packed => "jsonl.gz",
            Form::Expired => "expired",
        };
        format!("{}.{:06}.{ending}", log.stem(), self.generation)
    }

    /// Every file that a generation can have.
    pub(super) fn forms(generation: u64) -> [Self; 3] {
        [Form::Plain, Form::Packed, Form::Expired].map(|form| Self { generation, form })
    }

    fn named(log: Log, name: &str) -> Option<Self> {
        let generation = name.strip_prefix(log.stem())?.split('.').nth(1)?.parse().ok()?;
        Self::forms(generation).into_iter().find(|closed| closed.name(log) == name)
    }
}

/// The closed files, oldest first. Of a file that a crash left in two forms, the earlier counts.
pub(super) fn closed(home: &Path, log: Log) -> io::Result<Vec<Closed>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(home)? {
        files.extend(entry?.file_name().to_str().and_then(|name| Closed::named(log, name)));
    }
    files.sort_unstable();
    files.dedup_by_key(|file| file.generation);
    Ok(files)
}

/// The generation of the live file, given the closed ones.
pub(super) fn live_generation(closed: &[Closed]) -> u64 {
    closed.last().map_or(1, |newest| newest.generation.saturating_add(1))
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
