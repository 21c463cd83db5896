//! A session's own network: a namespace with nothing but loopback, which each of its sandboxes joins.
//!
//! bubblewrap makes it, so that only bubblewrap needs the right to. It then lasts for as long as a descriptor does.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::wire::{Part, SUPERVISE};
use super::{bubblewrap, channel};

pub(super) fn make(gateway: &UnixStream) -> io::Result<()> {
    let ((near, far), mut passed) = (UnixStream::pair()?, Vec::new());
    let mut maker = Command::new(bubblewrap::program()?)
        .args(["--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "--"])
        .args([bubblewrap::ourselves(&mut passed)?, SUPERVISE.into(), Part::Namespaces.to_string().into()])
        .stdin(OwnedFd::from(far))
        .spawn()?;
    let made = channel::receive::<()>(&near);
    maker.wait()?;
    let namespaces = channel::exactly(made.map_err(|_| io::Error::other("it made no network"))?.1)?;
    enter(&namespaces)?;
    // Whoever enters a user namespace has every capability in it, and so can have this port.
    let names = UdpSocket::bind((Ipv4Addr::LOCALHOST, 53))?;
    channel::send(gateway, &(), &[namespaces[0].as_fd(), namespaces[1].as_fd(), names.as_fd()])
}

pub(super) fn hand_over(maker: &UnixStream) -> io::Result<()> {
    let (user, network) = (File::open("/proc/self/ns/user")?, File::open("/proc/self/ns/net")?);
    channel::send(maker, &(), &[user.as_fd(), network.as_fd()])
}

#[cfg(target_os = "linux")]
pub(super) fn enter([user, network]: &[OwnedFd; 2]) -> io::Result<()> {
    use nix::sched::{CloneFlags, setns};
    setns(user, CloneFlags::CLONE_NEWUSER)?;
    Ok(setns(network, CloneFlags::CLONE_NEWNET)?)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn enter(_: &[OwnedFd; 2]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
