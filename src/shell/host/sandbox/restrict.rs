//! The limits that a Linux process puts on itself: Landlock, seccomp, and no capabilities.
//!
//! Alone they are the Landlock runner. Inside bubblewrap they close what a read-only mount leaves
//! open: sockets, named pipes and the terminal's input. A limit that cannot be set is an error.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope, make_bitflags,
};
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::paths::{self, HANDLE};
use super::runner::Runner;
use crate::shell::confinement::Confinement;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The rest of `/dev` holds disks and other people's terminals.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_ACCESS: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | IoctlDev});

/// Limits that are ready to be put on a process.
pub(super) struct Restrictions {
    ruleset: Option<RulesetCreated>,
    filter: BpfProgram,
}

impl Restrictions {
    pub(super) fn prepare(runner: Runner, confinement: &Confinement) -> Fallible<Self> {
        let alone = runner == Runner::Landlock;
        let offers_scopes = strict().scope(Scope::from_all(ABI::V6)).is_ok();
        // From ABI 9 on, the kernel tells a socket served inside the sandbox from one served outside.
        let tells_sockets_apart = strict().handle_access(AccessFs::ResolveUnix).is_ok();
        let abi = if tells_sockets_apart { ABI::V9 } else { ABI::V6 };
        let ruleset = match (alone, offers_scopes) {
            (true, true) => Some(whole_ruleset(abi, confinement)?),
            (true, false) => return Err("this kernel lacks Landlock ABI 6 (Linux 6.12)".into()),
            (false, true) => Some(write_ruleset(abi, confinement)?),
            (false, false) => None,
        };
        Ok(Self { ruleset, filter: filter(alone, tells_sockets_apart)? })
    }

    /// Binds the calling thread, and all that it starts, for good.
    pub(super) fn apply(&mut self) -> io::Result<()> {
        nix::sys::prctl::set_no_new_privs()?;
        drop_capabilities()?;
        if let Some(ruleset) = self.ruleset.take() {
            ruleset.restrict_self().map_err(io::Error::other)?;
        }
        seccompiler::apply_filter(&self.filter).map_err(io::Error::other)
    }
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Governs `handled`, and grants changes beneath the writable roots.
fn ruleset(handled: BitFlags<AccessFs>, confinement: &Confinement) -> Fallible<RulesetCreated> {
    let mut ruleset = strict().handle_access(handled)?.scope(Scope::from_all(ABI::V6))?.create()?;
    let never = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev | AccessFs::ResolveUnix;
    for path in &confinement.writable {
        let handle = paths::open(path, HANDLE).map_err(|error| format!("{}: {error}", path.display()))?;
        grant(&mut ruleset, handle, handled & !never)?;
    }
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        // Landlock takes no rule for a pipe, and needs none.
        grant_reopening(&mut ruleset, stream, handled).ok();
    }
    Ok(ruleset)
}

/// `> /dev/stderr` opens the terminal or log file anew. That gives no more than the open stream does.
fn grant_reopening(
    ruleset: &mut RulesetCreated,
    stream: BorrowedFd,
    handled: BitFlags<AccessFs>,
) -> Fallible<()> {
    if fcntl(stream, FcntlArg::F_GETFL)? & libc::O_ACCMODE != libc::O_RDONLY {
        let access =
            if stream.is_terminal() { DEVICE_ACCESS } else { AccessFs::WriteFile | AccessFs::Truncate };
        ruleset.add_rule(PathBeneath::new(stream, access & handled))?;
    }
    Ok(())
}

/// Inside bubblewrap, whose `/dev` is private and whose mounts already hide what is hidden.
fn write_ruleset(abi: ABI, confinement: &Confinement) -> Fallible<RulesetCreated> {
    let handled = AccessFs::from_write(abi);
    let mut ruleset = ruleset(handled, confinement)?;
    grant(&mut ruleset, paths::open(Path::new("/dev"), HANDLE)?, handled & !AccessFs::ResolveUnix)?;
    Ok(ruleset)
}

