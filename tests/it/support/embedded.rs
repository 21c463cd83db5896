//! A gateway inside the test's own process, for what the binary has no hook for: the clock, name resolution and
//! faults. It listens like the real one, so `home.stdio(..)`, `home.http(..)` and the dashboard all reach it.

use std::sync::Arc;

use cedarchest::internals::{Caller, Gateway, Home, Options, local_url, serve_routes};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{ManualClock, TestHome};

/// No timer runs: a test calls `gateway.computers.tend_sessions()` or `gateway.upkeep.reconcile()` when it means to.
pub struct Embedded {
    pub gateway: Arc<Gateway>,
    /// Starts at the real time, and stands still until it is moved.
    pub clock: Arc<ManualClock>,
    pub url: String,
    runtime: Runtime,
    stopping: CancellationToken,
    serving: JoinHandle<()>,
}

impl TestHome {
    pub fn embed(&self) -> Embedded {
        self.embed_with(|_| {})
    }

    /// `adjust` may set the resolver and the faults.
    pub fn embed_with(&self, adjust: impl FnOnce(&mut Options)) -> Embedded {
        let clock = Arc::new(ManualClock::starting_at(jiff::Timestamp::now()));
        let mut options = Options { clock: clock.clone(), ..Options::default() };
        adjust(&mut options);
        let runtime = Runtime::new().unwrap();
        let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = local_url(socket.local_addr().unwrap());
        let gateway = Gateway::open(self.opened(), options).unwrap();
        gateway.upkeep.announce(&url).unwrap();
        let stopping = CancellationToken::new();
        let serving = runtime.spawn(serve_routes(socket, gateway.clone(), Vec::new(), stopping.clone()));
        Embedded { gateway, clock, url, runtime, stopping, serving }
    }
}

impl Embedded {
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.stopping.cancel();
        let _ = self.runtime.block_on(&mut self.serving);
        self.runtime.block_on(self.gateway.upkeep.shutdown());
    }
}

/// For calling a use case directly.
pub fn caller(employee: &str, tool: &'static str) -> Caller {
    Caller::new(employee.parse().unwrap(), tool)
}
