//! Builds the parts. The server and the terminal commands open the same [`Gateway`], and call a feature of it.

use std::sync::Arc;

use crate::backup::Backups;
use crate::base::{Clock, Faults, Refusal, SystemClock};
use crate::clearing::Clearing;
use crate::computer::Computers;
use crate::fleet::Enrolment;
use crate::guard::{Gate, Guard};
use crate::home::Home;
use crate::hook::Hook;
use crate::network::{Network, Resolver, system_addresses};
use crate::oversight::Oversight;
use crate::people::People;
use crate::servers::Servers;
use crate::sessions::Sessions;
use crate::shell::Shells;
use crate::upkeep::Upkeep;
use crate::workspaces::Workspaces;

/// What tests inject. The default is the real world.
#[derive(Clone)]
pub struct Options {
    pub clock: Arc<dyn Clock>,
    pub resolver: Resolver,
    pub faults: Faults,
}

impl Default for Options {
    fn default() -> Self {
        Self { clock: Arc::new(SystemClock), resolver: Arc::new(system_addresses), faults: Faults::default() }
    }
}

pub struct Gateway {
    pub guard: Arc<Guard>,
    pub gate: Arc<Gate>,
    pub workspaces: Arc<Workspaces>,
    pub computers: Arc<Computers>,
    pub shells: Arc<Shells>,
    pub servers: Arc<Servers>,
    pub sessions: Arc<Sessions>,
    pub clearing: Arc<Clearing>,
    pub people: People,
    pub backups: Backups,
    pub hook: Hook,
    pub fleet: Enrolment,
    pub oversight: Oversight,
    pub upkeep: Arc<Upkeep>,
}

impl Gateway {
    /// In the real world, where a fleet has its database's clock.
    pub fn on(home: Home) -> Result<Arc<Self>, Refusal> {
        Self::open(home.clone(), Options { clock: home.clock(), ..Options::default() })
    }

    /// Creates nothing in the home, and refuses one that a newer cedarchest has used.
    pub fn open(home: Home, Options { clock, resolver, faults }: Options) -> Result<Arc<Self>, Refusal> {
        let guard = Arc::new(Guard::open(home, clock)?);
        let gate = Arc::new(Gate::open(guard.clone(), faults.clone(), People::admin_exists)?);
        let network = Arc::new(Network::new(guard.clone(), resolver));
        let workspaces = Arc::new(Workspaces::open(guard.clone(), gate.clone(), faults.clone())?);
        let computers = Computers::new(guard.clone(), workspaces.clone(), network.clone());
        let shells = Arc::new(Shells::new(guard.clone(), gate.clone(), network.clone(), faults));
        let servers = Arc::new(Servers::new(guard.clone(), gate.clone(), shells.clone(), network));
        let sessions = Sessions::new(guard.clone(), gate.clone(), vec![computers.clone(), shells.clone()]);
        let people = People::open(guard.clone(), gate.clone(), shells.clone())?;
        let opens = |home| Self::on(home)?.workspaces.check_registry();
        let backups = Backups::new(guard.clone(), workspaces.clone(), opens);
        let fleet = Enrolment::new(guard.clone(), gate.clone(), workspaces.clone());
        let hook = Hook::new(guard.clone());
        let oversight = Oversight::new(
            guard.clone(),
            gate.clone(),
            workspaces.clone(),
            computers.clone(),
            sessions.clone(),
        );
        let clearing =
            Arc::new(Clearing::new(guard.clone(), gate.clone(), computers.clone(), shells.clone()));
        let upkeep = Arc::new(Upkeep::new(
            guard.clone(),
            gate.clone(),
            workspaces.clone(),
            computers.clone(),
            shells.clone(),
            servers.clone(),
            sessions.clone(),
            clearing.clone(),
        ));
        gate.follow_sessions(Arc::<Upkeep>::downgrade(&upkeep));
        Ok(Arc::new(Self {
            guard,
            gate,
            workspaces,
            computers,
            shells,
            servers,
            sessions,
            clearing,
            people,
            backups,
            hook,
            fleet,
            oversight,
            upkeep,
        }))
    }
}
