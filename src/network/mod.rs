//! Connections to other machines. Each is the Cedar action `connect`: decided on its name before that is looked
//! up, then on every address, and again for as long as it is open.

mod actions;
mod endpoint;
mod host;
mod traffic;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

#[cfg(test)]
pub use actions::Connect;
pub use actions::Egress;
pub use endpoint::Endpoint;
pub use host::{Upstream, system_addresses};
pub use traffic::{Blocked, Traffic};

use crate::guard::Guard;

/// Turns a host's name into its addresses. It may block.
pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

pub struct Network {
    guard: Arc<Guard>,
    resolver: Resolver,
}

impl Network {
    pub fn new(guard: Arc<Guard>, resolver: Resolver) -> Self {
        Self { guard, resolver }
    }
}
