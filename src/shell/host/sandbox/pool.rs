//! A session's sandboxes, and the network that they share.
//!
//! One is kept from call to call, and is used again only for a call whose limits are the very same, on the very same
//! files. A call that was given more for once has a sandbox to itself.

use std::fs;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::kept::{Fittings, Identity, OwnNetwork, Sandbox, identity};
use super::runner::Runner;
use super::wire::Errand;
use super::{bubblewrap, channel};
use crate::network::{Names, OwnServers};
use crate::shell::confinement::Confinement;
use crate::shell::host::machine::Machine;
use crate::shell::host::quota::Allotment;

pub struct Sandboxes {
    pub names: Arc<Names>,
    pub quota: Arc<Allotment>,
    state: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    network: Option<(OwnNetwork, AbortOnDropHandle<()>)>,
    kept: Option<(Confinement, Vec<Identity>, Arc<Sandbox>)>,
    all: Vec<Weak<Sandbox>>,
}

/// How a call holds its sandbox.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tenure {
    Kept,
    Once,
    OnTerminal,
}

impl Sandboxes {
    pub fn new(quota: Arc<Allotment>) -> Self {
        Self { names: Arc::default(), quota, state: Mutex::default() }
    }

    /// Lets go of what is kept. Commands that still run keep their own.
    pub fn close(&self) {
        *self.state.lock() = Pool::default();
    }

    pub(super) fn unconfined(&self, machine: &Machine) -> io::Result<Arc<Sandbox>> {
        self.build(None, Fittings { umask: machine.umask, ..Fittings::default() })
    }

    pub(super) fn confined(
        &self,
        machine: &Machine,
        runner: Runner,
        confinement: Confinement,
        tenure: Tenure,
    ) -> io::Result<Arc<Sandbox>> {
        let (mut pool, mut seen) = (self.state.lock(), identities(&confinement));
        if let Some((kept, then, sandbox)) = pool.kept.as_ref().filter(|_| tenure == Tenure::Kept)
            && (kept, then) == (&confinement, &seen)
            && sandbox.stands()
        {
            return Ok(Arc::clone(sandbox));
        }
        let desk = Some(self.quota.scratch.desk()?);
        let bounds = if runner == Runner::Bubblewrap {
            bubblewrap::check_program(&confinement)?;
            if pool.network.is_none() {
                let (network, asked) = OwnNetwork::make()?;
                pool.network = Some((network, AbortOnDropHandle::new(self.names.serve(asked)?)));
            }
            super::mount_points::make(&confinement)?;
            seen = identities(&confinement);
            confinement.clone()
        } else {
            confinement.clone().in_place()
        };
        let (network, on_terminal) = (pool.network.as_ref().map(|it| &it.0), tenure == Tenure::OnTerminal);
        let umask = machine.umask.filter(|_| !on_terminal);
        let fittings = Fittings { network, desk, on_terminal, umask, ..Fittings::default() };
        let sandbox = self.build(Some((runner, bounds)), fittings)?;
        pool.all.retain(|it| it.strong_count() > 0);
        if runner == Runner::Bubblewrap {
            pool.all.push(Arc::downgrade(&sandbox));
        }
        if tenure == Tenure::Kept {
            pool.kept = Some((confinement, seen, Arc::clone(&sandbox)));
        }
        Ok(sandbox)
    }

    /// The kept sandbox, if it will do for reading `path`. Cedar has judged that path, so only its own zone counts.
    pub(super) fn kept_for(&self, confinement: &Confinement, path: &Path) -> Option<Arc<Sandbox>> {
        let ((top, zone), pool) = (confinement.zone(path)?, self.state.lock());
        let (kept, then, sandbox) = pool.kept.as_ref().filter(|(kept, ..)| kept == confinement)?;
        let then = then.get(kept.zones.keys().position(|it| it.as_os_str() == top.as_os_str())?)?;
        (*then == identity(zone.source.as_deref().unwrap_or(top)) && sandbox.stands())
            .then(|| Arc::clone(sandbox))
    }

    fn build(&self, bounds: super::wire::Bounds, fittings: Fittings) -> io::Result<Arc<Sandbox>> {
        let (groups, member) = (self.quota.group.entries(), self.quota.member());
        let sandbox =
            Sandbox::build(bounds, Fittings { groups, held: Some(Box::new(member.clone())), ..fittings })?;
        member.is(sandbox.pid);
        Ok(Arc::new(sandbox))
    }

    fn any(&self) -> Option<Arc<Sandbox>> {
        self.state.lock().all.iter().filter_map(Weak::upgrade).find(|sandbox| sandbox.stands())
    }
}

impl OwnServers for Sandboxes {
    fn listener_on(&self, port: u16) -> Option<SocketAddr> {
        let pid = self.any()?.pid;
        let listens = |table: &str| {
            let rows = fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
            let is_it = |row: &str| matches!(row.split_whitespace().collect::<Vec<_>>()[..], [_, local, _, "0A", ..] if local.ends_with(&format!(":{port:04X}")));
            rows.lines().any(is_it)
        };
        let ipv4 = listens("tcp").then(|| (std::net::Ipv4Addr::LOCALHOST, port).into());
        ipv4.or_else(|| listens("tcp6").then(|| (std::net::Ipv6Addr::LOCALHOST, port).into()))
    }

    fn socket(&self, ipv6: bool) -> io::Result<std::os::fd::OwnedFd> {
        let keeper = self.any().ok_or(io::ErrorKind::ConnectionRefused)?.errand(Errand::Socket { ipv6 })?;
        let [socket] = channel::exactly(channel::receive::<()>(&keeper)?.1)?;
        Ok(socket)
    }
}

fn identities(confinement: &Confinement) -> Vec<Identity> {
    confinement.zones.iter().map(|(path, zone)| identity(zone.source.as_ref().unwrap_or(path))).collect()
}
