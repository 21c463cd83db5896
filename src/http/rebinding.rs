//! Keeps web pages out. A page can point its own name at this machine or post to it from elsewhere; the first
//! shows in `Host` and the second in `Origin`, so both are checked on every route.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName, header};
use url::{Host, Url};

/// Parses a name that a proxy serves the gateway under.
pub fn host_name(text: &str) -> Result<Host, String> {
    Host::parse(text).map_err(|_| "give a host name alone, with no scheme, port or path".to_owned())
}

/// Says what is wrong with a request that reached us on the address `local`, if anything.
pub(super) fn objection(headers: &HeaderMap, local: IpAddr, named: &[Host]) -> Option<&'static str> {
    let is_named = |url: &Url| url.host().is_some_and(|host| named.contains(&host.to_owned()));
    let is_ours = |url: &Url| {
        let here = |address: IpAddr| address.is_loopback() || address.is_unspecified() || address == local;
        match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => here(address.into()),
            Some(Host::Ipv6(address)) => here(address.into()),
            None => false,
        }
    };
    let host = only(headers, header::HOST).and_then(|host| origin_alone(&format!("http://{host}")));
    let Some(host) = host.filter(|host| is_ours(host) || is_named(host)) else {
        return Some(
            "This gateway does not answer to that Host. Behind a proxy, start it with --allow-host NAME.",
        );
    };
    if !headers.contains_key(header::ORIGIN) {
        return None;
    }
    // Another port of this machine is another site.
    let same_site =
        |origin: Url| is_named(&origin) || is_ours(&host) && is_ours(&origin) && origin.port() == host.port();
    let trusted = only(headers, header::ORIGIN).and_then(origin_alone).is_some_and(same_site);
    (!trusted).then_some(
        "Requests from that Origin are refused. Behind a proxy, start the gateway with --allow-host NAME.",
    )
}

fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

/// `scheme://host[:port]` and nothing more, so that no user name or path can pose as the host.
fn origin_alone(text: &str) -> Option<Url> {
    let (scheme, authority) = text.split_once("://")?;
    let plain = matches!(scheme, "http" | "https") && !authority.contains(['/', '\\', '@', '?', '#']);
    Url::parse(text).ok().filter(|_| plain)
}
