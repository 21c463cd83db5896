//! One channel: a connection of the browser, which asks for it in SOCKS5 (RFC 1928), or a file.

use std::io;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::wire::{CHUNK_BYTES, FrameKind, WINDOW_FRAMES, Wire};
use crate::network::{Endpoint, Upstream};

const NO_AUTHENTICATION: [u8; 2] = [5, 0];
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];

/// A connection that the browser has opened to the gateway. Dropping it closes it.
pub struct Tunnel {
    sender: Sender,
    inbox: mpsc::Receiver<Bytes>,
    closed: CancellationToken,
}

struct Sender {
    wire: Wire,
    channel: u32,
    credit: Arc<Semaphore>,
    /// While the server has not ended its answer. Closing then resets the connection, or the browser would take a
    /// part for the whole.
    is_midway: bool,
}

impl Tunnel {
    pub(super) fn new(
        wire: Wire,
        channel: u32,
        inbox: mpsc::Receiver<Bytes>,
        credit: Arc<Semaphore>,
        closed: CancellationToken,
    ) -> Self {
        Self { sender: Sender { wire, channel, credit, is_midway: false }, inbox, closed }
    }

    /// Cancelled when the browser hangs up or is gone.
    pub fn closed(&self) -> CancellationToken {
        self.closed.clone()
    }

    /// Where the browser wants to go. Chromium always sends the host as text, an address too.
    pub async fn destination(&mut self) -> Option<Endpoint> {
        let mut heard = BytesMut::new();
        let [5, methods] = self.take(&mut heard, 2).await?[..] else { return None };
        self.take(&mut heard, methods.into()).await?;
        self.sender.send(&NO_AUTHENTICATION).await.ok()?;
        let [5, 1, 0, 3, length] = self.take(&mut heard, 5).await?[..] else { return None };
        let host = self.take(&mut heard, length.into()).await?;
        let [high, low] = self.take(&mut heard, 2).await?[..] else { return None };
        Endpoint::new(str::from_utf8(&host).ok()?, u16::from_be_bytes([high, low]))
    }

    async fn take(&mut self, heard: &mut BytesMut, count: usize) -> Option<BytesMut> {
        while heard.len() < count {
            heard.extend_from_slice(&self.inbox.recv().await?);
            self.sender.acknowledge();
        }
        Some(heard.split_to(count))
    }

    /// `None` at the end.
    pub(super) async fn next(&mut self) -> Option<Bytes> {
        self.inbox.recv().await.inspect(|_| self.sender.acknowledge())
    }

    /// False if the other end has closed.
    pub(super) async fn send(&self, bytes: &[u8]) -> bool {
        let all = async {
            for chunk in bytes.chunks(CHUNK_BYTES) {
                self.sender.send(chunk).await?;
            }
            io::Result::Ok(())
        };
        matches!(self.closed.run_until_cancelled(all).await, Some(Ok(())))
    }

    /// Whether the other end has taken all that was sent.
    pub(super) async fn flush(&self) -> bool {
        matches!(
            self.closed.run_until_cancelled(self.sender.credit.acquire_many(WINDOW_FRAMES as u32)).await,
            Some(Ok(_))
        )
    }

    /// Carries bytes both ways until the server closes.
    pub async fn carry(mut self, upstream: Upstream) -> io::Result<()> {
        self.sender.send(&CONNECTED).await?;
        self.sender.is_midway = true;
        let (mut from_server, mut to_server) = tokio::io::split(upstream);
        let up = async {
            while let Some(bytes) = self.inbox.recv().await {
                // A server may stop reading and still answer.
                let _ = to_server.write_all(&bytes).await;
                self.sender.acknowledge();
            }
            Ok(())
        };
        let down = async {
            let mut buffer = vec![0; CHUNK_BYTES];
            loop {
                match from_server.read(&mut buffer).await? {
                    0 => return Ok(()),
                    count => self.sender.send(&buffer[..count]).await?,
                }
            }
        };
        let end = tokio::select! { end = up => end, end = down => end };
        self.sender.is_midway = end.is_err();
        end
    }
}

impl Sender {
    async fn send(&self, bytes: &[u8]) -> io::Result<()> {
        self.credit.acquire().await.map_err(io::Error::other)?.forget();
        self.wire.send(self.channel, FrameKind::Data, bytes);
        Ok(())
    }

    fn acknowledge(&self) {
        self.wire.send(self.channel, FrameKind::Ack, &[]);
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.wire.send(self.channel, FrameKind::Close, if self.is_midway { b"reset" } else { b"" });
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged_bytes};

    const ASKING: &[u8] = b"\x05\x01\x00\x05\x01\x00\x03\x08www.test\x01\xbb";

    async fn destination(said: &[u8], piece: usize) -> Option<Endpoint> {
        let (sender, inbox) = mpsc::channel(said.len() + 1);
        said.chunks(piece).for_each(|bytes| sender.try_send(Bytes::copy_from_slice(bytes)).unwrap());
        drop(sender);
        let (wire, credit) = (Wire::new(tokio::io::sink()), Arc::new(Semaphore::new(WINDOW_FRAMES)));
        Tunnel::new(wire, 1, inbox, credit, CancellationToken::new()).destination().await
    }

    #[test]
    fn only_a_whole_request_to_connect_names_a_host_wherever_the_frames_fall() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        assert_eq!(runtime.block_on(destination(ASKING, 1)), Endpoint::new("www.test", 443));
        proptest!(cases(2000, 300_000), |(said in damaged_bytes(ASKING), piece in 1..24_usize)| {
            let expected = || {
                let [5, methods, rest @ ..] = &said[..] else { return None };
                let [5, 1, 0, 3, length, rest @ ..] = rest.get(usize::from(*methods)..)? else { return None };
                let (host, port) = rest.split_at_checked(usize::from(*length))?;
                Endpoint::new(str::from_utf8(host).ok()?, u16::from_be_bytes(*port.first_chunk()?))
            };
            prop_assert_eq!(runtime.block_on(destination(&said, piece)), expected());
        });
    }
}
