//! The one place that starts a process for an agent: a part of a sandbox, which is this binary again.
//!
//! Whether the part stands is learnt from its socket alone. Its standard error is quoted only when that socket shows
//! that it does not, and no command ever holds that stream.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::wire::{Part, SUPERVISE};
use super::{bubblewrap, channel};

const START_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Process {
    pub socket: UnixStream,
    pub child: Child,
}

impl Process {
    /// Starts it, lets `brief` speak to it, and waits for its word that it is ready.
    pub(super) fn start(
        part: Part,
        on_terminal: bool,
        brief: impl FnOnce(&UnixStream) -> io::Result<()>,
    ) -> io::Result<(Self, Vec<OwnedFd>)> {
        let (socket, far_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(START_LIMIT))?;
        socket.set_write_timeout(Some(START_LIMIT))?;
        // On Linux it is the very file that runs now, whatever has become of its name.
        let ourselves =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(ourselves);
        command.args([SUPERVISE, &part.to_string()]).env_clear();
        command.envs(std::env::var_os(bubblewrap::VARIABLE).map(|program| (bubblewrap::VARIABLE, program)));
        command.stdin(OwnedFd::from(far_end)).stderr(Stdio::piped());
        if !on_terminal {
            command.stdout(Stdio::null()).process_group(0);
        }
        let mut child = command.spawn()?;
        drop(command);
        let errors = child.stderr.take();
        let Ok(((), descriptors)) = brief(&socket).and_then(|()| channel::receive(&socket)) else {
            drop(socket);
            return Err(failure(child, errors));
        };
        Ok((Self { socket, child }, descriptors))
    }
}

fn failure(mut child: Child, errors: Option<std::process::ChildStderr>) -> io::Error {
    let mut said = Vec::new();
    if let Some(errors) = errors {
        let mut ended =
            [nix::poll::PollFd::new(std::os::fd::AsFd::as_fd(&errors), nix::poll::PollFlags::empty())];
        nix::poll::poll(&mut ended, 1000u16).ok();
        rustix::io::ioctl_fionbio(&errors, true).ok();
        errors.take(4096).read_to_end(&mut said).ok();
    }
    child.kill().and_then(|()| child.wait()).ok();
    io::Error::other(match String::from_utf8_lossy(&said).trim() {
        "" => "it ended without starting anything".to_owned(),
        said => said.to_owned(),
    })
}
