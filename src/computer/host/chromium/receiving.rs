//! The receiving half of the stream from a container.
//!
//! The other end (`relay.pl`) shares an account with the browser, so nothing it sends is trusted: every
//! buffer here has a bound, and a peer that oversteps one loses the session.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::StreamExt;
use tokio::io::AsyncRead;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::sync::DropGuard;

use super::devtools::Devtools;
use super::tunnel::Tunnel;
use super::wire::{CHUNK_BYTES, DEVTOOLS, FrameKind, HEADER_BYTES, MAX_TUNNELS, WINDOW_FRAMES};

#[derive(Debug, PartialEq)]
struct Frame {
    channel: u32,
    kind: FrameKind,
    payload: Bytes,
}

/// The way to a tunnel, its credit for sending, and what closes it when this is dropped.
type Channel = (mpsc::Sender<Bytes>, Arc<Semaphore>, DropGuard);

/// Hands each frame to its channel until the stream ends or breaks a rule.
pub(super) async fn receive(
    output: impl AsyncRead + Unpin,
    devtools: &Devtools,
    opened: mpsc::Sender<Tunnel>,
) -> io::Result<()> {
    let mut frames = FramedRead::new(output, Frames);
    let mut channels: HashMap<u32, Channel> = HashMap::new();
    let mut message = Vec::new();
    while let Some(Frame { channel, kind, payload }) = frames.next().await.transpose()? {
        match (kind, channels.get(&channel)) {
            (FrameKind::Data, _) if channel == DEVTOOLS => devtools.receive(&mut message, &payload),
            (FrameKind::Open, None)
                if channel != DEVTOOLS
                    && (channels.len() < MAX_TUNNELS || devtools.files.lock().contains_key(&channel)) =>
            {
                let (data, inbox) = mpsc::channel(WINDOW_FRAMES);
                let credit = Arc::new(Semaphore::new(WINDOW_FRAMES));
                let closed = devtools.wire.ended.child_token();
                let tunnel =
                    Tunnel::new(devtools.wire.clone(), channel, inbox, credit.clone(), closed.clone());
                // A tunnel that finds no room, or nobody waiting, is dropped, which closes it.
                match devtools.files.lock().remove(&channel) {
                    Some(waiting) => drop(waiting.send(tunnel)),
                    None => drop(opened.try_send(tunnel)),
                }
                channels.insert(channel, (data, credit, closed.drop_guard()));
            }
            (FrameKind::Data, Some((data, ..))) if data.capacity() > 0 || data.is_closed() => {
                let _ = data.try_send(payload);
            }
            (FrameKind::Ack, Some((_, credit, _))) if credit.available_permits() < WINDOW_FRAMES => {
                credit.add_permits(1);
            }
            (FrameKind::Close, Some(_)) => drop(channels.remove(&channel)),
            _ => return Err(io::Error::other(format!("unexpected {kind:?} on channel {channel}"))),
        }
    }
    Ok(())
}

struct Frames;

impl Decoder for Frames {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frame>> {
        let Some(mut header) = buffer.get(..HEADER_BYTES) else { return Ok(None) };
        let (channel, kind, length) = (header.get_u32(), header.get_u8(), header.get_u32() as usize);
        let Some(kind) = FrameKind::from_repr(kind).filter(|_| length <= CHUNK_BYTES) else {
            return Err(io::Error::other("malformed frame"));
        };
        if buffer.len() < HEADER_BYTES + length {
            return Ok(None);
        }
        buffer.advance(HEADER_BYTES);
        Ok(Some(Frame { channel, kind, payload: buffer.split_to(length).freeze() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::computer::host::chromium::wire::Wire;
    use crate::computer::step::Viewport;
    use bytes::BufMut;

    fn frame(channel: u32, kind: FrameKind, payload: &[u8]) -> Vec<u8> {
        [&channel.to_be_bytes()[..], &[kind as u8], &(payload.len() as u32).to_be_bytes(), payload].concat()
    }

    async fn receive(stream: &[u8]) -> io::Result<()> {
        let wire = Wire::new(tokio::io::sink());
        let devtools = Devtools::new(wire, Viewport { width: 800, height: 600 });
        let (opened, _waiting) = mpsc::channel(MAX_TUNNELS);
        super::receive(stream, &devtools, opened).await
    }

    #[test]
    fn a_frame_may_arrive_a_byte_at_a_time() {
        let mut buffer = BytesMut::new();
        let frames = frame(7, FrameKind::Data, b"abc").into_iter().filter_map(|byte| {
            buffer.put_u8(byte);
            Frames.decode(&mut buffer).unwrap()
        });
        assert_eq!(
            frames.collect::<Vec<_>>(),
            [Frame { channel: 7, kind: FrameKind::Data, payload: "abc".into() }]
        );
    }

    #[tokio::test]
    async fn a_peer_may_reach_each_bound_but_not_pass_it() {
        let open = |count: usize| {
            (1..=count as u32).flat_map(|id| frame(id, FrameKind::Open, b"")).collect::<Vec<_>>()
        };
        let data = |frames: usize, bytes: usize| {
            [open(1), frame(1, FrameKind::Data, &vec![0; bytes]).repeat(frames)].concat()
        };
        assert!(receive(&open(MAX_TUNNELS)).await.is_ok());
        assert!(receive(&data(WINDOW_FRAMES, CHUNK_BYTES)).await.is_ok());
        for stream in [
            open(MAX_TUNNELS + 1),
            data(WINDOW_FRAMES + 1, 1),
            data(1, CHUNK_BYTES + 1),
            [open(1), open(1)].concat(),
            [open(1), frame(1, FrameKind::Ack, b"")].concat(),
            frame(1, FrameKind::Data, b"never opened"),
        ] {
            assert!(receive(&stream).await.is_err());
        }
    }
}
