//! Stands between a server and the MCP client, so that what nobody asked for costs little.
//!
//! Notifications end here. A server that sends too much of anything unasked is read more slowly, and so has to wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, JsonRpcMessage, ProgressNotificationParam, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::broadcast;
use tokio::time::Instant;

/// The most that one message of a server may take.
pub const MAX_REPLY_BYTES: usize = 8 << 20;
const MESSAGE_COST: Duration = Duration::from_micros(200);
/// How much of a quiet spell can be spent at once.
const BURST: Duration = Duration::from_secs(1);

/// What a server has told by itself.
pub struct Heard {
    pub list_changed: AtomicBool,
    pub progress: broadcast::Sender<ProgressNotificationParam>,
    /// Whether it sent a message that was too large, which ends the connection.
    pub overflowed: AtomicBool,
}

impl Default for Heard {
    fn default() -> Self {
        Self { list_changed: false.into(), progress: broadcast::channel(64).0, overflowed: false.into() }
    }
}

/// The time until which a server has spent its allowance.
pub struct Throttle(Instant);

impl Throttle {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn charge(&mut self, cost: Duration) {
        self.0 = self.0.max(Instant::now()) + cost;
    }

    pub async fn wait(&self) {
        let wait = self.0.saturating_duration_since(Instant::now() + BURST);
        if wait > Duration::from_millis(20) {
            tokio::time::sleep(wait).await;
        }
    }
}

pub struct Screened<T> {
    inner: T,
    heard: Arc<Heard>,
    throttle: Throttle,
}

impl<T> Screened<T> {
    pub fn new(inner: T, heard: Arc<Heard>) -> Self {
        Self { inner, heard, throttle: Throttle::new() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Screened<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        // Each message that is sent pays for one answer.
        self.throttle.0 = self.throttle.0.checked_sub(MESSAGE_COST).unwrap_or(self.throttle.0);
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            self.throttle.wait().await;
            let message = self.inner.receive().await?;
            // A request is answered, which pays for one again.
            self.throttle
                .charge(MESSAGE_COST * if matches!(message, JsonRpcMessage::Request(_)) { 50 } else { 1 });
            let JsonRpcMessage::Notification(told) = message else { return Some(message) };
            match told.notification {
                ServerNotification::ProgressNotification(progress) => {
                    drop(self.heard.progress.send(progress.params))
                }
                ServerNotification::ToolListChangedNotification(_) => {
                    self.heard.list_changed.store(true, Ordering::SeqCst)
                }
                _ => {}
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
