//! One browser's or one command's connections: those that are open, and those that were refused.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Network;
use super::actions::{Connect, Egress, Lookup, Via};
use super::endpoint::Endpoint;
use super::host::{Upstream, Way, look_up};
use super::valve::Valve;
use crate::base::{EmployeeName, Refusal, blocking};
use crate::guard::{Approved, Caller, Reviewed};

/// A look-up holds a thread until it returns, even if its caller has hung up.
const MAX_LOOKUPS: usize = 8;
const MAX_BLOCKED: usize = 10;
/// Every connection costs rows in the log, and a page or a command can ask for them in a loop.
const PACE: Duration = Duration::from_millis(10);
/// How much of a quiet spell can be spent at once.
const BURST: Duration = Duration::from_secs(1);

/// A connection that was refused or that failed.
#[derive(Debug, Serialize)]
pub struct Blocked {
    pub endpoint: Endpoint,
    #[serde(flatten)]
    pub refusal: Refusal,
}

/// Reads the facts of the session that connects, as they are now. It leaves `approved` empty.
pub type ReadEgress = Box<dyn Fn(&Caller) -> Result<Egress, Refusal> + Send + Sync>;

pub struct Traffic {
    network: Arc<Network>,
    employee: EmployeeName,
    read_egress: ReadEgress,
    lookups: Arc<Semaphore>,
    state: Mutex<Connections>,
    is_reviewed_on_labels: Once,
}

struct Connections {
    /// A page's connections count as part of the last step.
    tool: &'static str,
    approved: HashMap<Endpoint, Approved>,
    /// The latest, one for each endpoint.
    blocked: Vec<Blocked>,
    /// Each token is cancelled when its connection closes, and cancelling it closes the connection.
    open: HashMap<Route, Vec<CancellationToken>>,
    paced: Instant,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    endpoint: Endpoint,
    addresses: Vec<IpAddr>,
    own_server: bool,
}

impl Traffic {
    /// `caller` is the call that starts the session.
    pub fn new(network: Arc<Network>, caller: &Caller, read_egress: ReadEgress) -> Self {
        let (approved, blocked, open) = Default::default();
        let state =
            Mutex::new(Connections { tool: caller.tool, approved, blocked, open, paced: Instant::now() });
        let lookups = Arc::new(Semaphore::new(MAX_LOOKUPS));
        Self {
            network,
            employee: caller.employee.clone(),
            read_egress,
            lookups,
            state,
            is_reviewed_on_labels: Once::new(),
        }
    }

    /// A step was allowed. If a person approved it, that covers the endpoint it names from now on.
    pub fn begin(&self, caller: &Caller, endpoint: Option<Endpoint>) {
        let mut state = self.state.lock();
        state.tool = caller.tool;
        state.approved.extend(endpoint.zip(caller.approved.is_given().then_some(caller.approved)));
    }

    pub fn approved(&self) -> HashMap<Endpoint, Approved> {
        self.state.lock().approved.clone()
    }

    /// Waits until the next connection may be taken up.
    pub async fn pace(&self) {
        let paced = {
            let paced = &mut self.state.lock().paced;
            *paced = (*paced).max(Instant::now()) + PACE;
            *paced
        };
        let wait = paced.saturating_duration_since(Instant::now() + BURST);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
    }

    /// Of several names for one place, the one under which it was listed, granted or asked for, or else the first.
    pub async fn best_spelling(self: &Arc<Self>, endpoints: Vec<Endpoint>) -> Option<Endpoint> {
        if endpoints.len() < 2 {
            return endpoints.into_iter().next();
        }
        let traffic = Arc::clone(self);
        let choose = move || {
            let egress = traffic.egress()?;
            Ok(endpoints.iter().find(|endpoint| egress.names(endpoint)).or(endpoints.first()).cloned())
        };
        blocking(choose).await.ok().flatten()
    }

