//! What operators know of the whole gateway, and its two levers: the logs, each employee's timeline, `/metrics`, the policies with the
//! explanation of a decision, installing a site policy, and the threat level.

mod actions;
mod explain;
mod host;
mod install;
mod log_reader;
mod metrics;
mod rehearsal;
mod review;
mod timeline;
mod tool_counters;

use std::sync::Arc;

use serde::Serialize;

pub use actions::ReadMetrics;
pub use host::Logbook;
pub use log_reader::LogReader;
pub use metrics::METRICS_CONTENT_TYPE;
pub use review::surroundings;
pub use timeline::{TimelineKind, TimelineQuery};

use self::actions::{ReadLogs, SET_THREAT, SetThreat};
use self::host::LogShelf;
use self::tool_counters::ToolCounters;
use crate::base::Refusal;
use crate::computer::Computers;
use crate::guard::{Gate, Guard, Operator, Trail};
use crate::home::{Brake, Threat};
use crate::sessions::Sessions;
use crate::workspaces::Workspaces;

pub struct Oversight {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    workspaces: Arc<Workspaces>,
    computers: Arc<Computers>,
    sessions: Arc<Sessions>,
    shelf: LogShelf,
    pub tool_counters: ToolCounters,
}

#[derive(Serialize)]
struct ThreatChange {
    from: Threat,
    level: Threat,
}

impl Oversight {
    pub fn new(
        guard: Arc<Guard>,
        gate: Arc<Gate>,
        workspaces: Arc<Workspaces>,
        computers: Arc<Computers>,
        sessions: Arc<Sessions>,
    ) -> Self {
        let (shelf, tool_counters) = (LogShelf::new(guard.home()), ToolCounters::default());
        Self { guard, gate, workspaces, computers, sessions, shelf, tool_counters }
    }

    pub fn logbook(&self, operator: &Operator) -> Result<Logbook<'_>, Refusal> {
        Ok(self.shelf.open(self.guard.authorize(ReadLogs(operator))?, &self.guard))
    }

    /// A value that changes when anyone does more than look. It says no more, so it takes no decision and a page
    /// can poll it.
    pub fn activity_pulse(&self) -> Result<String, Refusal> {
        self.shelf.pulse()
    }

    /// The emergency switch. It holds for every gateway on the home from its next request on.
    pub fn set_threat(&self, operator: &Operator, level: Threat) -> Result<(), Refusal> {
        let from = self.guard.settings.shared_threat();
        Trail::new(&self.guard, operator, SET_THREAT.name, ThreatChange { from, level }).run(|| {
            let permit = self.guard.authorize(SetThreat { operator: operator.clone(), from, level })?;
            if level > from {
                return self.guard.brake(Brake::Threat(level), move |home| host::set_threat(home, &permit));
            }
            self.guard.settings.brakes.require_stored(|held| matches!(held, Brake::Threat(_)))?;
            host::set_threat(self.guard.home(), &permit)
        })
    }
}
