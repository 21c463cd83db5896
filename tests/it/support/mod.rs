//! What every test builds on: a temporary home, the real binary as a gateway and as a command, and an MCP client.
//!
//! ```ignore
//! let home = TestHome::new().with_employee("ann");
//! let server = home.serve();
//! let mut ann = home.stdio("ann");
//! let id = ann.new_workspace();
//! ann.ok("computer_workspace_write", json!({"workspace_id": id, "path": "a.md", "content": "hi"}));
//! ```
#![allow(dead_code, unused_imports, reason = "each test uses a part of it")]

mod cap;
mod client;
mod clock;
mod command;
mod embedded;
mod home;
pub mod kills;
mod parts;
pub mod postgres;
mod secure;
mod server;
#[path = "../../../src/base/sizes.rs"]
mod sizes;

use std::time::{Duration, Instant};

pub use cap::MemoryCap;
pub use client::{Answer, Client, unfence};
pub use clock::ManualClock;
pub use command::{BINARY, Finished, binary, finish, through};
pub use embedded::{Embedded, caller};
pub use home::TestHome;
pub use parts::{fitting, read_in_parts};
pub use secure::SecureSite;
pub use server::{Server, http_agent};
pub use sizes::{cases, count, damaged, damaged_bytes, rounds};

/// How long a test waits for something that should happen at once. Generous, because machines are loaded.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `probe` yields a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Polls until `holds` is true.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