    /// Decides the connection and opens it. It is cut by cancelling `closed`.
    pub async fn connect(
        self: &Arc<Self>,
        endpoint: &Endpoint,
        closed: CancellationToken,
    ) -> Result<Upstream, Refusal> {
        self.network.guard.pace(self.employee.as_str()).await?;
        let slot = self.lookups.clone().acquire_owned().await.ok();
        self.is_reviewed_on_labels.call_once(|| {
            self.network.guard.review_on_labels(self.employee.clone(), Arc::<Self>::downgrade(self))
        });
        let (traffic, endpoint, valve) = (Arc::clone(self), endpoint.clone(), closed.clone());
        let decide = move || {
            let (_slot, network, mut egress) = (slot, &*traffic.network, traffic.egress()?);
            let way = match network.own_server(&egress, &endpoint) {
                Some((servers, at)) => Way::Inside(servers, at),
                None => network.proxies.for_endpoint(&endpoint).map_or(Way::Direct, Way::Proxy),
            };
            let addresses = match (&way, endpoint.address()) {
                (Way::Inside(_, at), _) => vec![at.ip()],
                (_, Some(address)) => vec![address],
                (_, None) => {
                    let permit = network.guard.authorize(Lookup { egress, endpoint: endpoint.clone() })?;
                    let found = look_up(permit, &*network.resolver);
                    egress = traffic.egress()?;
                    // Behind a company's proxy, this machine often knows no outside name.
                    if matches!(way, Way::Proxy(_)) { found.unwrap_or_default() } else { found? }
                }
            };
            let route = Route { endpoint, addresses, own_server: matches!(way, Way::Inside(..)) };
            // Entered before it is decided, so that no review can fall between the two.
            traffic.state.lock().open.entry(route.clone()).or_default().push(closed);
            Ok((network.guard.authorize(route.action(egress))?, way))
        };
        let (permit, way) = blocking(decide).await?;
        let (guard, employee) =
            (Arc::clone(&self.network.guard), permit.action().egress.call.employee.clone());
        Upstream::dial(permit, way, Valve::new(guard, employee, Arc::<Self>::clone(self), valve)).await
    }

    /// Cuts the open connections that would be refused now. Chromium keeps idle ones for minutes.
    pub fn review(&self) {
        let open = {
            let open = &mut self.state.lock().open;
            open.values_mut().for_each(|tunnels| tunnels.retain(|closed| !closed.is_cancelled()));
            open.retain(|_, tunnels| !tunnels.is_empty());
            open.clone()
        };
        for (route, tunnels) in open {
            let endpoint = route.endpoint.clone();
            if let Err(refusal) =
                self.egress().and_then(|egress| self.network.guard.recheck(route.action(egress)))
            {
                self.block(endpoint, Refusal { ask: false, ..refusal });
                tunnels.iter().for_each(CancellationToken::cancel);
            }
        }
    }

    fn egress(&self) -> Result<Egress, Refusal> {
        let caller = Caller::new(self.employee.clone(), self.state.lock().tool);
        Ok(Egress { approved: self.approved(), ..(self.read_egress)(&caller)? })
    }

    pub fn take_blocked(&self) -> Vec<Blocked> {
        std::mem::take(&mut self.state.lock().blocked)
    }

    pub fn block(&self, endpoint: Endpoint, refusal: Refusal) {
        let blocked = &mut self.state.lock().blocked;
        blocked.retain(|earlier| earlier.endpoint != endpoint);
        blocked.drain(..blocked.len().saturating_sub(MAX_BLOCKED - 1));
        blocked.push(Blocked { endpoint, refusal });
    }
}

impl Reviewed for Traffic {
    fn review(&self) {
        self.review();
    }
}

impl Route {
    fn action(self, mut egress: Egress) -> Connect {
        if let Via::Browser { own_server } = &mut egress.via {
            *own_server = self.own_server;
        }
        Connect { egress, endpoint: self.endpoint, addresses: self.addresses }
    }
}
