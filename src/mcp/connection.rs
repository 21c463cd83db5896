//! What lasts as long as one bridge or one HTTP session.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::dial::Greeting;
use super::identity::Visitor;
use crate::base::{Refusal, blocking};
use crate::gateway::Gateway;
use crate::shell::{Origin, Seat};
use crate::tool::Reply;

/// Comes with an HTTP request, and fires when nobody reads its answer any more.
#[derive(Clone)]
pub struct HungUp(pub CancellationToken);

pub struct Connection {
    pub gateway: Arc<Gateway>,
    pub visitor: Visitor,
    pub seat: Arc<Seat>,
    /// The calls in flight.
    pub calls: TaskTracker,
    /// Whether it has a thread to itself, and no further message is waiting for that thread.
    pub may_block: AtomicBool,
    /// The gateway's runtime. What a call starts, such as a browser or a job, belongs there and outlives a bridge.
    pub runtime: Handle,
}

impl Connection {
    pub fn new(gateway: &Arc<Gateway>, visitor: Visitor, greeting: Greeting) -> Arc<Self> {
        let Greeting { root, cwd, session, key, .. } = greeting;
        let seat = Seat::new(
            Arc::clone(&gateway.shells),
            Origin { root, cwd, resume: session, key, run: visitor.run.clone() },
        );
        Arc::new(Self {
            gateway: Arc::clone(gateway),
            visitor,
            seat: Arc::new(seat),
            calls: TaskTracker::new(),
            may_block: AtomicBool::new(false),
            runtime: Handle::current(),
        })
    }

    /// Runs work that waits for the disk without holding up the other calls in flight.
    pub async fn run_blocking(
        &self,
        work: impl FnOnce() -> Result<Reply, Refusal> + Send + 'static,
        cancelled: &CancellationToken,
    ) -> Result<Reply, Refusal> {
        let _thread = self.visitor.allowance.thread().await;
        if cancelled.is_cancelled() {
            return Err(Refusal::cancelled());
        }
        if self.may_block.load(Ordering::Relaxed) && self.calls.len() == 1 {
            return work();
        }
        blocking(work).await
    }
}
