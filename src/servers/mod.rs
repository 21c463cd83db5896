//! Other MCP servers, behind the same policies. Each pinned tool is a Cedar action with its arguments as facts.
//!
//! ```text
//! catalogue (find the tool, check the arguments) ─▶ calling (decide, send once) ─▶ links (one for each employee) ─▶ host
//! ```
//!
//! An agent is only ever told what an Admin has pinned (`pinning.rs`). What a server says of its tools is compared with that.

mod actions;
mod calling;
mod catalogue;
mod changes;
mod checks;
mod host;
mod launching;
mod link;
mod links;
mod listing;
mod pinning;
mod secrets;
mod starting;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use calling::ServerCall;
pub use catalogue::ServerTool;
pub use changes::ToolChange;
pub use launching::LaunchOrder;
pub use listing::{Hindrances, ServerRow, ToolRow};
pub use pinning::ProbedServer;

use self::checks::Checks;
use self::host::ServerStore;
use self::link::Slot;
use crate::base::{EmployeeName, ServerName};
use crate::guard::{Gate, Guard};
use crate::network::Network;
use crate::shell::Shells;

pub struct Servers {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    shells: Arc<Shells>,
    network: Arc<Network>,
    store: ServerStore,
    /// By the tool's pin.
    checks: Mutex<HashMap<String, Arc<Result<Checks, String>>>>,
    links: Mutex<HashMap<(EmployeeName, ServerName), Slot>>,
}

impl Servers {
    pub fn new(guard: Arc<Guard>, gate: Arc<Gate>, shells: Arc<Shells>, network: Arc<Network>) -> Self {
        let (store, (checks, links)) = (ServerStore::of(guard.home()), Default::default());
        Self { guard, gate, shells, network, store, checks, links }
    }
}
