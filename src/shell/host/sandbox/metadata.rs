//! Keeps `chmod`, `chown` and `touch` inside the writable roots, which Landlock alone does not.
//!
//! seccomp hands these calls to a thread of the supervisor. It opens the file, looks where that
//! handle lies, and makes the change through the same handle, so nothing can be swapped in between.
#![allow(unsafe_code, reason = "neither nix nor seccompiler wraps seccomp's user notifications")]

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use nix::errno::Errno;
use nix::libc;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use super::restrict::{drop_capabilities, instruction};
use crate::shell::confinement::Confinement;

const FCHMODAT2: i64 = 452;

const BROKERED: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];

/// Extended attributes, which tools do without, and calls that the C library no longer makes.
/// The numbers are `setxattrat`, `removexattrat` and `file_setattr`.
const UNSUPPORTED: &[i64] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    463,
    466,
    469,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

enum Alteration {
    Mode(u64),
    Owner(u64, u64),
    /// The address of two `timespec`s, or 0 for now.
    Times(u64),
}

/// From now on, brokers these calls for the calling thread and all that it starts.
pub(super) fn broker(confinement: Confinement) -> io::Result<()> {
    // The broker starts first, or it would be waiting on itself.
    let (hand_over, handed) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        if let (Ok(listener), Ok(())) = (handed.recv(), drop_capabilities()) {
            while matches!(answer_one(&listener, &confinement), Ok(()) | Err(Errno::ENOENT | Errno::EINTR)) {}
        }
    })?;
    hand_over.send(listen()?).map_err(io::Error::other)
}

/// The filter of `restrict` already refuses other architectures, whose numbers differ.
fn listen() -> io::Result<OwnedFd> {
    let mut filter = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    let unsupported = libc::SECCOMP_RET_ERRNO | libc::EOPNOTSUPP as u32;
    for (calls, action) in [(BROKERED, libc::SECCOMP_RET_USER_NOTIF), (UNSUPPORTED, unsupported)] {
        for call in calls {
            filter.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, *call as u32, 1));
            filter.push(instruction(libc::BPF_RET, action, 0));
        }
    }
    filter.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr().cast() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: `program` and the instructions that it points to outlive the call, which copies them.
    let listener =
        unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    let listener = Errno::result(listener)? as RawFd;
    // SAFETY: the call has just made this descriptor, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener) })
}

fn answer_one(listener: &OwnedFd, confinement: &Confinement) -> nix::Result<()> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: this request fills in exactly one zeroed `seccomp_notif`.
    Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) })?;
    let error =
        perform(&call, confinement).err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL));
    let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: -error, flags: 0 };
    // SAFETY: this request reads exactly one `seccomp_notif_resp`.
    Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) })?;
    Ok(())
}

fn perform(call: &libc::seccomp_notif, confinement: &Confinement) -> io::Result<()> {
    const HERE: u64 = libc::AT_FDCWD as u64;
    let [a, b, c, d, e, _] = call.data.args;
    let (folder, name, flags, change) = match i64::from(call.data.nr) {
        libc::SYS_fchmod => (a, 0, 0, Alteration::Mode(b)),
        libc::SYS_fchmodat => (a, b, 0, Alteration::Mode(c)),
        FCHMODAT2 => (a, b, d, Alteration::Mode(c)),
        libc::SYS_fchown => (a, 0, 0, Alteration::Owner(b, c)),
        libc::SYS_fchownat => (a, b, e, Alteration::Owner(c, d)),
        libc::SYS_utimensat => (a, b, d, Alteration::Times(c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chmod => (HERE, a, 0, Alteration::Mode(b)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_chown => (HERE, a, 0, Alteration::Owner(b, c)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_lchown => (HERE, a, libc::AT_SYMLINK_NOFOLLOW as u64, Alteration::Owner(b, c)),
        _ => return Err(Errno::ENOSYS.into()),
    };
    let caller = PathBuf::from(format!("/proc/{}", call.pid));
    let memory = File::open(caller.join("mem"))?;
    let mut path = caller.join(if folder as i32 == HERE as i32 {
        "cwd".into()
    } else {
        format!("fd/{}", folder as i32)
    });
    let mut open_flags = libc::O_PATH;
    let name = if name == 0 { PathBuf::new() } else { read_name(&memory, name)? };
    if !name.as_os_str().is_empty() {
        // The C library reaches an open file this way, and means its own `self`.
        path = name.strip_prefix("/proc/self").map_or_else(|_| path.join(&name), |rest| caller.join(rest));
        if flags & libc::AT_SYMLINK_NOFOLLOW as u64 != 0 {
            open_flags |= libc::O_NOFOLLOW;
        }
    }
    let file = File::options().read(true).custom_flags(open_flags).open(path)?;
    let handle = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    if !confinement.admits(&fs::read_link(&handle)?) {
        return Err(Errno::EACCES.into());
    }
    match change {
        Alteration::Mode(mode) => fs::set_permissions(handle, Permissions::from_mode(mode as u32)),
        Alteration::Owner(user, group) => {
            std::os::unix::fs::chown(handle, Some(user as u32), Some(group as u32))
        }
        Alteration::Times(address) => set_times(&handle, &memory, address),
    }
}

fn read_name(memory: &File, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = memory.read_at(&mut bytes, address)?;
    let end = memchr::memchr(0, &bytes[..length]).ok_or(Errno::ENAMETOOLONG)?;
    Ok(OsStr::from_bytes(&bytes[..end]).into())
}

fn set_times(handle: &Path, memory: &File, address: u64) -> io::Result<()> {
    let [accessed, modified] = if address == 0 {
        [TimeSpec::UTIME_NOW; 2]
    } else {
        let mut words = [[0; 8]; 4];
        memory.read_exact_at(words.as_flattened_mut(), address)?;
        let [a, b, c, d] = words.map(i64::from_ne_bytes);
        [TimeSpec::new(a, b), TimeSpec::new(c, d)]
    };
    Ok(utimensat(nix::fcntl::AT_FDCWD, handle, &accessed, &modified, UtimensatFlags::FollowSymlink)?)
}
