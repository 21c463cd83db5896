//! Connections to other machines. Each is the Cedar action `connect`: decided on its name before that is looked
//! up, then on every address, and again for as long as it is open.

mod actions;
mod endpoint;
mod host;
mod traffic;
mod valve;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

#[cfg(test)]
pub use actions::Connect;
pub use actions::{Egress, GivenHosts, Via};
pub use endpoint::{Endpoint, is_listed, pattern};
pub use host::{CONFINED, Doorway, Names, OwnServers, Upstream, relay_to_gateway, system_addresses};
pub use traffic::{Blocked, Traffic};

use self::host::Proxies;
use crate::base::EmployeeName;
use crate::guard::Guard;

/// Turns a host's name into its addresses. It may block.
pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub struct Network {
    guard: Arc<Guard>,
    resolver: Resolver,
    proxies: Proxies,
    own_servers: Mutex<Vec<(EmployeeName, Weak<dyn OwnServers>)>>,
}

impl Network {
    pub fn new(guard: Arc<Guard>, resolver: Resolver) -> Self {
        Self { guard, resolver, proxies: Proxies::of_environment(), own_servers: Mutex::default() }
    }

    /// Lets the employee's browser find these servers, for as long as they last.
    pub fn offer(&self, employee: EmployeeName, servers: Weak<dyn OwnServers>) {
        let mut all = self.own_servers.lock();
        all.retain(|(_, servers)| servers.strong_count() > 0);
        all.push((employee, servers));
    }

    /// The employee's own server that its browser means by `endpoint`. The newest session's comes first.
    pub fn own_server(
        &self,
        egress: &Egress,
        endpoint: &Endpoint,
    ) -> Option<(Arc<dyn OwnServers>, SocketAddr)> {
        if !endpoint.is_loopback() || !matches!(egress.via, Via::Browser { .. }) {
            return None;
        }
        let all = self.own_servers.lock().clone();
        let mut own = all
            .iter()
            .rev()
            .filter(|(name, _)| *name == egress.call.employee.name)
            .filter_map(|(_, it)| it.upgrade());
        own.find_map(|servers| servers.listener_on(endpoint.port()).map(|at| (servers, at)))
    }
}
