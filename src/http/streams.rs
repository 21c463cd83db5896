//! Bodies that are too large to hold: a request's as a blocking reader, and a blocking reader as an answer's.

use std::io::{self, Read};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::HeaderMap;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, EXPECT,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout, timeout_at};

use super::listener::DEADLINE;
use crate::base::{Code, Refusal};

/// A body that comes more slowly than this for long enough is given up, so none can last for ever.
const SLOWEST_BYTES_PER_SECOND: u32 = 4096;
const CHUNK_BYTES: u64 = 256 << 10;

/// Its errors each hold a [`Refusal`]. It must be read where a thread may block.
pub struct BodyReader {
    /// What the sender says that it is.
    pub size: Option<i64>,
    body: Option<BodyDataStream>,
    chunk: Bytes,
    due: Option<Instant>,
    /// Whether the client waits for a word from us before it sends.
    is_awaited: bool,
    runtime: Handle,
}

impl BodyReader {
    pub fn new(headers: &HeaderMap, body: Body) -> Self {
        let size = body.size_hint().exact().map(|size| i64::try_from(size).unwrap_or(i64::MAX));
        let (body, is_awaited) = (Some(body.into_data_stream()), headers.contains_key(EXPECT));
        Self { size, body, chunk: Bytes::new(), due: None, is_awaited, runtime: Handle::current() }
    }

    fn next_chunk(&mut self) -> Result<(), Refusal> {
        let Some(body) = &mut self.body else { return Ok(()) };
        let due = *self.due.get_or_insert_with(|| Instant::now() + DEADLINE);
        match self.runtime.block_on(async { timeout_at(due, body.next()).await }) {
            Ok(Some(Ok(chunk))) => {
                let earned = Duration::from_secs(chunk.len() as u64) / SLOWEST_BYTES_PER_SECOND;
                (self.due, self.chunk) = (Some((due + earned).min(Instant::now() + DEADLINE)), chunk);
            }
            Ok(None) => self.body = None,
            Ok(Some(Err(_))) => {
                return Err(Refusal::invalid(
                    "The file was cut off on its way, so nothing was written. Send it again.",
                ));
            }
            Err(_) => {
                let message = "The file stalled or came at under 4 KiB a second, so nothing was written. Send it again.";
                return Err(Refusal::new(Code::TimedOut, message));
            }
        }
        Ok(())
    }
}

impl Read for BodyReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_awaited = false;
        while self.chunk.is_empty() && self.body.is_some() {
            self.next_chunk().map_err(io::Error::other)?;
        }
        let taken = self.chunk.split_to(buffer.len().min(self.chunk.len()));
        buffer[..taken.len()].copy_from_slice(&taken);
        Ok(taken.len())
    }
}

/// Many clients read the answer only once they have sent everything. To them, closing the connection on the rest
/// would show a broken pipe in place of the refusal.
impl Drop for BodyReader {
    fn drop(&mut self) {
        if let Some(mut body) = self.body.take().filter(|_| !self.is_awaited) {
            self.runtime.spawn(async move {
                timeout(DEADLINE / 6, async { while let Some(Ok(_)) = body.next().await {} }).await.ok();
            });
        }
    }
}

/// An answer that a browser saves, and never shows or runs. If `content` fails or the client stops reading, it
/// ends short of its `size`. `held` is dropped when it has ended.
pub fn attachment<R: Read + Send + 'static>(
    name: &str,
    content: R,
    size: i64,
    held: impl Send + 'static,
) -> Response {
    let (sender, mut receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let (_held, mut content) = (held, content);
        let next = |mut content: R| {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
            (content.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).map(|_| chunk), content)
        };
        while let Ok((chunk, rest)) = tokio::task::spawn_blocking(move || next(content)).await {
            let is_more = chunk.as_ref().is_ok_and(|chunk| chunk.len() as u64 == CHUNK_BYTES);
            if sender.send_timeout(chunk, DEADLINE).await.is_err() || !is_more {
                break;
            }
            content = rest;
        }
    });
    let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
    let inert = [
        (CONTENT_TYPE, "application/octet-stream"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        (CACHE_CONTROL, "no-store"),
    ];
    // The form's encoding writes a space as `+`, which this header would take for a plus.
    let name = url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20");
    let named = [(CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}"))];
    (inert, named, [(CONTENT_LENGTH, size)], Body::from_stream(chunks)).into_response()
}
