//! Where a request comes from.

use std::net::{IpAddr, Ipv6Addr};

use axum::http::HeaderMap;

/// The sender's address. IPv6 gives one customer 2⁶⁴ of them, which count as one.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

impl Peer {
    /// Behind a proxy on this machine, it is the address that the proxy added last to `X-Forwarded-For`.
    pub(super) fn of(connected: IpAddr, headers: &HeaderMap, has_proxy: bool) -> Self {
        let forwarded = || {
            let list = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
            list.rsplit(',').next()?.trim().parse::<IpAddr>().ok()
        };
        let is_proxy = has_proxy && connected.to_canonical().is_loopback();
        Self(match is_proxy.then(forwarded).flatten().unwrap_or(connected).to_canonical() {
            IpAddr::V6(address) if !address.is_loopback() => {
                Ipv6Addr::from(address.to_bits() >> 64 << 64).into()
            }
            address => address,
        })
    }
}
