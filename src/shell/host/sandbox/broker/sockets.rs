//! Binds and connects a command's sockets for it.
//!
//! A TCP connection that nothing in the sandbox answers is put to the gateway. If that dials it, the command's socket
//! is joined to one that the gateway holds. So programs need to know of no proxy, and each connection is known to be
//! this command's.

use std::ffi::OsStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::stat::Mode;
use parking_lot::Mutex;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt};

use super::caller::Waiter;
use super::judge::Broker;
use super::notices::Reply;
use crate::shell::host::sandbox::channel;
use crate::shell::host::sandbox::paths::HANDLE;
use crate::shell::host::sandbox::wire::News;

const HERE: u64 = libc::AT_FDCWD as u64;
/// Loopback answers at once, unless a server's queue is full.
const LOOPBACK_PATIENCE_MS: u16 = 2000;

/// A `sockaddr`, as the caller gave it.
struct Address(Vec<u8>);

impl Address {
    fn read(waiter: Waiter, at: u64, length: u64) -> io::Result<Self> {
        let length =
            Some(length as u32 as usize).filter(|it| (2..=size_of::<libc::sockaddr_storage>()).contains(it));
        waiter.bytes(at, length.ok_or(Errno::EINVAL)?).map(Self)
    }

    fn family(&self) -> i32 {
        u16::from_ne_bytes([self.0[0], self.0[1]]).into()
    }

    /// The file of a Unix socket that has one.
    fn file(&self) -> Option<PathBuf> {
        let name = self.0[2..].split(|byte| *byte == 0).next().filter(|name| !name.is_empty())?;
        (self.family() == libc::AF_UNIX).then(|| OsStr::from_bytes(name).into())
    }

    fn internet(&self) -> Option<SocketAddr> {
        let address = match self.family() {
            libc::AF_INET => IpAddr::from(*self.0.get(4..)?.first_chunk::<4>()?),
            libc::AF_INET6 => IpAddr::from(*self.0.get(8..)?.first_chunk::<16>()?).to_canonical(),
            _ => return None,
        };
        Some(SocketAddr::new(address, u16::from_be_bytes([self.0[2], self.0[3]])))
    }

    /// `call` is `bind` or `connect`.
    #[allow(unsafe_code, reason = "the address is passed on as bytes, whatever its family")]
    fn apply(&self, call: i64, socket: &OwnedFd) -> io::Result<()> {
        // SAFETY: both calls read just so many bytes, which outlive them.
        Errno::result(unsafe { libc::syscall(call, socket.as_raw_fd(), self.0.as_ptr(), self.0.len()) })?;
        Ok(())
    }
}

