//! MCP over a server's pipes. A line that is no message is skipped, and one that is too large ends the connection.
//!
//! The SDK's own transport would log such a line, which can hold a secret, and answer it.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{
    CallToolResult, ClientJsonRpcMessage, JsonRpcResponse, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::task::AbortOnDropHandle;

use super::screening::{Heard, MAX_REPLY_BYTES, Throttle};
use crate::base::text::bytes_without_bom;

/// A parsed value costs some fifty times its text.
const MAX_VALUES: usize = 500_000;
/// So that a server is read at no more than 32 MiB, or 200,000 lines, a second.
const COST_OF_A_BYTE: Duration = Duration::from_nanos(30);
const COST_OF_A_LINE: Duration = Duration::from_micros(5);
const QUEUED: usize = 64;

pub struct PipeLines {
    output: FramedRead<pipe::Receiver, AnyDelimiterCodec>,
    /// One task writes, so that a message is sent whole or not at all.
    queue: mpsc::Sender<Vec<u8>>,
    _writer: AbortOnDropHandle<()>,
    heard: Arc<Heard>,
    throttle: Throttle,
}

impl PipeLines {
    pub fn new([input, output]: [OwnedFd; 2], heard: Arc<Heard>) -> io::Result<Self> {
        let (mut input, (queue, mut queued)) =
            (pipe::Sender::from_owned_fd(input)?, mpsc::channel::<Vec<u8>>(QUEUED));
        let write = async move {
            while let Some(line) = queued.recv().await
                && input.write_all(&line).await.is_ok()
            {}
        };
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), MAX_REPLY_BYTES);
        Ok(Self {
            output: FramedRead::new(pipe::Receiver::from_owned_fd(output)?, codec),
            queue,
            _writer: AbortOnDropHandle::new(tokio::spawn(write)),
            heard,
            throttle: Throttle::new(),
        })
    }
}

impl Transport<RoleClient> for PipeLines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let queue = |mut line: Vec<u8>| {
            line.push(b'\n');
            self.queue.try_send(line).map_err(|_| io::Error::other("it does not read its input"))
        };
        std::future::ready(serde_json::to_vec(&message).map_err(io::Error::from).and_then(queue))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            self.throttle.wait().await;
            let line = self.output.next().await?.ok();
            let Some(line) =
                line.filter(|line| memchr::memchr3_iter(b',', b'[', b'{', line).count() <= MAX_VALUES)
            else {
                self.heard.overflowed.store(true, Ordering::SeqCst);
                return None;
            };
            self.throttle
                .charge(COST_OF_A_LINE + COST_OF_A_BYTE * u32::try_from(line.len()).unwrap_or(u32::MAX));
            if let Some(message) = parse(bytes_without_bom(&line)) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn parse(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    // What was printed without a line's end stands before the next message.
    let starts = memchr::memchr(b'{', line).into_iter().chain(memchr::memmem::rfind(line, br#"{"jsonrpc""#));
    starts.map(|at| &line[at..]).find_map(|line| {
        // Nearly every message is a tool's result, which need not be tried against each other kind first.
        match serde_json::from_slice::<JsonRpcResponse<CallToolResult>>(line) {
            Ok(it) if !it.result.content.is_empty() => {
                Some(ServerJsonRpcMessage::response(ServerResult::CallToolResult(it.result), it.id))
            }
            _ => serde_json::from_slice(line).ok(),
        }
    })
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged, damaged_bytes};

    const RESULT: &str = r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"{\"jsonrpc\":1}"}],"isError":false}}"#;
    const PROGRESS: &str =
        r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":2}}"#;

    fn read(line: &[u8]) -> Option<serde_json::Value> {
        parse(line).map(|message| serde_json::to_value(message).unwrap())
    }

    proptest! {
        #![proptest_config(cases(500, 50_000))]

        #[test]
        fn whatever_was_printed_before_a_message_does_not_hide_it(noise in damaged_bytes(br#"50% {"level":"info"} {"#)) {
            for message in [RESULT, PROGRESS].map(str::as_bytes) {
                prop_assert_eq!(read(&[&noise, message].concat()).unwrap(), read(message).unwrap());
            }
        }

        #[test]
        fn a_damaged_line_is_read_as_the_sdk_reads_it(line in prop_oneof![damaged(RESULT), damaged(PROGRESS)]) {
            let theirs = line.find('{').and_then(|at| serde_json::from_str::<ServerJsonRpcMessage>(&line[at..]).ok());
            if let Some(theirs) = theirs {
                prop_assert_eq!(read(line.as_bytes()), serde_json::to_value(theirs).ok());
            }
            prop_assert!(parse(line.as_bytes()).is_none() || line.contains(r#""jsonrpc""#) || line.contains('\\'));
        }
    }
}
