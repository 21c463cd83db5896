//! Where this binary begins when it is started again as a part of a sandbox.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::stat::Mode;

use super::runner::Runner;
use super::wire::{Part, SUPERVISE, Start};
use super::{bubblewrap, channel, keeper, namespaces, seatbelt};

/// Acts as a part of a sandbox if this process was started as one. Call it first in `main`, while there is one thread
/// and no open file.
pub fn supervise_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == SUPERVISE)?;
    let part = arguments.next()?.to_str()?.parse().ok()?;
    Some(
        play(part)
            .inspect_err(|error| eprintln!("{error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}

fn play(part: Part) -> io::Result<()> {
    close_inherited()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    match part {
        Part::Network => namespaces::make(&socket),
        Part::Namespaces => namespaces::hand_over(&socket),
        Part::Start => start(socket),
        Part::Keep => keeper::keep(socket),
    }
}

/// Each would be a way out.
#[allow(unsafe_code, reason = "an inherited descriptor is known only by its number")]
fn close_inherited() -> io::Result<()> {
    let open: Vec<RawFd> =
        fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: nothing in this process has opened a file yet, so no Rust value owns the descriptor.
        unsafe { nix::libc::close(descriptor) };
    }
    Ok(())
}

fn start(socket: UnixStream) -> io::Result<()> {
    let (Start { bounds, groups, umask }, network) = channel::receive(&socket)?;
    if let Some(mask) = umask {
        nix::sys::stat::umask(Mode::from_bits_truncate(mask as _));
    }
    reset_signals()?;
    for group in groups {
        let about = |error| io::Error::other(format!("{}: {error}", group.display()));
        fs::write(&group, "0").map_err(about)?;
    }
    let mut passed: Vec<File> = Vec::new();
    let mut arguments = match &bounds {
        Some((Runner::Bubblewrap, confinement)) => {
            let arguments = bubblewrap::arguments(confinement, &mut passed)?;
            namespaces::enter(&channel::exactly(network)?)?;
            arguments
        }
        Some((Runner::Seatbelt, confinement)) => seatbelt::arguments(confinement, &std::env::current_exe()?),
        Some((Runner::Landlock, _)) | None => return keeper::keep(socket),
    };
    arguments.extend([SUPERVISE.into(), Part::Keep.to_string().into()]);
    let arguments: Vec<CString> =
        arguments.into_iter().map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>()?;
    let Err(error) = nix::unistd::execv(arguments.first().ok_or(io::ErrorKind::InvalidInput)?, &arguments);
    Err(error.into())
}

/// What `nohup` or `&` made the gateway ignore, a command could neither receive nor trap. Keys pressed at a terminal
/// are for the command, so the processes above it sit them out.
#[allow(unsafe_code, reason = "setting a signal's disposition is unsafe in general")]
fn reset_signals() -> io::Result<()> {
    SigSet::from_iter([Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP]).thread_set_mask()?;
    for kind in Signal::iterator().filter(|kind| *kind != Signal::SIGPIPE) {
        // SAFETY: the default runs no code of ours. It fails for the two signals that have no other.
        unsafe { signal(kind, SigHandler::SigDfl) }.ok();
    }
    Ok(())
}
