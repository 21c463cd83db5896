//! The thread that waits for the broker: its memory, its descriptors, and where its paths lead.
//!
//! Whatever is read here is a copy, and the broker acts on the copy, so nothing can be swapped after it was judged.
//! A path is followed as text, in the broker's own view: no handle of the caller's is ever acted through.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag};
use nix::libc;
use nix::sys::stat::{FileStat, Mode, fstatat, umask};
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::notices::Notices;
use crate::home::resolve_by;
use crate::shell::host::sandbox::paths::{self, HANDLE};

const PAGE: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Waiter {
    pub id: u64,
    pub thread: i32,
}

/// A path argument: a descriptor of the caller's, and the address of a name that starts from there.
#[derive(Clone, Copy)]
pub(super) struct Named(pub u64, pub u64);

/// A name in a folder, which need not exist.
pub(super) struct Spot {
    pub folder: File,
    pub name: OsString,
    /// Free of links, but for its last part.
    pub path: PathBuf,
}

impl Spot {
    pub(super) fn stat(&self) -> nix::Result<FileStat> {
        fstatat(&self.folder, self.name.as_os_str(), AtFlags::AT_SYMLINK_NOFOLLOW)
    }

    /// What is there, as `S_IFREG` and the like.
    pub(super) fn kind(&self) -> nix::Result<libc::mode_t> {
        Ok(self.stat()?.st_mode & libc::S_IFMT)
    }

    pub(super) fn open(&self, flags: OFlag, mode: Mode) -> io::Result<File> {
        let flags = flags | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC | OFlag::O_NOCTTY;
        Ok(nix::fcntl::openat(&self.folder, self.name.as_os_str(), flags, mode)?.into())
    }
}

impl Waiter {
    pub(super) fn bytes(self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, remote) = (vec![0; length], RemoteIoVec { base: address as usize, len: length });
        let thread = nix::unistd::Pid::from_raw(self.thread);
        let read = process_vm_readv(thread, &mut [IoSliceMut::new(&mut bytes)], &[remote])?;
        if read == length { Ok(bytes) } else { Err(Errno::EFAULT.into()) }
    }

    pub(super) fn store(self, address: u64, bytes: &[u8]) -> io::Result<()> {
        let remote = RemoteIoVec { base: address as usize, len: bytes.len() };
        let written =
            process_vm_writev(nix::unistd::Pid::from_raw(self.thread), &[IoSlice::new(bytes)], &[remote])?;
        if written == bytes.len() { Ok(()) } else { Err(Errno::EFAULT.into()) }
    }

    pub(super) fn text(self, address: u64) -> io::Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let at = address.wrapping_add(text.len() as u64);
            // The next page may not be mapped.
            text.extend(self.bytes(at, (PAGE - at as usize % PAGE).min(512))?);
            if let Some(end) = memchr::memchr(0, &text) {
                text.truncate(end);
                return Ok(OsString::from_vec(text).into());
            }
        }
        Err(Errno::ENAMETOOLONG.into())
    }

    pub(super) fn own(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }

    pub(super) fn descriptor_path(self, descriptor: u64) -> PathBuf {
        match descriptor as RawFd {
            libc::AT_FDCWD => self.own("cwd"),
            number => self.own(&format!("fd/{number}")),
        }
    }

    /// The path from `/`, with its links and its last slash as they were given.
    pub(super) fn path(self, Named(folder, name): Named) -> io::Result<PathBuf> {
        self.absolute(folder, self.text(name)?)
    }

    pub(super) fn absolute(self, folder: u64, name: PathBuf) -> io::Result<PathBuf> {
        if name.as_os_str().is_empty() {
            return Err(Errno::ENOENT.into());
        } else if name.is_absolute() {
            return Ok(name);
        }
        let base = fs::read_link(self.descriptor_path(folder)).map_err(|_| Errno::EBADF)?;
        if base.is_absolute() { Ok(base.join(name)) } else { Err(Errno::ENOTDIR.into()) }
    }

    /// `path` with every link followed as the caller would follow it.
    pub(super) fn real(self, path: &Path) -> io::Result<PathBuf> {
        let read_link =
            |link: &Path| match link == Path::new("/proc/self") || link == Path::new("/proc/thread-self") {
                true => Some(self.thread.to_string().into()),
                false => fs::read_link(link).ok(),
            };
        Ok(resolve_by(path, &read_link)?.real)
    }

    /// Opens the folder that `path` lies in.
    pub(super) fn spot(self, path: &Path) -> io::Result<Spot> {
        let open = |folder: &Path| paths::open(folder, HANDLE | OFlag::O_DIRECTORY);
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            let path = self.real(path)?;
            return Ok(Spot { folder: open(&path)?, name: ".".into(), path });
        };
        let is_plain = !folder.components().any(|part| part == Component::ParentDir);
        let (handle, folder) = match is_plain.then(|| open(folder)) {
            Some(Ok(handle)) => (handle, folder.components().collect()),
            _ => self.real(folder).and_then(|real| Ok((open(&real)?, real)))?,
        };
        Ok(Spot { folder: handle, name: name.to_owned(), path: folder.join(name) })
    }

    /// Makes the caller's mask this process's own, for the file that is about to be made.
    pub(super) fn adopt_umask(self) -> io::Result<()> {
        umask(Mode::from_bits_truncate(self.umask()?));
        Ok(())
    }

    pub(super) fn umask(self) -> io::Result<u32> {
        self.status("Umask:", 8)
    }

    /// A second descriptor for one of the caller's.
    pub(super) fn borrow(self, descriptor: u64, notices: &Notices) -> io::Result<OwnedFd> {
        let process =
            rustix::process::Pid::from_raw(self.status("Tgid:", 10)?.cast_signed()).ok_or(Errno::ESRCH)?;
        let process = pidfd_open(process, PidfdFlags::empty())?;
        if !notices.is_waiting(self.id) {
            return Err(Errno::ESRCH.into());
        }
        Ok(pidfd_getfd(process, descriptor as RawFd, PidfdGetfdFlags::empty())?)
    }

    fn status(self, field: &str, radix: u32) -> io::Result<u32> {
        let mut start = [0; 256];
        let length = File::open(self.own("status"))?.read(&mut start)?;
        let start = String::from_utf8_lossy(&start[..length]);
        let value =
            start.lines().find_map(|line| u32::from_str_radix(line.strip_prefix(field)?.trim(), radix).ok());
        Ok(value.ok_or(Errno::ESRCH)?)
    }
}

/// Whether the path was written as a folder's, which `Path` forgets.
pub(super) fn ends_with_slash(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b"/")
}

/// Whether it ends in `.` or `..`, which can be neither removed nor renamed.
pub(super) fn ends_with_dots(path: &Path) -> bool {
    let last = path.as_os_str().as_bytes().rsplit(|byte| *byte == b'/').find(|part| !part.is_empty());
    matches!(last, None | Some(b"." | b".."))
}
