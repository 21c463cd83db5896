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
        while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
            head.push(stream.read_u8().await?);
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        response.parse(&head).map_err(io::Error::other)?;
        match response.code.unwrap_or_default() {
            200..300 => Ok(stream),
            status => Err(io::Error::other(format!("the gateway's proxy answered {status}"))),
        }
    }
}
