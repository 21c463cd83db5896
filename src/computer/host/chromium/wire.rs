//! The one stream between the gateway and a container, cut into channels: DevTools, and one per connection or file.
//!
//! A frame is its channel (4 bytes), its kind (1), its length (4) and its payload.

use std::io;

use bytes::{BufMut, Bytes, BytesMut};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// The most connections that one browser has open; further ones wait.
pub(super) const MAX_TUNNELS: usize = 128;
/// The largest payload of a frame.
pub(super) const CHUNK_BYTES: usize = 32 * 1024;
/// How many frames of a connection may be unacknowledged, so that one slow reader stalls no other.
pub(super) const WINDOW_FRAMES: usize = 8;
/// Every window in both directions, and as much again for DevTools.
const OUTBOX_FRAMES: usize = 4 * MAX_TUNNELS * WINDOW_FRAMES;
pub(super) const HEADER_BYTES: usize = 9;
pub(super) const DEVTOOLS: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum FrameKind {
    Data,
    Open,
    Close,
    Ack,
}

/// The sending half.
#[derive(Clone)]
pub(super) struct Wire {
    outbox: mpsc::Sender<Bytes>,
    /// Cancelled once the stream is over, for whatever reason.
    pub ended: CancellationToken,
}

impl Wire {
    pub fn new(mut input: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        let (outbox, mut frames) = mpsc::channel::<Bytes>(OUTBOX_FRAMES);
        let ended = CancellationToken::new();
        let end = ended.clone().drop_guard();
        tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
            let _end = end;
            while let Some(frame) = frames.recv().await {
                input.write_all(&frame).await?;
                input.flush().await?;
            }
            io::Result::Ok(())
        }));
        Self { outbox, ended }
    }

    /// Never waits: the windows leave room for all that a peer which still reads can be owed.
    pub fn send(&self, channel: u32, kind: FrameKind, payload: &[u8]) {
        let mut frame = BytesMut::with_capacity(HEADER_BYTES + payload.len());
        frame.put_u32(channel);
        frame.put_u8(kind as u8);
        frame.put_u32(payload.len() as u32);
        frame.put_slice(payload);
        if self.outbox.try_send(frame.freeze()).is_err() {
            self.ended.cancel();
        }
    }
}
