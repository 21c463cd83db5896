//! The sandboxed shell: commands, jobs and file tools in a session that has a root and a preset.
//!
//! A connection has a [`Seat`] in one session. Every call reads its facts afresh (`facts.rs`), draws up
//! its sandbox (`viewing.rs`), has its action (`actions/`) decided, and hands the permit to that sandbox (`host/`).

mod actions;
mod attendance;
mod checkpoint;
mod clearing;
mod command;
mod commands;
mod confinement;
mod connections;
mod covering;
mod escalation;
mod exposing;
mod facts;
mod files;
mod hints;
mod host;
mod hosting;
mod job;
mod jobs;
mod journal;
mod labelling;
mod live;
mod opening;
mod operators;
mod outcome;
mod places;
mod presets;
mod run;
mod seat;
mod session;
mod setting;
mod tools;
mod undoing;
mod upkeep;
mod view;
mod viewing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

pub use actions::{CallsServer, READ_FILE, ServerPlan, StartsServer, WRITE_FILE};
pub use checkpoint::Cause;
pub use facts::preset_from_environment;
pub use files::FileResult;
pub use host::apparmor::apparmor_remedy;
#[cfg(feature = "internals")]
pub use host::limits::Group;
pub use host::limits::enforced as limits_enforced;
pub use host::program::is_a_script;
pub use host::quota::UsageFacts;
pub use host::{Runner, probe_sandbox, supervise_if_asked};
pub use hosting::{CallCheckpoints, HostedServer, holding_a_part, rewritable_parts};
pub use run::{RUN_TOKEN_PREFIX, RunOptions};
pub use seat::{Origin, Seat};
pub use tools::shell_tools;
pub use undoing::WhichCheckpoint;

use self::host::checkpoints::Shelf;
use self::host::quota::Allotment;
pub use self::journal::COMMAND_BEAT;
use self::journal::Journal;
use self::live::Live;
use self::setting::Untrusted;
use crate::base::{Faults, ShellSessionId};
use crate::guard::{Gate, Guard};
use crate::network::Network;

pub struct Shells {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    network: Arc<Network>,
    /// The sessions that this process has open, or keeps for the next connection.
    live: Mutex<HashMap<ShellSessionId, Arc<Live>>>,
    /// By the employee's own folder.
    quotas: Mutex<HashMap<PathBuf, Weak<Allotment>>>,
    /// With when it was read.
    untrusted: Mutex<Option<(Instant, Arc<Untrusted>)>>,
    shelf: Shelf,
    commands: TaskTracker,
    journal: Journal,
    pruned_at: Mutex<Option<Instant>>,
}

impl Shells {
    pub fn new(guard: Arc<Guard>, gate: Arc<Gate>, network: Arc<Network>, faults: Faults) -> Self {
        let shelf = Shelf::new(guard.home().clone(), Arc::clone(&guard.clock), faults);
        let (live, quotas, untrusted, commands, journal, pruned_at) = Default::default();
        Self { guard, gate, network, live, quotas, untrusted, shelf, commands, journal, pruned_at }
    }

    /// To be called each [`COMMAND_BEAT`].
    pub fn note_running_commands(&self) {
        self.journal.beat(&self.guard);
    }

    fn open(&self, id: &ShellSessionId) -> Option<Arc<Live>> {
        self.live.lock().get(id).filter(|live| !live.has_ended()).cloned()
    }
}
