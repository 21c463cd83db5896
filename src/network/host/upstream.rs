//! An open connection. It counts what it carries, and says so in the security log when it closes.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde::Serialize;
use tokio::io::{
    AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf, copy_bidirectional, copy_bidirectional_with_sizes,
};
use tokio::net::TcpStream;

use crate::audit::{SecurityEvent, Severity};
use crate::base::EmployeeName;
use crate::guard::Guard;
use crate::network::endpoint::Endpoint;

/// Downloads are the larger.
const BUFFER_BYTES: (usize, usize) = (64 << 10, 256 << 10);
/// The first byte of a connection that comes to the gateway from inside a sandbox. No HTTP request starts with it.
pub const CONFINED: u8 = 0;

/// An open connection to an address that was allowed.
pub struct Upstream {
    pub(super) stream: TcpStream,
    pub(super) guard: Arc<Guard>,
    pub(super) employee: EmployeeName,
    pub(super) row: ConnectionClosed,
}

#[derive(Serialize)]
pub(super) struct ConnectionClosed {
    pub via: &'static str,
    pub session_id: String,
    pub endpoint: Endpoint,
    pub bytes_sent: usize,
    pub bytes_received: usize,
}

impl SecurityEvent for ConnectionClosed {
    fn heading(&self) -> (&'static str, Severity) {
        ("connection_closed", Severity::Info)
    }
}

impl Upstream {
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
        let before = buffer.filled().len();
        let read = Pin::new(&mut self.stream).poll_read(context, buffer);
        self.row.bytes_received += buffer.filled().len() - before;
        read
    }
}

impl AsyncWrite for Upstream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes).map_ok(|count| {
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
        self.guard.record(self.employee.as_str(), &self.row);
    }
}
