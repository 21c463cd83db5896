//! The gateway's one TCP listener, and what all of its routes share.

mod headers;
mod health;
mod listener;
mod peer;
mod rebinding;
mod room;
mod streams;

pub use headers::{bearer, refuse, status_of};
pub use health::health_route;
pub use listener::{DEADLINE, MAX_CONNECTIONS, listen, local_url};
pub use peer::Peer;
pub use rebinding::host_name;
pub use streams::{BodyReader, attachment};
