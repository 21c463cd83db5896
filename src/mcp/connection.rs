//! What lasts as long as one bridge or one HTTP session.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::dial::Greeting;
use super::identity::Visitor;
use crate::base::text::excerpt;
use crate::base::{Refusal, blocking};
use crate::exchange::Exchange;
use crate::gateway::Gateway;
use crate::shell::{Origin, Seat};
use crate::tool::Reply;

/// Comes with an HTTP request, and fires when nobody reads its answer any more.
#[derive(Clone)]
pub struct HungUp(pub CancellationToken);

/// Comes with an HTTP request, and learns which connection that has opened, if it is an `initialize`.
#[derive(Clone, Default)]
pub struct Opened(pub Arc<OnceLock<Weak<Connection>>>);

pub struct Connection {
    pub gateway: Arc<Gateway>,
    pub visitor: Visitor,
    pub seat: Arc<Seat>,
    pub exchange: Arc<Exchange>,
    /// The calls in flight.
    pub calls: TaskTracker,
    /// Whether it has a thread to itself, and no further message is waiting for that thread.
    pub may_block: AtomicBool,
    /// The gateway's runtime. What a call starts, such as a browser or a job, belongs there and outlives a bridge.
    pub runtime: Handle,
    /// Whether the version that it agreed on has them.
    pub takes_batches: AtomicBool,
    cwd: Option<PathBuf>,
    window: OnceLock<Arc<String>>,
}

impl Connection {
    pub fn new(gateway: &Arc<Gateway>, visitor: Visitor, greeting: Greeting) -> Arc<Self> {
        let Greeting { root, cwd, session, key, returning, .. } = greeting;
        let seat = Seat::new(
            Arc::clone(&gateway.shells),
            Origin {
                root,
                cwd: cwd.clone(),
                resume: session,
                key,
                returning,
                run: visitor.run.clone(),
                program: None,
            },
        );
        let seat = Arc::new(seat);
        Arc::new(Self {
            exchange: Arc::new(Exchange {
                workspaces: Arc::clone(&gateway.workspaces),
                seat: Arc::clone(&seat),
            }),
            gateway: Arc::clone(gateway),
            visitor,
            seat,
            calls: TaskTracker::new(),
            may_block: AtomicBool::new(false),
            runtime: Handle::current(),
            takes_batches: AtomicBool::new(false),
            cwd,
            window: OnceLock::new(),
        })
    }

    /// How the employee's other clients are told of this one.
    pub fn window(&self, client_name: impl FnOnce() -> Option<String>) -> Weak<String> {
        Arc::downgrade(self.window.get_or_init(|| {
            let name = client_name().map_or_else(|| "a client".to_owned(), |name| excerpt(&name));
            let place = self.cwd.as_ref().map(|cwd| format!(" in {}", excerpt(&cwd.to_string_lossy())));
            Arc::new(name + &place.unwrap_or_default())
        }))
    }

    /// Whether a call that blocks holds nothing else up.
    pub fn has_its_thread(&self) -> bool {
        self.may_block.load(Ordering::Relaxed) && self.calls.len() == 1
    }

    /// Runs work that waits for the disk without holding up the other calls in flight, or its own progress.
    pub async fn run_blocking(
        &self,
        work: impl FnOnce() -> Result<Reply, Refusal> + Send + 'static,
        cancelled: &CancellationToken,
        sends_progress: bool,
    ) -> Result<Reply, Refusal> {
        let _thread = self.visitor.allowance.thread().await;
        if cancelled.is_cancelled() {
            return Err(Refusal::cancelled());
        }
        if !sends_progress && self.has_its_thread() {
            return work();
        }
        blocking(work).await
    }
}
