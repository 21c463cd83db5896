//! Looks names up and dials out. Only a permit that holds the checked addresses connects, and no name is looked
//! up a second time, except by a proxy.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_ok;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};

use super::proxy::Proxy;
use super::upstream::{CONFINED, Carried, Upstream};
use crate::base::{Code, Refusal};
use crate::guard::{Guard, Permit};
use crate::home::running_gateways;
use crate::network::actions::{Connect, Lookup, Via};
use crate::network::valve::Valve;

const MAX_ADDRESSES: usize = 16;
const DIAL_LIMIT: Duration = Duration::from_secs(10);
/// The head start that each address has over the next (RFC 8305).
const DIAL_STAGGER: Duration = Duration::from_millis(250);

/// The servers in a network of its own, which nothing on the machine can dial.
pub trait OwnServers: Send + Sync {
    /// The loopback address at which something listens on `port`. It may block.
    fn listener_on(&self, port: u16) -> Option<SocketAddr>;

    /// A new TCP socket of that network. It may block.
    fn socket(&self, ipv6: bool) -> io::Result<OwnedFd>;
}

/// How a connection gets where it is going.
pub enum Way {
    Direct,
    Proxy(Proxy),
    Inside(Arc<dyn OwnServers>, SocketAddr),
}

impl Upstream {
    pub async fn dial(permit: Permit<Connect>, way: Way, valve: Valve) -> Result<Self, Refusal> {
        let Connect { egress, endpoint, addresses } = permit.into_action();
        let is_command = matches!(egress.via, Via::Shell { .. });
        let dialled = async {
            let mut stream = match way {
                Way::Direct => first_to_answer(addresses, endpoint.port()).await?,
                Way::Proxy(proxy) => proxy.tunnel(&endpoint).await?,
                Way::Inside(servers, at) => {
                    let socket = tokio::task::spawn_blocking(move || servers.socket(at.is_ipv6())).await??;
                    let socket = std::net::TcpStream::from(socket);
                    socket.set_nonblocking(true)?;
                    TcpSocket::from_std_stream(socket).connect(at).await?
                }
            };
            stream.set_nodelay(true)?;
            if is_command && is_own_gateway(&valve.guard, &stream)? {
                stream.write_all(&[CONFINED]).await?;
            }
            Ok::<_, io::Error>(stream)
        };
        let stream = tokio::time::timeout(DIAL_LIMIT, dialled)
            .await
            .unwrap_or_else(|late| Err(late.into()))
            .map_err(|cause| {
                Refusal::new(
                    Code::NavigationFailed,
                    format!("Could not connect to {endpoint}: {cause}. Check the URL, or try later."),
                )
            })?;
        let (via, session_id) = (egress.via.name(), egress.session.id);
        let row = Carried::nothing(via, session_id, endpoint);
        Ok(Self::new(stream, valve, row))
    }
}

/// Even where its address was allowed, a command gets only the MCP routes of a gateway of this home.
fn is_own_gateway(guard: &Guard, stream: &TcpStream) -> io::Result<bool> {
    let (peer, local) = (stream.peer_addr()?, stream.local_addr()?);
    let is_here = peer.ip().to_canonical().is_loopback() || peer.ip() == local.ip();
    let listens_there = |url: &str| {
        let at = url.strip_prefix("http://").and_then(|at| at.parse::<SocketAddr>().ok());
        // One that listens on every address gives its loopback one.
        at.is_some_and(|at| at.port() == peer.port() && (at.ip().is_loopback() || at.ip() == peer.ip()))
    };
    Ok(is_here && running_gateways(guard.home()).iter().any(|gateway| listens_there(&gateway.url)))
}

async fn first_to_answer(addresses: Vec<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let attempts = (0..).zip(addresses).map(|(place, address)| {
        async move {
            if place > 0 {
                tokio::time::sleep(DIAL_STAGGER * place).await;
            }
            TcpStream::connect(SocketAddr::new(address, port)).await
        }
        .boxed()
    });
    Ok(select_ok(attempts).await?.0)
}

/// At least one address of the permitted name. It may block.
pub fn look_up(
    permit: Permit<Lookup>,
    resolver: impl Fn(&str) -> io::Result<Vec<IpAddr>>,
) -> Result<Vec<IpAddr>, Refusal> {
    let name = permit.into_action().endpoint.host();
    let cause = match resolver(&name) {
        Ok(addresses) if addresses.is_empty() => "it has no address".to_owned(),
        Ok(addresses) => return Ok(addresses.into_iter().take(MAX_ADDRESSES).collect()),
        Err(cause) => cause.to_string(),
    };
    Err(Refusal::new(Code::NavigationFailed, format!("Could not look up {name}: {cause}. Check the URL.")))
}

/// Asks the system's resolver.
pub fn system_addresses(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok(std::net::ToSocketAddrs::to_socket_addrs(&(name, 0))?.map(|at| at.ip()).collect())
}
