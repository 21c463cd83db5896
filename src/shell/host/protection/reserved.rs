//! The names under which a text waits beside its file, and what becomes of one whose writer was killed.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, unlinkat};

use crate::base::secret::random_hex;

/// No command can make or change a file whose name starts so.
const RESERVED: &str = ".cedarchest-draft-";

pub fn is_draft(name: impl AsRef<OsStr>) -> bool {
    name.as_ref().as_bytes().starts_with(RESERVED.as_bytes())
}

/// The name is for whoever holds a lock on its folder, as [`hold_drafts`] gives.
pub fn draft_name() -> String {
    format!("{RESERVED}{}", random_hex::<8>())
}

/// Keeps [`clear_draft`] out of `folder`. It does not wait, since a command can lock a folder for ever, and that lock
/// does as well.
pub fn hold_drafts(folder: impl AsFd) -> Option<File> {
    reopened(folder).filter(|folder| folder.try_lock_shared().is_ok())
}

/// Removes a draft unless its writer may still be at work.
pub fn clear_draft(folder: impl AsFd, name: &OsStr) {
    if let Some(folder) = reopened(folder).filter(|folder| folder.try_lock().is_ok()) {
        unlinkat(&folder, name, UnlinkatFlags::NoRemoveDir).ok();
    }
}

/// A lock belongs to one opening, and ends with it.
fn reopened(folder: impl AsFd) -> Option<File> {
    openat(folder, ".", OFlag::O_RDONLY | OFlag::O_CLOEXEC, Mode::empty()).ok().map(File::from)
}
