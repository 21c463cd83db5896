//! The file `revision` beside `data/`, by which a folder shows that it is ahead of the registry.
//!
//! It holds its format and a revision. It is written after the registry and never synced, so it may lag; it leads
//! only if the registry has lost something.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use nix::fcntl::{AT_FDCWD, OFlag, openat};
use nix::sys::stat::Mode;

use crate::base::WorkspaceId;
use crate::home::Home;

pub const MARK_FILE: &str = "revision";
const FORMAT: &str = "1 ";
const PLAINLY: OFlag = OFlag::O_NOFOLLOW.union(OFlag::O_NONBLOCK).union(OFlag::O_CLOEXEC);

/// Always of one length, so that it can be overwritten in place.
pub fn text(revision: i64) -> String {
    format!("{FORMAT}{revision:018}\n")
}

pub fn write(folder: &File, revision: i64) -> io::Result<()> {
    let flags = PLAINLY | OFlag::O_WRONLY | OFlag::O_CREAT;
    let file = File::from(openat(folder, MARK_FILE, flags, Mode::S_IRUSR | Mode::S_IWUSR)?);
    file.write_all_at(text(revision).as_bytes(), 0)
}

/// 0 if there is none, or it cannot be read.
pub fn read(home: &Home, id: &WorkspaceId) -> i64 {
    let read = || {
        let (path, mut bytes) = (home.workspace_dir(id).join(MARK_FILE), [0; 20]);
        File::from(openat(AT_FDCWD, &path, PLAINLY, Mode::empty()).ok()?).read_exact(&mut bytes).ok()?;
        str::from_utf8(&bytes).ok()?.strip_prefix(FORMAT)?.parse().ok()
    };
    read().unwrap_or(0).max(0)
}
