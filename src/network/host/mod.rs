//! The sockets: names that are looked up or made up, connections that are dialled, and the bytes that they carry.

mod dialing;
mod doorway;
mod names;
mod proxy;
mod upstream;

pub use dialing::{OwnServers, Way, look_up, system_addresses};
pub use doorway::Doorway;
pub use names::Names;
pub use proxy::Proxies;
pub use upstream::{CONFINED, Upstream, relay_to_gateway};
