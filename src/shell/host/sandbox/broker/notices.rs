//! seccomp's user notifications: a command's call waits in the kernel until the broker has answered it.
#![allow(unsafe_code, reason = "neither nix, rustix nor seccompiler wraps these calls")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::libc;
use seccompiler::BpfProgram;

const SET_FLAGS: libc::Ioctl = 0x4008_2104;
/// Caller and broker hand the processor straight to each other.
const SYNC_WAKE_UP: u64 = 1;

pub(super) struct Notices(OwnedFd);

/// What a call returns.
pub(super) enum Reply {
    Value(i64),
    /// A descriptor, which the caller gets under the lowest free number, or under `number`.
    File {
        file: OwnedFd,
        close_on_exec: bool,
        number: Option<RawFd>,
        is_program: bool,
    },
    /// The kernel makes the call after all. Only for one that needed no judging: its arguments can still change.
    LetThrough,
    /// Another thread will answer.
    Later,
}

impl Notices {
    /// From now on, `filter` holds for the calling thread and all that it starts.
    pub(super) fn install(mut filter: BpfProgram) -> io::Result<Self> {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr().cast() };
        let install = |more: libc::c_ulong| {
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | more;
            // SAFETY: `program` and the instructions that it points to outlive the call, which copies them.
            Errno::result(unsafe {
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
            })
        };
        // Before Linux 5.19, a signal can make the caller repeat a call that was carried out.
        let listener =
            install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))? as RawFd;
        // SAFETY: this request takes a number. Before Linux 6.6 it fails, which only costs time.
        unsafe { libc::ioctl(listener, SET_FLAGS, SYNC_WAKE_UP) };
        // SAFETY: the call has just made this descriptor, so nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(listener) }))
    }

    pub(super) fn next(&self) -> nix::Result<libc::seccomp_notif> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: this request fills in exactly one zeroed `seccomp_notif`.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) })?;
        Ok(call)
    }

    /// Whether the caller is still waiting, so that its process id is still its own.
    pub(super) fn is_waiting(&self, id: u64) -> bool {
        // SAFETY: this request reads exactly one 64-bit number.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
    }

    /// Puts a copy of `file` among the caller's descriptors, and says under which number.
    pub(super) fn give(
        &self,
        id: u64,
        file: &OwnedFd,
        close_on_exec: bool,
        number: Option<RawFd>,
        flags: libc::c_ulong,
    ) -> nix::Result<RawFd> {
        let request = libc::seccomp_notif_addfd {
            id,
            flags: (flags | number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD)) as u32,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: number.unwrap_or(0).cast_unsigned(),
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: this request reads exactly one `seccomp_notif_addfd`.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
    }

    pub(super) fn answer(&self, id: u64, reply: io::Result<Reply>) {
        let mut answer = libc::seccomp_notif_resp { id, val: 0, error: 0, flags: 0 };
        match reply {
            Ok(Reply::Later) => return,
            Ok(Reply::Value(value)) => answer.val = value,
            Ok(Reply::LetThrough) => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Reply::File { file, close_on_exec, number, is_program }) => {
                // A program cannot start while we have it open for writing, so its caller waits until we have not.
                let answers = if is_program { 0 } else { libc::SECCOMP_ADDFD_FLAG_SEND };
                match self.give(id, &file, close_on_exec, number, answers) {
                    Ok(_) if !is_program => return,
                    Ok(given) => answer.val = given.into(),
                    Err(error) => answer.error = -(error as i32),
                }
            }
            Err(error) => answer.error = -error.raw_os_error().unwrap_or(libc::EINVAL),
        }
        // SAFETY: this request reads exactly one `seccomp_notif_resp`. It fails if the caller has died.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
    }
}
