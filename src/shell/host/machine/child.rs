//! Asks one of the user's programs a question, and does not let it hold the gateway up.

use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};

const MAX_BYTES: usize = 4 << 20;

/// What it printed until it ended or its time was up. It has no input and no terminal.
pub(super) fn output(mut command: Command, limit: Duration) -> Option<String> {
    let (mut near, far) = UnixStream::pair().ok()?;
    near.set_read_timeout(Some(Duration::from_millis(20))).ok()?;
    command.stdin(Stdio::null()).stdout(OwnedFd::from(far)).stderr(Stdio::null());
    #[allow(unsafe_code, reason = "an interactive shell would take over the gateway's terminal")]
    // SAFETY: `setsid` is async-signal-safe, and nothing is allocated.
    unsafe {
        command.pre_exec(|| Ok(setsid().map(drop)?));
    }
    let mut child = command.spawn().ok()?;
    drop(command);

    let (deadline, mut printed, mut buffer) = (Instant::now() + limit, Vec::new(), [0; 8192]);
    let mut has_ended = false;
    while Instant::now() < deadline && printed.len() < MAX_BYTES {
        match near.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => printed.extend_from_slice(&buffer[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // Something that it started may keep the stream open.
            Err(_) if has_ended => break,
            Err(_) => has_ended = !matches!(child.try_wait(), Ok(None)),
        }
    }
    if !has_ended {
        killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL).ok();
        child.kill().ok();
        child.wait().ok();
    }
    Some(String::from_utf8_lossy(&printed).into_owned())
}
