//! The limits that a Linux process puts on itself: no capabilities, and Landlock where no mounts do its work.
//!
//! A limit that cannot be set is an error.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope, make_bitflags,
};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::BpfProgram;

use super::filters;
use super::paths::{self, HANDLE};
use super::runner::Runner;
use crate::shell::confinement::{Confinement, Openness};

/// The rest of `/dev` holds disks and other people's terminals.
pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const READING: BitFlags<AccessFs> = make_bitflags!(AccessFs::{Execute | ReadFile | ReadDir});

/// Limits that are ready to be put on a command.
pub(super) struct Restrictions {
    ruleset: Option<RulesetCreated>,
    filter: BpfProgram,
}

impl Restrictions {
    pub(super) fn for_command(runner: Runner, confinement: &Confinement) -> io::Result<Self> {
        let sockets = socket_rules();
        let filter = filters::refusing(runner, sockets.is_some())?;
        let ruleset = match runner {
            Runner::Landlock => Some(ruleset(confinement, BitFlags::empty(), sockets.is_some())?),
            _ => sockets.map(Ruleset::create).transpose().map_err(io::Error::other)?,
        };
        Ok(Self { ruleset, filter })
    }

    /// Binds the calling thread, and all that it starts, for good.
    pub(super) fn apply(&mut self) -> io::Result<()> {
        self.ruleset.take().map(RulesetCreated::restrict_self).transpose().map_err(io::Error::other)?;
        seccompiler::apply_filter(&self.filter).map_err(io::Error::other)
    }
}

pub(super) fn limit_processes(most: u64) -> io::Result<()> {
    let most = most.min(getrlimit(Resource::RLIMIT_NPROC)?.1);
    Ok(setrlimit(Resource::RLIMIT_NPROC, most, most)?)
}

/// A clerk runs nobody else's code and makes its changes itself.
pub(super) fn confine_clerk(runner: Runner, confinement: &Confinement) -> io::Result<()> {
    if runner == Runner::Landlock {
        ruleset(confinement, AccessFs::from_write(ABI::V6), false)?
            .restrict_self()
            .map_err(io::Error::other)?;
    }
    Ok(())
}

/// With no new privileges set, not even root gets its capabilities back by starting a program.
pub(super) fn give_up_privileges() -> io::Result<()> {
    nix::sys::prctl::set_no_new_privs()?;
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

/// From ABI 9 on, the kernel tells a socket that is served inside the sandbox from one that is served outside.
pub(super) fn socket_rules() -> Option<Ruleset> {
    strict().handle_access(AccessFs::ResolveUnix).ok()
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Lets every zone be read, and gives `changes` in the writable ones.
fn ruleset(
    confinement: &Confinement,
    changes: BitFlags<AccessFs>,
    with_sockets: bool,
) -> io::Result<RulesetCreated> {
    let handled = AccessFs::from_all(if with_sockets { ABI::V9 } else { ABI::V6 });
    let created = strict().handle_access(handled).and_then(|it| it.scope(Scope::from_all(ABI::V6))?.create());
    let mut ruleset =
        created.map_err(|_| io::Error::other("this kernel lacks Landlock ABI 6 (Linux 6.12)"))?;
    let (hidden, shown): (Vec<_>, Vec<_>) =
        confinement.zones.iter().partition(|(_, zone)| zone.openness == Openness::Hidden);
    let hidden: Vec<&Path> =
        hidden.into_iter().map(|(path, _)| path.as_path()).filter(|path| path.exists()).collect();
    for (path, zone) in shown {
        if zone.openness == Openness::Readable {
            grant_reading_around(&mut ruleset, path, &hidden)?;
        } else if let Some(hidden) = hidden.iter().find(|hidden| hidden.starts_with(path)) {
            return Err(io::Error::other(format!(
                "Landlock cannot hide {}, which lies beneath a writable root. Install bubblewrap, or move it",
                hidden.display()
            )));
        } else {
            let handle = paths::open(path, HANDLE)
                .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
            grant(&mut ruleset, handle, READING | changes)?;
        }
    }
    for path in DEVICES.into_iter().chain(["/proc"]) {
        if let Ok(handle) = paths::open(Path::new(path), HANDLE) {
            grant(&mut ruleset, handle, READING | AccessFs::IoctlDev)?;
        }
    }
    Ok(ruleset)
}

/// Landlock can only grant. To close a path, grant its siblings and those of each folder above it.
/// Whatever cannot be opened or listed on the way stays closed too.
fn grant_reading_around(ruleset: &mut RulesetCreated, path: &Path, closed: &[&Path]) -> io::Result<()> {
    if closed.contains(&path) {
        return Ok(());
    }
    if closed.iter().any(|closed| closed.starts_with(path)) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            grant_reading_around(ruleset, &entry.path(), closed)?;
        }
    } else if let Ok(handle) = paths::open(path, HANDLE) {
        grant(ruleset, handle, READING)?;
    }
    Ok(())
}

fn grant(ruleset: &mut RulesetCreated, handle: File, mut access: BitFlags<AccessFs>) -> io::Result<()> {
    if !handle.metadata()?.is_dir() {
        access &= AccessFs::from_file(ABI::V9);
    }
    ruleset.add_rule(PathBeneath::new(handle, access)).map(drop).map_err(io::Error::other)
}
