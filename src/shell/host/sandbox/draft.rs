//! The two ways to give a file a new text: a draft that takes its name in one step, or writing into the file itself.
//!
//! A sandbox cannot name another user or group, so only the second keeps those, or an ACL that has them.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt as _, MetadataExt};

use nix::fcntl::{OFlag, openat, renameat};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, unlinkat};

use crate::base::secret::random_hex;
use crate::blobs::{in_chunks, write_paced};
use crate::home::take_after;
use crate::shell::host::protection::draft_name;

/// What a user namespace shows for every id that it does not know.
const UNKNOWN_ID: u32 = 65534;

/// A new text beside its file, in a folder that its writer has locked. It is removed when dropped.
pub(super) struct Draft<'a> {
    folder: &'a File,
    name: String,
    file: File,
}

impl<'a> Draft<'a> {
    /// One for a file that `exists` is private until it has taken after that file.
    pub(super) fn write(folder: &'a File, mut text: impl Read, exists: bool) -> io::Result<Self> {
        let name = draft_name();
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let mode = Mode::from_bits_truncate(if exists { 0o600 } else { 0o666 });
        let file = openat(folder, name.as_str(), flags, mode)?.into();
        let (draft, mut written) = (Self { folder, name, file }, 0);
        in_chunks(&mut text, |chunk| write_paced(&draft.file, &mut written, chunk))?;
        Ok(draft)
    }

    /// Says whether the two now look alike.
    pub(super) fn take_after(&self, old: &File) -> io::Result<bool> {
        take_after(&self.file, old)?;
        Ok(self.file.metadata()?.mode() == old.metadata()?.mode() && have_same_flags(old, &self.file))
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Makes it an ordinary file, which outlasts a crash: one that tears the file itself leaves no other whole text.
    pub(super) fn keep_through_a_crash(&mut self) -> io::Result<()> {
        let name = format!(".cedarchest-unsaved-{}", random_hex::<8>());
        self.rename(self.folder, name.as_ref())?;
        self.name = name;
        self.folder.sync_all()
    }

    pub(super) fn rename(&self, folder: &File, name: &OsStr) -> nix::Result<()> {
        renameat(self.folder, self.name.as_str(), folder, name)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        unlinkat(self.folder, self.name.as_str(), UnlinkatFlags::NoRemoveDir).ok();
    }
}

/// Whether a draft that looks like `file` has all that it has. Only on Linux is an ACL an extended attribute.
pub(super) fn can_be_matched(file: &Metadata) -> bool {
    cfg!(target_os = "linux") && file.nlink() == 1 && ![file.uid(), file.gid()].contains(&UNKNOWN_ID)
}

/// Those of `chattr`.
#[cfg(target_os = "linux")]
fn have_same_flags(one: &File, other: &File) -> bool {
    rustix::fs::ioctl_getflags(one).ok() == rustix::fs::ioctl_getflags(other).ok()
}

#[cfg(not(target_os = "linux"))]
fn have_same_flags(_: &File, _: &File) -> bool {
    true
}

/// Turns `old`, which `file` holds, into `new`. If that fails, `old` is put back.
pub(super) fn overwrite(file: &File, old: &[u8], new: &[u8]) -> io::Result<()> {
    let permissions = file.metadata()?.permissions();
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let put = |text: &[u8]| {
        file.write_all_at(&text[same..], same as u64)?;
        file.set_len(text.len() as u64)
    };
    let written = put(new).inspect_err(|_| drop(put(old)));
    // Writing clears the set-id bits, and only the owner can put them back.
    if file.metadata()?.permissions() != permissions {
        file.set_permissions(permissions).ok();
    }
    written.and_then(|()| file.sync_all())
}
