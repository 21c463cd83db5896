//! Looks names up and dials out. Only a permit that holds the checked addresses connects, and no name is looked
//! up a second time.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::select_ok;
use tokio::net::TcpStream;

use super::actions::{Connect, Lookup};
use crate::base::{Code, Refusal};
use crate::guard::Permit;

const MAX_ADDRESSES: usize = 16;
const DIAL_LIMIT: Duration = Duration::from_secs(10);
/// The head start that each address has over the next (RFC 8305).
const DIAL_STAGGER: Duration = Duration::from_millis(250);

/// An open connection to an address that was allowed.
pub struct Upstream(TcpStream);

impl Upstream {
    pub fn into_stream(self) -> TcpStream {
        self.0
    }

    /// Connects to whichever of the permitted addresses answers first.
    pub async fn dial(permit: Permit<Connect>) -> Result<Self, Refusal> {
        let Connect { endpoint, addresses, .. } = permit.into_action();
        let port = endpoint.port();
        let attempts = (0..).zip(addresses).map(|(place, address)| {
            async move {
                tokio::time::sleep(DIAL_STAGGER * place).await;
                TcpStream::connect(SocketAddr::new(address, port)).await
            }
            .boxed()
        });
        let dialled = async {
            let (stream, _) = tokio::time::timeout(DIAL_LIMIT, select_ok(attempts)).await??;
            stream.set_nodelay(true).map(|()| Self(stream))
        };
        dialled.await.map_err(|cause| {
            Refusal::new(
                Code::NavigationFailed,
                format!("Could not connect to {endpoint}: {cause}. Check the URL, or try later."),
            )
        })
    }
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