fn whole_ruleset(abi: ABI, confinement: &Confinement) -> Fallible<RulesetCreated> {
    if let Some(path) = confinement.hidden.iter().find(|path| confinement.admits(path)) {
        return Err(format!(
            "Landlock cannot hide {}, which lies beneath a writable root. Install bubblewrap, or move it",
            path.display()
        )
        .into());
    }
    let mut ruleset = ruleset(AccessFs::from_all(abi), confinement)?;
    let mut closed = confinement.hidden.clone();
    closed.push("/dev".into());
    grant_reading_around(&mut ruleset, Path::new("/"), &closed)?;
    for device in DEVICES {
        if let Ok(handle) = paths::open(Path::new(device), HANDLE) {
            grant(&mut ruleset, handle, DEVICE_ACCESS)?;
        }
    }
    Ok(ruleset)
}

/// Landlock can only grant. To close a path, grant its siblings and those of each folder above it.
/// Whatever cannot be opened or listed on the way stays closed too.
fn grant_reading_around(ruleset: &mut RulesetCreated, path: &Path, closed: &[PathBuf]) -> Fallible<()> {
    if closed.iter().any(|closed| closed == path) {
        return Ok(());
    }
    if closed.iter().any(|closed| closed.starts_with(path)) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            grant_reading_around(ruleset, &entry.path(), closed)?;
        }
    } else if let Ok(handle) = paths::open(path, HANDLE) {
        grant(ruleset, handle, AccessFs::from_read(ABI::V6))?;
    }
    Ok(())
}

fn grant(ruleset: &mut RulesetCreated, handle: File, mut access: BitFlags<AccessFs>) -> Fallible<()> {
    if !handle.metadata()?.is_dir() {
        access &= AccessFs::from_file(ABI::V9);
    }
    ruleset.add_rule(PathBeneath::new(handle, access))?;
    Ok(())
}

fn filter(alone: bool, tells_sockets_apart: bool) -> Fallible<BpfProgram> {
    let when = |argument: u8, comparison: SeccompCmpOp, value: u64| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?])
    };
    // The kernel's keyrings hold secrets, and io_uring makes calls that no filter sees.
    let mut always =
        vec![libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];
    // TIOCSTI and TIOCLINUX type into a terminal, for the user's own shell to run afterwards.
    let mut denied = BTreeMap::from([(libc::SYS_ioctl, vec![when(1, Eq, 0x5412)?, when(1, Eq, 0x541C)?])]);
    if !tells_sockets_apart {
        denied.insert(libc::SYS_socket, vec![when(0, Eq, libc::AF_UNIX as u64)?]);
        // One end of a datagram pair can send to any address. SOCK_RAW is a second name for it.
        let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| when(1, MaskedEq(0xF), kind as u64));
        denied.insert(libc::SYS_socketpair, datagrams.into_iter().collect::<Result<_, _>>()?);
    }
    if alone {
        // Without namespaces, the user's other processes and their shared memory are within reach.
        denied.insert(libc::SYS_prlimit64, vec![when(0, Ne, 0)?]);
        always.extend([
            libc::SYS_shmat,
            libc::SYS_shmctl,
            libc::SYS_msgsnd,
            libc::SYS_msgrcv,
            libc::SYS_msgctl,
        ]);
        always.extend([libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl]);
        // FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR change a file through a handle opened for reading.
        denied
            .entry(libc::SYS_ioctl)
            .or_default()
            .extend([when(1, Eq, 0x4008_6602)?, when(1, Eq, 0x401C_5820)?]);
    }
    denied.extend(always.into_iter().map(|call| (call, Vec::new())));
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter =
        SeccompFilter::new(denied, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    let mut program = refuse_x32();
    program.extend(BpfProgram::try_from(filter)?);
    Ok(program)
}

/// x86-64 may accept each call under a second number, with bit 30 set, which would pass the rules.
fn refuse_x32() -> BpfProgram {
    vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE, 0x4000_0000, 1),
        instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
    ]
}

pub(super) fn instruction(code: u32, operand: u32, skip_if_false: u8) -> seccompiler::sock_filter {
    seccompiler::sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k: operand }
}

/// With no new privileges set, not even root gets them back by starting a program.
#[allow(unsafe_code, reason = "nix has no wrapper for capset")]
pub(super) fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, sets) = ([VERSION_3, 0], [0u32; 6]);
    // SAFETY: version 3 reads a header of two 32-bit words and two sets of three, all alive here.
    nix::errno::Errno::result(unsafe {
        libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr())
    })?;
    Ok(())
}
