//! The proxy that the gateway's own environment names, as a company's network may demand.

use std::io;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::network::endpoint::Endpoint;

const MAX_HEAD_BYTES: usize = 16 << 10;

pub struct Proxies(Matcher);

pub struct Proxy(Box<Intercept>);

impl Proxies {
    /// `HTTP_PROXY` for port 80, `HTTPS_PROXY` for the others, `ALL_PROXY` for both, and `NO_PROXY`.
    pub fn of_environment() -> Self {
        Self(Matcher::from_env())
    }

    pub fn for_endpoint(&self, endpoint: &Endpoint) -> Option<Proxy> {
        let scheme = if endpoint.port() == 80 { "http" } else { "https" };
        let target: Uri =
            format!("{scheme}://{endpoint}").parse().ok().filter(|_| !endpoint.is_loopback())?;
        self.0.intercept(&target).map(Box::new).map(Proxy)
    }
}

impl Proxy {
    pub(super) async fn tunnel(&self, endpoint: &Endpoint) -> io::Result<TcpStream> {
        let proxy = self.0.uri();
        if proxy.scheme_str() != Some("http") {
            return Err(io::Error::other("the gateway's proxy must be an http:// one"));
        }
        let host = proxy.host().unwrap_or_default().trim_matches(['[', ']']);
        let unreachable = |cause| io::Error::other(format!("the gateway's proxy does not answer ({cause})"));
        let mut stream =
            TcpStream::connect((host, proxy.port_u16().unwrap_or(80))).await.map_err(unreachable)?;
        let login = self.0.basic_auth().and_then(|login| login.to_str().ok());
        let login = login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        stream
            .write_all(format!("CONNECT {endpoint} HTTP/1.1\r\nHost: {endpoint}\r\n{login}\r\n").as_bytes())
            .await?;
        // Byte by byte, since a server such as ssh's speaks first.
        let mut head = Vec::new();
        while head.len() < MAX_HEAD_BYTES {
            head.push(stream.read_u8().await?);
            match status_in(&head)? {
                None => {}
                Some(200..300) => return Ok(stream),
                Some(status) => {
                    return Err(io::Error::other(format!("the gateway's proxy answered {status}")));
                }
            }
        }
        Err(io::Error::other("the answer of the gateway's proxy is too long"))
    }
}

/// `None` until `head` is whole, and for no longer, so that no byte of the server's is taken for a part of it.
fn status_in(head: &[u8]) -> io::Result<Option<u16>> {
    if !head.ends_with(b"\n") {
        return Ok(None);
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut response = httparse::Response::new(&mut headers);
    let is_whole = response.parse(head).map_err(io::Error::other)?.is_complete();
    Ok(response.code.filter(|_| is_whole))
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;
    use tokio::net::TcpListener;

    use super::*;
    use crate::base::{cases, damaged, damaged_bytes};

    const HEAD: &str = "HTTP/1.1 200 Connection established\r\nVia: 1.1 proxy\r\n\r\n";
    /// What the server says as soon as the tunnel stands.
    const GREETING: &str = "220 mail.test\r\n\r\nmore";

    /// All that comes through the tunnel if the proxy says this and hangs up.
    async fn through(listener: &TcpListener, said: &[u8]) -> io::Result<Vec<u8>> {
        let endpoint = Endpoint::new("a.test", 25).unwrap();
        let proxies = Matcher::builder().all(format!("http://ann:dummy@{}", listener.local_addr()?)).build();
        let proxy = async {
            let (mut stream, mut asked) = (listener.accept().await?.0, Vec::new());
            while !asked.ends_with(b"\r\n\r\n") {
                stream.read_buf(&mut asked).await?;
            }
            stream.write_all(said).await
        };
        let gateway = async {
            let (proxy, mut carried) = (Proxies(proxies).for_endpoint(&endpoint).unwrap(), Vec::new());
            proxy.tunnel(&endpoint).await?.read_to_end(&mut carried).await.map(|_| carried)
        };
        tokio::join!(proxy, gateway).1
    }

    #[test]
    fn a_tunnel_stands_only_after_a_whole_yes_and_carries_just_what_follows_that() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let carried =
            |head: &[u8]| runtime.block_on(through(&listener, &[head, GREETING.as_bytes()].concat()));
        for head in [HEAD, &HEAD.replace('\r', "")] {
            assert_eq!(carried(head.as_bytes()).unwrap(), GREETING.as_bytes());
        }
        assert!(carried(HEAD.replace("proxy", &"p".repeat(MAX_HEAD_BYTES)).as_bytes()).is_err());
        let heads = prop_oneof![damaged_bytes(HEAD.as_bytes()), damaged(HEAD).prop_map(String::into_bytes)];
        proptest!(cases(300, 20_000), |(head in heads)| {
            let (said, mut headers) = ([&head, GREETING.as_bytes()].concat(), [httparse::EMPTY_HEADER; 64]);
            let mut whole = httparse::Response::new(&mut headers);
            let expected = match (whole.parse(&said), whole.code) {
                (Ok(httparse::Status::Complete(end)), Some(200..300)) => Some(said[end..].to_vec()),
                _ => None,
            };
            prop_assert_eq!(carried(&head).ok(), expected);
        });
    }
}
