//! Where a connection goes, and the entries of `allowed_domains` that can name it. Both pass through one
//! normalisation, so that two spellings of a host can never get two decisions.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

const MAX_NAME_BYTES: usize = 253;

/// A normalised host and a port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    host: Host,
    port: u16,
}

impl Endpoint {
    /// `None` when `host` is neither a host name nor an IP address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: normalise(host)?, port })
    }

    /// Where opening `url` connects to.
    pub fn of_url(url: &Url) -> Option<Self> {
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    /// One of the places that an entry of `allowed_domains` covers, unless it has a wildcard.
    pub fn of_pattern(entry: &str) -> Option<Self> {
        let with_port = entry.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = with_port.unwrap_or((entry, 443));
        Self::new(host, port)
    }

    pub fn is_loopback(&self) -> bool {
        self.address().is_some_and(|address| address.is_loopback()) || self.host == Host::Domain("localhost")
    }

    /// Lower case, Punycode, no final dot; an IPv6 address stands in brackets.
    pub fn host(&self) -> String {
        self.host.to_string()
    }

    /// The TCP port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The host, if it is an address and so needs no look-up.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    /// Every entry of `allowed_domains` that would cover this endpoint.
    pub fn patterns(&self) -> Vec<String> {
        let mut hosts = vec![self.host(), "*".to_owned()];
        if let Host::Domain(name) = &self.host {
            hosts.extend(name.match_indices('.').map(|(dot, _)| format!("*{}", &name[dot..])));
        }
        hosts.into_iter().flat_map(|host| [format!("{host}:{}", self.port), host]).collect()
    }
}

impl serde::Serialize for Endpoint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// An entry of `allowed_domains`, spelled as [`Endpoint::patterns`] spells it; `None` if it is no entry.
pub fn pattern(entry: &str) -> Option<String> {
    let entry = entry.trim();
    let (host, port) = match entry.rsplit_once(':') {
        Some((host, port)) if !entry.ends_with(']') && entry.parse::<Ipv6Addr>().is_err() => {
            (host, format!(":{}", port.parse::<u16>().ok()?))
        }
        _ => (entry, String::new()),
    };
    match host.strip_prefix("*.") {
        _ if host == "*" => Some(format!("*{port}")),
        Some(suffix) => match normalise(suffix)? {
            Host::Domain(suffix) => Some(format!("*.{suffix}{port}")),
            Host::Ipv4(_) | Host::Ipv6(_) => None,
        },
        None => Some(format!("{}{port}", normalise(host)?)),
    }
}

/// Whether `entries` hold `wanted`, as [`pattern`] spells it. A wider entry is not enough, since it opens
/// no private address.
pub fn is_listed(wanted: &str, entries: &[String]) -> bool {
    entries.iter().filter_map(|entry| pattern(entry)).any(|entry| entry == wanted)
}

/// The address that a packet sent to `address` ends up at: IPv6 has ways to wrap an IPv4 address.
pub fn unwrapped(address: IpAddr) -> IpAddr {
    match address {
        // NAT64's well-known prefix (RFC 6052).
        IpAddr::V6(wrapped) if wrapped.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            let [.., a, b, c, d] = wrapped.octets();
            Ipv4Addr::new(a, b, c, d).into()
        }
        _ => address.to_canonical(),
    }
}

fn normalise(host: &str) -> Option<Host> {
    let host = host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host)).ok()?;
    match host {
        Host::Domain(name) => {
            let name = name.strip_suffix('.').unwrap_or(&name);
            let is_label = |label: &str| {
                !label.is_empty()
                    && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
            };
            (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label)).then(|| Host::Domain(name.into()))
        }
        Host::Ipv6(address) => Some(address.to_ipv4_mapped().map_or(host, Host::Ipv4)),
        Host::Ipv4(_) => Some(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(entry: &str, host: &str, port: u16) -> bool {
        Endpoint::new(host, port).unwrap().patterns().contains(&pattern(entry).unwrap())
    }

    #[test]
    fn every_spelling_of_a_host_is_one_host() {
        for (spellings, host) in [
            (&["BLOCKED.test.", "blocked。test。", "%62locked.test", "ｂlocked.test"][..], "blocked.test"),
            (&["127.1", "0x7f.0.0.1", "2130706433", "127.0.0.1.", "::ffff:127.0.0.1"], "127.0.0.1"),
            (&["::1", "[0:0::1]"], "[::1]"),
            (&["Bücher.test"], "xn--bcher-kva.test"),
        ] {
            for spelling in spellings {
                assert_eq!(Endpoint::new(spelling, 80).unwrap().host(), host, "{spelling}");
            }
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for host in
            ["", ".", "a..test", "a.test..", "*.test", "*", "a b", "a.test:80", "a\0.test", &"a.".repeat(200)]
        {
            assert_eq!(Endpoint::new(host, 80), None, "{host:?}");
        }
        for entry in
            ["", "https://a.test", "a.test/", "a.*.test", "*a.test", "*.10.0.0.1", "a.test:99999", "a.test:"]
        {
            assert_eq!(pattern(entry), None, "{entry:?}");
        }
    }

    #[test]
    fn entries_cover_whole_labels_only() {
        assert!(covers(" Example.TEST. ", "example.test", 8443));
        assert!(!covers("example.test", "www.example.test", 443));
        assert!(covers("*.example.test", "a.b.example.test", 443));
        assert!(!covers("*.example.test", "example.test", 443));
        assert!(!covers("*.example.test", "badexample.test", 443));
        assert!(covers("example.test:0443", "example.test", 443));
        assert!(!covers("example.test:443", "example.test", 80));
        assert!(covers("[::1]:80", "::1", 80) && covers("::1", "[::1]", 80) && covers("*", "192.0.2.1", 80));
    }

    #[test]
    fn wrapped_addresses_are_unwrapped() {
        for wrapped in ["::ffff:10.0.0.1", "64:ff9b::a00:1"] {
            assert_eq!(unwrapped(wrapped.parse().unwrap()).to_string(), "10.0.0.1");
        }
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged};

    proptest! {
        #![proptest_config(cases(2000, 200_000))]

        #[test]
        fn normalising_twice_changes_nothing(host in "[aZ0-9x.。%:\\[\\]*ü界-]{0,10}", port: u16) {
            if let Some(endpoint) = Endpoint::new(&host, port) {
                prop_assert_eq!(Endpoint::new(&endpoint.host(), port), Some(endpoint.clone()));
                prop_assert_eq!(pattern(&endpoint.to_string()), Some(endpoint.to_string()));
            }
            if let Some(once) = pattern(&host) {
                prop_assert_eq!(pattern(&once), Some(once));
            }
        }

        #[test]
        fn a_damaged_entry_covers_only_what_it_names(
            entry in prop_oneof![damaged("*.a.test"), damaged("b.a.test:80"), damaged("[::1]:80")],
            host in r"((b|ba|a|test)\.){0,3}test|::1", port in 79..82_u16,
        ) {
            let (Some(entry), endpoint) = (pattern(&entry), Endpoint::new(&host, port).unwrap()) else { return Ok(()) };
            let (named, only) = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
                Some((named, only)) => (named, Some(only.parse::<u16>().unwrap())),
                None => (entry.as_str(), None),
            };
            let is_below = |suffix: &str| suffix.is_empty() || suffix.starts_with('.') && host.ends_with(suffix);
            let is_named = named.strip_prefix('*').map_or(named == endpoint.host(), is_below);
            prop_assert_eq!(endpoint.patterns().contains(&entry), is_named && only.is_none_or(|it| it == port));
        }
    }
}
