//! The two seccomp filters of a command: the calls that it may not make, and those that its broker makes for it.
//!
//! Between them they cover every call that changes a name, opens a file for writing or picks a peer. A call that is
//! newer than this list is answered as an older kernel would.

use std::collections::BTreeMap;
use std::io;

use nix::libc;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

use super::runner::Runner;

pub(super) const FCHMODAT2: i64 = 452;
/// The descriptor under which a command gets one of git's files to write. Only writes to it reach the broker.
pub(super) const DRAFT: i32 = 1021;
/// `lsm_list_modules`, of Linux 6.8. The numbers of x32, which would pass every rule, lie above it too.
const NEWEST_CALL: u32 = 461;

const CHANGES: &[i64] = &[
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_unlinkat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    RENAMEAT,
    libc::SYS_renameat2,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_bind,
    libc::SYS_connect,
];
/// The C library's headers for Arm leave it out, though the kernel has it.
pub(super) const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

#[cfg(target_arch = "x86_64")]
mod legacy {
    use nix::libc::*;
    pub(super) const CHANGES: &[i64] = &[
        SYS_creat,
        SYS_mkdir,
        SYS_mknod,
        SYS_unlink,
        SYS_rmdir,
        SYS_symlink,
        SYS_link,
        SYS_rename,
        SYS_chmod,
    ];
    pub(super) const OPEN: &[i64] = &[SYS_open];
    pub(super) const OWNERS: &[i64] = &[SYS_chown, SYS_lchown];
    pub(super) const TIMES: &[i64] = &[SYS_utime, SYS_utimes, SYS_futimesat];
}

#[cfg(not(target_arch = "x86_64"))]
mod legacy {
    pub(super) const CHANGES: &[i64] = &[];
    pub(super) const OPEN: &[i64] = &[];
    pub(super) const OWNERS: &[i64] = &[];
    pub(super) const TIMES: &[i64] = &[];
}

/// Keyrings hold secrets, io_uring makes calls that no filter sees, and a mount can write where it is laid.
const NEVER: &[i64] = &[
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_io_uring_setup,
    libc::SYS_mount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_pivot_root,
    libc::SYS_open_by_handle_at,
];
/// Without namespaces, the shared memory of the user's other processes is within reach.
const NEVER_ALONE: &[i64] = &[
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
];
/// One of them holds a file's mode too.
const EXTENDED_ATTRIBUTES: &[i64] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];
/// TIOCSTI and TIOCLINUX type into a terminal, for the user's own shell to run afterwards. The others make or remove a
/// folder on btrfs.
const NEVER_IOCTLS: [u64; 8] =
    [0x5412, 0x541C, 0x5000_9401, 0x5000_940E, 0x5000_940F, 0x5000_9417, 0x5000_9418, 0x5000_943F];
/// FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR change a file through a handle that was opened for reading.
const NEVER_IOCTLS_ALONE: [u64; 2] = [0x4008_6602, 0x401C_5820];

/// Calls, each with the cases in which it matches. One with no case always does.
#[derive(Default)]
struct Matches(BTreeMap<i64, Vec<SeccompRule>>);

impl Matches {
    fn always(&mut self, calls: &[i64]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    fn when(&mut self, call: i64, all: &[(u8, SeccompCmpOp, u64)]) -> io::Result<()> {
        let condition = |(argument, comparison, value): &(u8, SeccompCmpOp, u64)| {
            SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, comparison.clone(), *value)
        };
        let rule = all.iter().map(condition).collect::<Result<_, _>>().and_then(SeccompRule::new);
        self.0.entry(call).or_default().push(rule.map_err(io::Error::other)?);
        Ok(())
    }

    fn when_set(&mut self, call: i64, argument: u8, flag: i32) -> io::Result<()> {
        self.when(call, &[(argument, MaskedEq(flag as u64), flag as u64)])
    }

    /// seccompiler has no word for a notification, so `answer` takes the place of one that it has.
    fn compile(self, answer: u32) -> io::Result<BpfProgram> {
        let architecture = std::env::consts::ARCH.try_into().map_err(io::Error::other)?;
        let filter = SeccompFilter::new(self.0, SeccompAction::Allow, SeccompAction::Log, architecture);
        let mut program = filter.and_then(BpfProgram::try_from).map_err(io::Error::other)?;
        let is_match =
            |it: &&mut sock_filter| u32::from(it.code) == libc::BPF_RET && it.k == libc::SECCOMP_RET_LOG;
        program.iter_mut().filter(is_match).for_each(|it| it.k = answer);
        Ok(program)
    }
}

