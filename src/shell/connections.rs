//! A command's connections. Each is decided as `connect`, carried by the gateway, and cut when it would be refused.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::hints::NO_NETWORK;
use super::host::sandbox::{Dialing, Runner, Running};
use crate::base::{Code, Refusal};
use crate::network::{Doorway, Endpoint, Names, Traffic, relay_to_gateway};

/// How long what a command has sent may take to leave, once it has ended.
const DRAIN: Duration = Duration::from_secs(5);

pub(super) struct Connections {
    pub traffic: Arc<Traffic>,
    names: Arc<Names>,
    room: Arc<Semaphore>,
    /// Where the program of `cedarchest run` finds the gateway's MCP routes.
    gateway: Option<SocketAddr>,
    /// Where its hook finds the `run` itself.
    hook: Option<Doorway>,
    closed: CancellationToken,
}

impl Connections {
    pub(super) fn new(
        traffic: Traffic,
        names: Arc<Names>,
        room: Arc<Semaphore>,
        gateway: Option<SocketAddr>,
        hook: Option<Doorway>,
    ) -> Self {
        Self { traffic: Arc::new(traffic), names, room, gateway, hook, closed: CancellationToken::new() }
    }

    /// Never returns.
    pub(super) async fn serve(&self, running: &Running) {
        while let Some(dialing) = running.dialing().await {
            let (traffic, closed) = (Arc::clone(&self.traffic), self.closed.child_token());
            let (endpoints, place) =
                (self.names.endpoints(dialing.peer), Arc::clone(&self.room).try_acquire_owned());
            let gateway = self.gateway.filter(|gateway| *gateway == dialing.peer);
            let hook = self.hook.clone().filter(|hook| hook.address == dialing.peer);
            let has_network = running.runner == Some(Runner::Bubblewrap);
            tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
                let _ends = closed.clone().drop_guard();
                let refusal = match (place, gateway, hook) {
                    (Ok(_held), _, Some(hook)) => return drop(hook.admit(dialing.accept()).await),
                    (Ok(_held), Some(gateway), None) => {
                        return drop(relay_to_gateway(gateway, dialing.accept()).await);
                    }
                    (Ok(_held), None, None) if has_network => {
                        return carry(&traffic, endpoints, dialing, closed).await;
                    }
                    (Ok(_), None, None) => Refusal::new(Code::SandboxUnavailable, NO_NETWORK),
                    (Err(_), ..) => Refusal::new(
                        Code::Busy,
                        "The session has as many connections open as it may. Close some.",
                    ),
                };
                endpoints.into_iter().take(1).for_each(|endpoint| traffic.block(endpoint, refusal.clone()));
                dialing.refuse(true);
            }));
            self.traffic.pace().await;
        }
        std::future::pending().await
    }

    pub(super) fn cut(&self) {
        self.closed.cancel();
    }

    /// What is still on its way is reviewed `every` so often, as it was while the command ran.
    pub(super) fn drain(&self, every: Duration) {
        let (closed, traffic) = (self.closed.clone(), Arc::downgrade(&self.traffic));
        tokio::spawn(async move {
            let began = Instant::now();
            while began.elapsed() < DRAIN {
                tokio::time::sleep(every).await;
                // Each connection that leads outside holds it.
                traffic.upgrade().inspect(|traffic| traffic.review());
            }
            closed.cancel();
        });
    }
}

/// `endpoints` are the ways to say where the command is going.
async fn carry(
    traffic: &Arc<Traffic>,
    endpoints: Vec<Endpoint>,
    dialing: Dialing,
    closed: CancellationToken,
) {
    let Some(endpoint) = traffic.best_spelling(endpoints).await else { return };
    match traffic.connect(&endpoint, closed).await {
        Ok(upstream) => {
            if let Ok(stream) = dialing.accept().await {
                upstream.relay(stream).await.ok();
            }
        }
        Err(refusal) => {
            // A program that waits for a server of its own session must be told that none is there yet.
            let is_forbidden = refusal.code != Code::NavigationFailed && !dialing.peer.ip().is_loopback();
            // Before the command hears of it, so that the reason is there when the command ends.
            traffic.block(endpoint, refusal);
            dialing.refuse(is_forbidden);
        }
    }
}
