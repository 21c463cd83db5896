//! A browser's connections. Each is decided on its name, then on its addresses, and again while it is open.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::domain::browser::{Connect, Endpoint, Lookup, Network};
use crate::domain::{Action, Caller, EmployeeName, RENEW_SECONDS, Refusal, SessionId};
use crate::gateway::Gateway;
use crate::gateway::pipeline::Gathered;
use crate::host::browser::{Tunnel, Upstream, look_up};
use crate::policy::Verdict;

/// Every connection costs rows in the log, and a page can ask for them in a loop.
const PACE: Duration = Duration::from_millis(10);
/// How much of a quiet spell can be spent at once.
const BURST: Duration = Duration::from_secs(1);
/// A look-up holds a thread until it returns, even if the browser has hung up.
const MAX_LOOKUPS: usize = 8;
const MAX_BLOCKED: usize = 10;

/// A connection that was refused or that failed.
#[derive(Debug, Serialize)]
pub struct Blocked {
    pub endpoint: Endpoint,
    #[serde(flatten)]
    pub refusal: Refusal,
}

pub(super) struct Traffic {
    session: SessionId,
    employee: EmployeeName,
    lookups: Arc<Semaphore>,
    state: Mutex<State>,
}

struct State {
    /// A page's connections count as part of the last step.
    tool: &'static str,
    approved: HashSet<Endpoint>,
    /// The latest, one for each endpoint.
    blocked: Vec<Blocked>,
    /// Each token is cancelled when its connection closes, and cancelling it closes the connection.
    open: HashMap<(Endpoint, Vec<IpAddr>), Vec<CancellationToken>>,
}

impl Traffic {
    pub fn new(session: SessionId, employee: EmployeeName) -> Self {
        let state = State {
            tool: "computer_session_start",
            approved: HashSet::new(),
            blocked: Vec::new(),
            open: HashMap::new(),
        };
        Self { session, employee, lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)), state: Mutex::new(state) }
    }

    /// A step was allowed. If a person approved it, that covers the endpoint it names from now on.
    pub fn begin(&self, caller: &Caller, endpoint: Option<Endpoint>) {
        let mut state = self.state.lock();
        state.tool = caller.tool;
        state.approved.extend(endpoint.filter(|_| caller.approved));
    }

    pub fn approved(&self) -> HashSet<Endpoint> {
        self.state.lock().approved.clone()
    }

    pub fn take_blocked(&self) -> Vec<Blocked> {
        std::mem::take(&mut self.state.lock().blocked)
    }

    fn block(&self, endpoint: Endpoint, mut refusal: Refusal) {
        // The call that this reaches has already acted, so an approval must not run it again.
        if std::mem::take(&mut refusal.ask) {
            refusal.message += " Opening a URL on that host with computer_navigate asks a person.";
        }
        let blocked = &mut self.state.lock().blocked;
        blocked.retain(|earlier| earlier.endpoint != endpoint);
        blocked.drain(..blocked.len().saturating_sub(MAX_BLOCKED - 1));
        blocked.push(Blocked { endpoint, refusal });
    }
}

impl Gateway {
    /// Runs until the browser is gone.
    pub(super) async fn serve_tunnels(
        self: Arc<Self>,
        traffic: Arc<Traffic>,
        mut tunnels: mpsc::Receiver<Tunnel>,
    ) {
        let mut reviews = tokio::time::interval(Duration::from_secs(RENEW_SECONDS.unsigned_abs()));
        let mut paced = Instant::now();
        loop {
            tokio::select! {
                tunnel = tunnels.recv() => {
                    let Some(tunnel) = tunnel else { return };
                    tokio::spawn(tunnel.closed().run_until_cancelled_owned(self.clone().serve(traffic.clone(), tunnel)));
                    paced = paced.max(Instant::now()) + PACE;
                    tokio::time::sleep(paced.duration_since(Instant::now() + BURST)).await;
                }
                _ = reviews.tick() => {
                    let (gateway, traffic) = (self.clone(), traffic.clone());
                    tokio::task::spawn_blocking(move || gateway.review(&traffic));
                }
            }
        }
    }

    /// Cuts the open connections that would be refused now. Chromium keeps idle ones for minutes.
    pub(super) fn review(&self, traffic: &Traffic) {
        let open = {
            let open = &mut traffic.state.lock().open;
            open.values_mut().for_each(|tunnels| tunnels.retain(|closed| !closed.is_cancelled()));
            open.retain(|_, tunnels| !tunnels.is_empty());
            open.clone()
        };
        for ((endpoint, addresses), tunnels) in open {
            let still_allowed = self.network(traffic).and_then(|network| {
                let connect = Connect { network, endpoint: endpoint.clone(), addresses };
                // Going on as already decided is no new act, so only a refusal is logged.
                match self.engine().decide(&connect.requests()).verdict {
                    Verdict::Allow => Ok(()),
                    Verdict::Ask | Verdict::Deny => self.authorize(connect).map(drop),
                }
            });
            if let Err(refusal) = still_allowed {
                traffic.block(endpoint, refusal);
                tunnels.iter().for_each(CancellationToken::cancel);
            }
        }
    }

    async fn serve(self: Arc<Self>, traffic: Arc<Traffic>, mut tunnel: Tunnel) {
        let Some(endpoint) = tunnel.destination().await else { return };
        match self.connect(&traffic, &endpoint, tunnel.closed()).await {
            Ok(upstream) => drop(tunnel.carry(upstream).await),
            // Before the tunnel closes, so that the reason is there when Chromium reports the failure.
            Err(refusal) => traffic.block(endpoint, refusal),
        }
    }

    async fn connect(
        self: &Arc<Self>,
        traffic: &Arc<Traffic>,
        endpoint: &Endpoint,
        closed: CancellationToken,
    ) -> Result<Upstream, Refusal> {
        let slot = traffic.lookups.clone().acquire_owned().await.ok();
        let (traffic, endpoint) = (traffic.clone(), endpoint.clone());
        let decide = move |gateway: &Arc<Self>| {
            let _slot = slot;
            let addresses = match endpoint.address() {
                Some(address) => vec![address],
                None => {
                    let lookup = Lookup { network: gateway.network(&traffic)?, endpoint: endpoint.clone() };
                    look_up(gateway.authorize(lookup)?, &*gateway.options.resolver)?
                }
            };
            // Entered before it is decided, so that no review can fall between the two.
            traffic.state.lock().open.entry((endpoint.clone(), addresses.clone())).or_default().push(closed);
            gateway.authorize(Connect { network: gateway.network(&traffic)?, endpoint, addresses })
        };
        Upstream::dial(self.blocking(decide).await?).await
    }

    fn network(&self, traffic: &Traffic) -> Result<Network, Refusal> {
        let caller = Caller::new(traffic.employee.clone(), traffic.state.lock().tool);
        let (Gathered { call, agent, .. }, session) = self.call_in_session(&caller)?;
        let session = session.filter(|session| session.id == traffic.session);
        Ok(Network {
            call,
            session: session.map(|session| session.facts()).unwrap_or_default(),
            allowed_domains: agent.allowed_domains.clone(),
            approved: traffic.approved(),
        })
    }
}
