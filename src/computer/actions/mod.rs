//! What can be done with computer sessions and their browsers, each with the requests that decide it. They state
//! facts only.

mod browser;
#[cfg(test)]
mod cases;
mod containers;
mod session;

pub use browser::{BROWSE, Browse, Look, SCREENSHOT, Watch};
pub use containers::{BuildImage, Leftover, Sweep, UseDocker};
pub use session::{Joining, KeepSession, START, StartSession};
