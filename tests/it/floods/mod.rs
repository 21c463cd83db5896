//! More than the gateway could hold, sent through its features while the kernel caps its memory. `mcp/limits.rs` does
//! the same to its entrance.
#![cfg(target_os = "linux")]

mod commands;
mod servers;
mod transfers;

use std::path::Path;

use crate::shell::rig::Rig;
use crate::support::{Client, MemoryCap, Server, finish, through};

const MIB: usize = 1 << 20;
const CAP_MIB: u64 = 256;

fn start_under(cap: &MemoryCap, rig: &Rig) -> (Server, Client) {
    (Server::start(rig.wrapped(&cap.wrapper(), &["gateway"])), rig.connect(&[]))
}

#[test]
fn either_kind_of_cap_ends_a_program_that_wants_more() {
    for cap in [MemoryCap::of(32), MemoryCap::without_a_cgroup(32)] {
        let fills = |mib: u64| {
            let mut dd = through(&cap.wrapper(), Path::new("dd"));
            finish(dd.args(["if=/dev/zero", "of=/dev/null", "count=1", &format!("bs={mib}M")]), "").status
                == 0
        };
        assert!(fills(16) && !fills(cap.enforced_mib() + 16));
    }
}