impl Broker {
    /// Stands in for a pair of datagram sockets, which could send to any other. These keep messages apart too, and
    /// reach only each other.
    pub(super) fn pair(&self, waiter: Waiter, kind: u64, address: u64) -> io::Result<Reply> {
        let asked = SocketFlags::from_bits_retain(kind as u32 & !0xF);
        let (one, other) =
            net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, asked | SocketFlags::CLOEXEC, None)?;
        let give = |end| self.notices.give(waiter.id, end, asked.contains(SocketFlags::CLOEXEC), None, 0);
        let numbers = [give(&one)?, give(&other)?].map(i32::to_ne_bytes);
        waiter.store(address, numbers.as_flattened()).map(|()| Reply::Value(0))
    }

    pub(super) fn bind(&mut self, waiter: Waiter, socket: u64, at: u64, length: u64) -> io::Result<Reply> {
        let (socket, address) = (waiter.borrow(socket, &self.notices)?, Address::read(waiter, at, length)?);
        let Some(name) = address.file() else {
            self.require_own_network()?;
            return address.apply(libc::SYS_bind, &socket).map(|()| Reply::Value(0));
        };
        self.desk.begin(true)?;
        let spot = self.new_spot(waiter, &waiter.absolute(HERE, name.clone())?)?;
        self.may_make_plain(&spot.path)?;
        waiter.adopt_umask()?;
        // Servers ask their socket for its name, so it keeps the whole of it where that is safe.
        let whole = SocketAddrUnix::new(&spot.path).ok().filter(|_| name.is_absolute());
        nix::unistd::fchdir(&spot.folder)?;
        let bound = whole
            .map_or_else(|| SocketAddrUnix::new(&spot.name), Ok)
            .and_then(|name| net::bind(&socket, &name));
        nix::unistd::chdir("/")?;
        bound?;
        if !self.is_in_own_folders(&spot.path) {
            self.desk.claim(&spot.open(HANDLE, Mode::empty())?.metadata()?)?;
        }
        Ok(Reply::Value(0))
    }

    /// Only where the network is the machine's: there, listening would choose a port by itself.
    pub(super) fn listen(&mut self, waiter: Waiter, socket: u64, backlog: u64) -> io::Result<Reply> {
        let socket = waiter.borrow(socket, &self.notices)?;
        if sockopt::socket_domain(&socket)? != AddressFamily::UNIX {
            return Err(Errno::EACCES.into());
        }
        Ok(net::listen(&socket, backlog as i32).map(|()| Reply::Value(0))?)
    }

    pub(super) fn connect(&mut self, waiter: Waiter, socket: u64, at: u64, length: u64) -> io::Result<Reply> {
        let (socket, address) = (waiter.borrow(socket, &self.notices)?, Address::read(waiter, at, length)?);
        if let Some(name) = address.file() {
            let spot = waiter.spot(&waiter.absolute(HERE, name)?)?;
            let spot = self.follow(waiter, spot, |_, _| false)?;
            let file = spot.open(HANDLE, Mode::empty())?;
            if !self.is_in_own_folders(&spot.path) && !self.desk.has_claimed(&file.metadata()?) {
                return Err(Errno::EACCES.into());
            }
            let through_handle = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
            return self.aside(waiter, move || {
                let _held = &file;
                Ok(net::connect(&socket, &through_handle)?)
            });
        }
        let is_tcp = sockopt::socket_type(&socket)? == SocketType::STREAM
            && sockopt::socket_domain(&socket)? != AddressFamily::UNIX;
        // A second `connect` only asks how the first went.
        let Some(peer) = address.internet().filter(|_| is_tcp && net::getpeername(&socket).is_err()) else {
            self.require_own_network()?;
            return self.aside(waiter, move || address.apply(libc::SYS_connect, &socket));
        };
        let (gateway, has_namespaces) = (Arc::clone(&self.gateway), self.has_namespaces);
        self.aside(waiter, move || {
            let is_local = has_namespaces && (peer.ip().is_loopback() || peer.ip().is_unspecified());
            is_local
                .then(|| inside(&socket, &address))
                .flatten()
                .unwrap_or_else(|| outside(&socket, peer, &gateway))
        })
    }

    /// `--state` is free too, but a program outside may serve a socket there.
    fn is_in_own_folders(&self, path: &std::path::Path) -> bool {
        let moved =
            self.desk.protection.confinement.zone(path).is_some_and(|(_, zone)| zone.source.is_some());
        self.has_namespaces && (moved || path.starts_with("/dev/shm"))
    }

    fn require_own_network(&self) -> io::Result<()> {
        if self.has_namespaces { Ok(()) } else { Err(Errno::EACCES.into()) }
    }

    /// Connecting can take long, and the command's other calls must not wait for it.
    fn aside(
        &self,
        waiter: Waiter,
        connect: impl FnOnce() -> io::Result<()> + Send + 'static,
    ) -> io::Result<Reply> {
        let notices = Arc::clone(&self.notices);
        std::thread::Builder::new()
            .spawn(move || notices.answer(waiter.id, connect().map(|()| Reply::Value(0))))?;
        Ok(Reply::Later)
    }
}

