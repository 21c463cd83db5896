//! The tools that one employee is shown, and telling a client when they change.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::{Peer, RoleServer};

use super::tools::{ServedTool, all_tools};
use crate::base::EmployeeName;
use crate::gateway::Gateway;
use crate::guard::Caller;
use crate::home::Spending;
use crate::policy::Engine;
use crate::servers::ServerTool;

/// Settings and policies are files that anybody may edit, so they are polled.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// In a fleet a look costs round trips, so it waits this many turns unless the documents change. Only a notice is late.
const TURNS_IN_A_FLEET: u64 = 30;

/// It is the same allocation for as long as it holds the same tools.
pub type Listed = Arc<Toolbox>;

pub struct Toolbox {
    pub own: Vec<&'static ServedTool>,
    pub of_servers: Vec<ServerTool>,
}

impl PartialEq for Toolbox {
    fn eq(&self, other: &Self) -> bool {
        let same =
            |(one, other): (&ServerTool, &ServerTool)| (one.name(), one.pin()) == (other.name(), other.pin());
        names(self).eq(names(other))
            && self.of_servers.len() == other.of_servers.len()
            && self.of_servers.iter().zip(&other.of_servers).all(same)
    }
}

pub struct Offers {
    gateway: Arc<Gateway>,
    each: Mutex<HashMap<EmployeeName, Arc<Offer>>>,
}

impl Offers {
    pub fn new(gateway: Arc<Gateway>) -> Self {
        Self { gateway, each: Mutex::default() }
    }

    pub fn to(&self, employee: &EmployeeName) -> Arc<Offer> {
        let new = || {
            Arc::new(Offer {
                gateway: Arc::clone(&self.gateway),
                employee: employee.clone(),
                last: Mutex::default(),
            })
        };
        Arc::clone(self.each.lock().entry(employee.clone()).or_insert_with(new))
    }
}

/// All of an employee's connections share one. It is worked out again only when something that it rests on has changed.
pub struct Offer {
    gateway: Arc<Gateway>,
    employee: EmployeeName,
    last: Mutex<Option<(Basis, Arc<Engine>, Listed)>>,
}

/// The employee's facts, the workspaces' switch, which tools can work, and the state of its servers.
type Basis = (Option<String>, bool, Vec<bool>, Vec<String>);

impl Offer {
    /// The tools that this employee could be allowed, in some state and with some arguments.
    pub fn tools(&self) -> Listed {
        let (Gateway { guard, servers, .. }, mut last) = (&*self.gateway, self.last.lock());
        // A tool stays listed while a budget is spent, so that the refusal can say so.
        let caller =
            |tool| Caller { spent: Some(Spending::default()), ..Caller::new(self.employee.clone(), tool) };
        let look = || {
            let (facts, config) = (guard.gather(&caller("")).ok(), guard.settings.config());
            let can_work = all_tools().iter().map(|tool| (tool.can_work)(&config)).collect();
            let state = facts.as_ref().map(|it| servers.state_for(&it.call)).unwrap_or_default();
            let basis: Basis = (
                facts.as_ref().map(|it| format!("{:?}", it.call.employee)),
                config.limits().enabled,
                can_work,
                state,
            );
            (basis, guard.engine(), facts)
        };
        loop {
            let (basis, engine, facts) = look();
            if let Some((_, _, listed)) =
                last.as_ref().filter(|it| it.0 == basis && Arc::ptr_eq(&it.1, &engine))
            {
                return Arc::clone(listed);
            }
            if let Some(Err(invalid)) = guard.settings.agent(&self.employee) {
                tracing::warn!("{invalid} Until it is mended, the employee is offered no tools.");
            }
            let working = all_tools().iter().zip(&basis.2).filter_map(|(tool, works)| works.then_some(tool));
            let own = working
                .filter(|it| {
                    it.actions.iter().all(|action| guard.could_allow(&caller(it.description.name), action))
                })
                .collect();
            let of_servers = facts.map(|it| servers.offered_to(&it.call)).unwrap_or_default();
            let listed = Arc::new(Toolbox { own, of_servers });
            let before = last.take().map(|it| it.2).filter(|before| *before == listed);
            // The next turn returns it, unless a file was saved meanwhile.
            *last = Some((basis, engine, before.unwrap_or(listed)));
        }
    }

    /// Tells `peer` whenever the tools are no longer those that it was `told`.
    pub async fn announce_changes(self: Arc<Self>, mut told: Listed, peer: Peer<RoleServer>) {
        let mut looked_at = None;
        for turn in 0u64.. {
            tokio::time::sleep(LOOK_EVERY).await;
            let now = self.gateway.guard.home().fleet().map(|it| (it.version(), turn / TURNS_IN_A_FLEET));
            if now.is_some_and(|now| looked_at.replace(now) == Some(now)) {
                continue;
            }
            let offer = Arc::clone(&self);
            let Ok(listed) = tokio::task::spawn_blocking(move || offer.tools()).await else { return };
            if !Arc::ptr_eq(&listed, &told) && peer.notify_tool_list_changed().await.is_err() {
                return;
            }
            told = listed;
        }
    }
}

/// Of the gateway's own tools.
pub fn names(listed: &Toolbox) -> impl Iterator<Item = &'static str> {
    listed.own.iter().map(|tool| tool.description.name)
}
