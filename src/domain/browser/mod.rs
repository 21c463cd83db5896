//! The browser's vocabulary: where it may connect, what it can be told to do, and what it reports.

mod actions;
mod authority;
mod endpoint;
mod key;
mod step;

pub use actions::{Browse, BuildImage, Connect, Leftover, Look, Lookup, Network, Sweep, UseDocker, Watch};
pub use authority::Authority;
pub use endpoint::{Endpoint, pattern};
pub use key::Key;
pub use step::{
    Button, Direction, Point, Ref, STEP_SECONDS, Step, Target, Viewport, clip, clip_at, parse_url,
};