/// Tries the session's own loopback. `None` if nothing listens there, and the socket is then as new.
fn inside(socket: &OwnedFd, address: &Address) -> Option<io::Result<()>> {
    let tried = address.apply(libc::SYS_connect, socket);
    let is_refused = match tried.as_ref().err().and_then(io::Error::raw_os_error) {
        Some(libc::EINPROGRESS) => {
            poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLOUT)], LOOPBACK_PATIENCE_MS).ok();
            sockopt::socket_error(socket).is_ok_and(|outcome| outcome.is_err())
        }
        error => error == Some(libc::ECONNREFUSED),
    };
    if is_refused { net::connect_unspec(socket).err().map(|error| Err(error.into())) } else { Some(tried) }
}

fn outside(socket: &OwnedFd, peer: SocketAddr, gateway: &Mutex<UnixStream>) -> io::Result<()> {
    let (near, far) = UnixStream::pair()?;
    channel::send(&gateway.lock(), &News::Dialing(peer), &[far.as_fd()])?;
    drop(far);
    if let Some(error) =
        channel::receive::<Option<i32>>(&near).map_or(Some(libc::ECONNREFUSED), |(error, _)| error)
    {
        return Err(io::Error::from_raw_os_error(error));
    }
    let is_ipv6 = sockopt::socket_domain(socket)? == AddressFamily::INET6;
    let ipv6_only = is_ipv6 && sockopt::ipv6_v6only(socket)?;
    let listener = TcpListener::bind((
        if ipv6_only { IpAddr::from(Ipv6Addr::LOCALHOST) } else { Ipv4Addr::LOCALHOST.into() },
        0,
    ))?;
    let mut meeting = listener.local_addr()?;
    if is_ipv6 && !ipv6_only {
        meeting.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
    }
    let connected = net::connect(socket, &meeting);
    if connected.is_err_and(|error| error != rustix::io::Errno::INPROGRESS) {
        return Ok(connected?);
    }
    let own = SocketAddr::try_from(net::getsockname(socket)?)?;
    // Another command of the session could have got there first.
    while poll(&mut [PollFd::new(listener.as_fd(), PollFlags::POLLIN)], LOOPBACK_PATIENCE_MS)? > 0 {
        let (stream, from) = listener.accept()?;
        if (from.ip().to_canonical(), from.port()) == (own.ip().to_canonical(), own.port()) {
            channel::send(&near, &(), &[stream.as_fd()])?;
            return Ok(connected?);
        }
    }
    Err(Errno::ECONNRESET.into())
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::cases;

    proptest! {
        #![proptest_config(cases(1000, 300_000))]

        #[test]
        fn an_address_is_read_from_where_the_kernel_reads_it(ip: IpAddr, port: u16, cut in 2..40_usize, junk: u8) {
            let (family, at, octets) = match ip {
                IpAddr::V4(ip) => (libc::AF_INET, std::mem::offset_of!(libc::sockaddr_in, sin_addr), ip.octets().to_vec()),
                IpAddr::V6(ip) => (libc::AF_INET6, std::mem::offset_of!(libc::sockaddr_in6, sin6_addr), ip.octets().to_vec()),
            };
            let mut bytes = [(family as u16).to_ne_bytes(), port.to_be_bytes(), [junk; 2], [junk; 2]].concat();
            bytes.splice(at.., octets.iter().copied());
            bytes.resize(cut, junk);
            let whole = (cut >= at + octets.len()).then(|| SocketAddr::new(ip.to_canonical(), port));
            prop_assert_eq!((Address(bytes.clone()).internet(), Address(bytes).file()), (whole, None));
        }

        #[test]
        fn a_sockets_file_ends_at_its_first_nul_and_an_abstract_name_is_none(name in "[a/界\0]{0,40}") {
            let address = Address([&(libc::AF_UNIX as u16).to_ne_bytes(), name.as_bytes()].concat());
            let expected = name.split('\0').next().filter(|it| !it.is_empty()).map(PathBuf::from);
            prop_assert_eq!((address.file(), address.internet()), (expected, None));
        }
    }
}
