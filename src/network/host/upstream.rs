//! An open connection. It counts what it carries, and says so in the security log, now and then and when it closes.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use serde::Serialize;
use tokio::io::{
    AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf, copy_bidirectional, copy_bidirectional_with_sizes,
};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

use crate::audit::{SecurityEvent, Severity};
use crate::network::endpoint::Endpoint;
use crate::network::valve::Valve;

/// Downloads are the larger.
const BUFFER_BYTES: (usize, usize) = (64 << 10, 256 << 10);
/// The first byte of a connection that comes to the gateway from inside a sandbox. No HTTP request starts with it.
pub const CONFINED: u8 = 0;

/// How long a connection that stays open can have carried bytes which no row tells of.
const REPORT_EVERY: Duration = Duration::from_secs(10);

/// An open connection to an address that was allowed.
pub struct Upstream {
    stream: TcpStream,
    valve: Valve,
    row: Carried,
    next_report: Pin<Box<Sleep>>,
}

#[derive(Serialize)]
pub(super) struct Carried {
    #[serde(skip)]
    is_closed: bool,
    via: &'static str,
    session_id: String,
    endpoint: Endpoint,
    /// Since it was opened.
    bytes_sent: usize,
    bytes_received: usize,
    /// The part of those that its earlier rows have told of.
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_sent: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier_received: Option<usize>,
}

impl Carried {
    pub fn nothing(via: &'static str, session_id: String, endpoint: Endpoint) -> Self {
        let (is_closed, bytes_sent, bytes_received, earlier_sent, earlier_received) = Default::default();
        Self {
            is_closed,
            via,
            session_id,
            endpoint,
            bytes_sent,
            bytes_received,
            earlier_sent,
            earlier_received,
        }
    }
}

impl SecurityEvent for Carried {
    fn heading(&self) -> (&'static str, Severity) {
        (if self.is_closed { "connection_closed" } else { "connection_open" }, Severity::Info)
    }

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        Some(agent_id)
    }

    fn is_synced(&self) -> bool {
        self.is_closed
    }
}

impl Upstream {
    pub(super) fn new(stream: TcpStream, valve: Valve, row: Carried) -> Self {
        Self { stream, valve, row, next_report: Box::pin(sleep(REPORT_EVERY)) }
    }

    /// A relay always waits to read or to write, so the timer wakes it.
    fn report_if_due(&mut self, context: &mut Context) {
        while self.next_report.as_mut().poll(context).is_ready() {
            self.next_report.set(sleep(REPORT_EVERY));
            let row = &mut self.row;
            if (row.bytes_sent, row.bytes_received)
                != (row.earlier_sent.unwrap_or(0), row.earlier_received.unwrap_or(0))
            {
                self.valve.guard.record(self.valve.employee.name.as_str(), row);
                (row.earlier_sent, row.earlier_received) = (Some(row.bytes_sent), Some(row.bytes_received));
            }
        }
    }

    /// Carries bytes both ways until both sides have closed.
    pub async fn relay(mut self, mut caller: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        copy_bidirectional_with_sizes(&mut caller, &mut self, BUFFER_BYTES.0, BUFFER_BYTES.1).await.map(drop)
    }
}

/// Joins the program of `cedarchest run` to its gateway, which then offers it nothing but MCP.
pub async fn relay_to_gateway(
    gateway: SocketAddr,
    caller: impl Future<Output = io::Result<TcpStream>>,
) -> io::Result<()> {
    let mut stream = TcpStream::connect(gateway).await?;
    stream.set_nodelay(true)?;
    stream.write_all(&[CONFINED]).await?;
    copy_bidirectional(&mut caller.await?, &mut stream).await.map(drop)
}

impl AsyncRead for Upstream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.report_if_due(context);
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        self.row.bytes_received += buffer.filled().len() - before;
        read
    }
}

impl AsyncWrite for Upstream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.report_if_due(context);
        if !self.valve.is_open() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        Pin::new(&mut self.stream).poll_write(context, bytes).map_ok(|count| {
            self.valve.count(count);
            self.row.bytes_sent += count;
            count
        })
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        self.row.is_closed = true;
        self.valve.guard.record(self.valve.employee.name.as_str(), &self.row);
    }
}
