//! One session's connections: those that are open, and those that were refused.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Network;
use super::actions::{Connect, Egress, Lookup};
use super::endpoint::Endpoint;
use super::host::{Upstream, look_up};
use crate::base::{EmployeeName, Refusal, blocking};
use crate::guard::{Approved, Caller};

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

/// Reads the facts of the session that connects, as they are now. It leaves `approved` empty.
pub type ReadEgress = Box<dyn Fn(&Caller) -> Result<Egress, Refusal> + Send + Sync>;

pub struct Traffic {
    network: Arc<Network>,
    employee: EmployeeName,
    read_egress: ReadEgress,
    lookups: Arc<Semaphore>,
    state: Mutex<Connections>,
}

struct Connections {
    /// A page's connections count as part of the last step.
    tool: &'static str,
    approved: HashMap<Endpoint, Approved>,
    /// The latest, one for each endpoint.
    blocked: Vec<Blocked>,
    /// Each token is cancelled when its connection closes, and cancelling it closes the connection.
    open: HashMap<(Endpoint, Vec<IpAddr>), Vec<CancellationToken>>,
}

impl Traffic {
    /// `caller` is the call that starts the session.
    pub fn new(network: Arc<Network>, caller: &Caller, read_egress: ReadEgress) -> Self {
        let (approved, blocked, open) = Default::default();
        let state = Mutex::new(Connections { tool: caller.tool, approved, blocked, open });
        let lookups = Arc::new(Semaphore::new(MAX_LOOKUPS));
        Self { network, employee: caller.employee.clone(), read_egress, lookups, state }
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

    /// Decides the connection and opens it. It is cut by cancelling `closed`.
    pub async fn connect(
        self: &Arc<Self>,
        endpoint: &Endpoint,
        closed: CancellationToken,
    ) -> Result<Upstream, Refusal> {
        let slot = self.lookups.clone().acquire_owned().await.ok();
        let (traffic, endpoint) = (Arc::clone(self), endpoint.clone());
        let decide = move || {
            let (_slot, Network { guard, resolver }) = (slot, &*traffic.network);
            let addresses = match endpoint.address() {
                Some(address) => vec![address],
                None => {
                    let lookup = Lookup { egress: traffic.egress()?, endpoint: endpoint.clone() };
                    look_up(guard.authorize(lookup)?, &**resolver)?
                }
            };
            // Entered before it is decided, so that no review can fall between the two.
            traffic.state.lock().open.entry((endpoint.clone(), addresses.clone())).or_default().push(closed);
            guard.authorize(Connect { egress: traffic.egress()?, endpoint, addresses })
        };
        Upstream::dial(blocking(decide).await?).await
    }

    /// Cuts the open connections that would be refused now. Chromium keeps idle ones for minutes.
    pub fn review(&self) {
        let open = {
            let open = &mut self.state.lock().open;
            open.values_mut().for_each(|tunnels| tunnels.retain(|closed| !closed.is_cancelled()));
            open.retain(|_, tunnels| !tunnels.is_empty());
            open.clone()
        };
        for ((endpoint, addresses), tunnels) in open {
            let recheck = |egress| {
                self.network.guard.recheck(Connect { egress, endpoint: endpoint.clone(), addresses })
            };
            if let Err(refusal) = self.egress().and_then(recheck) {
                self.block(endpoint, refusal);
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

    pub fn block(&self, endpoint: Endpoint, mut refusal: Refusal) {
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