pub(super) fn brokered(runner: Runner, tells_sockets_apart: bool) -> io::Result<BpfProgram> {
    let mut calls = Matches::default();
    calls.always(CHANGES);
    calls.always(legacy::CHANGES);
    calls.always(EXTENDED_ATTRIBUTES);
    for (call, flags) in legacy::OPEN.iter().map(|call| (*call, 1)).chain([(libc::SYS_openat, 2)]) {
        for flag in [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT, libc::O_TRUNC] {
            calls.when_set(call, flags, flag)?;
        }
    }
    calls.when(libc::SYS_write, &[(0, Eq, DRAFT as u64)])?;
    calls.when(libc::SYS_prctl, &[(0, Eq, libc::PR_SET_DUMPABLE as u64)])?;
    if !tells_sockets_apart {
        let datagrams = [(0, Eq, libc::AF_UNIX as u64), (1, MaskedEq(0xF), libc::SOCK_DGRAM as u64)];
        calls.when(libc::SYS_socketpair, &datagrams)?;
    }
    if runner == Runner::Landlock {
        calls.always(&[libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_utimensat, libc::SYS_listen]);
        calls.always(legacy::OWNERS);
    }
    calls.compile(libc::SECCOMP_RET_USER_NOTIF)
}

pub(super) fn refusing(runner: Runner, tells_sockets_apart: bool) -> io::Result<BpfProgram> {
    let (mut calls, alone) = (Matches::default(), runner == Runner::Landlock);
    calls.always(NEVER);
    for request in NEVER_IOCTLS.into_iter().chain(NEVER_IOCTLS_ALONE.into_iter().filter(|_| alone)) {
        calls.when(libc::SYS_ioctl, &[(1, Eq, request)])?;
    }
    // Other families, such as a virtual machine's sockets to its host, know no namespaces.
    let [unix, ipv4, ipv6, netlink] =
        [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|it| it as u64);
    let last = if alone { unix } else { netlink };
    calls.when(libc::SYS_socket, &[(0, Ne, unix), (0, Ne, ipv4), (0, Ne, ipv6), (0, Ne, last)])?;
    // A datagram names its peer where the broker cannot safely look. SOCK_RAW is a second name for one.
    let (single, pair) = (libc::SYS_socket, libc::SYS_socketpair);
    let unseen = [(single, libc::SOCK_DGRAM), (single, libc::SOCK_RAW), (pair, libc::SOCK_RAW)];
    for (call, kind) in unseen.into_iter().filter(|_| !tells_sockets_apart) {
        calls.when(call, &[(0, Eq, unix), (1, MaskedEq(0xF), kind as u64)])?;
    }
    // The arguments of `openat2` lie in memory, where a filter cannot read them. Its callers fall back.
    let mut absent = vec![(libc::SYS_openat2, libc::ENOSYS)];
    if alone {
        calls.always(NEVER_ALONE);
        calls.when(libc::SYS_prlimit64, &[(0, Ne, 0)])?;
        absent.extend(legacy::TIMES.iter().map(|call| (*call, libc::EOPNOTSUPP)));
        // The machine's own network is right there, so only plain TCP is left, and only by way of `connect`.
        for kind in (0..16).filter(|kind| *kind != libc::SOCK_STREAM as u64) {
            calls.when(libc::SYS_socket, &[(0, Ne, unix), (1, MaskedEq(0xF), kind)])?;
        }
        calls.when(libc::SYS_socket, &[(0, Ne, unix), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP as u64)])?;
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            calls.when_set(call, flags, libc::MSG_FASTOPEN)?;
        }
    }
    let instruction =
        |code: u32, k: u32, skip_if_false: u8| sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k };
    let fail = |error: i32| instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | error as u32, 0);
    let mut program = vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGT, NEWEST_CALL, 1),
        fail(libc::ENOSYS),
    ];
    for (call, error) in absent {
        program.extend([instruction(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 1), fail(error)]);
    }
    program.extend(calls.compile(libc::SECCOMP_RET_ERRNO | libc::EPERM as u32)?);
    Ok(program)
}
