//! A command's connections. Each is decided as `connect`, carried by the gateway, and cut when it would be refused.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Shells;
use super::actions::{Exec, Streams};
use super::host::sandbox::{Dialing, Running};
use super::live::Live;
use crate::base::{Code, Refusal};
use crate::guard::{Caller, Permit};
use crate::network::{Endpoint, Names, Traffic, relay_to_gateway};
use crate::sessions::no_such_session;

/// How long what a command has sent may take to leave, once it has ended.
const DRAIN: Duration = Duration::from_secs(5);

pub(super) struct Connections {
    pub traffic: Arc<Traffic>,
    names: Arc<Names>,
    room: Arc<Semaphore>,
    /// Where the program of `cedarchest run` finds the gateway's MCP routes.
    gateway: Option<SocketAddr>,
    closed: CancellationToken,
}

impl Connections {
    pub(super) fn new(shells: &Arc<Shells>, live: &Live, permit: &Permit<Exec>) -> Self {
        let Exec { setting, view, streams, .. } = permit.action();
        let (listed, gateway) = match streams {
            Streams::Terminal { hosts, gateway, .. } => (hosts.clone(), *gateway),
            _ => Default::default(),
        };
        let given = view.as_ref().map(|view| setting.given_hosts(view)).unwrap_or_default();
        let (weak, id) = (Arc::downgrade(shells), live.id.clone());
        let read_egress = move |caller: &Caller| -> Result<_, Refusal> {
            let shells = weak.upgrade().ok_or_else(no_such_session)?;
            let mut egress = shells.setting(caller, shells.stored_session(&id)?)?.egress(given.clone());
            egress.allowed_domains.extend_from_slice(&listed);
            Ok(egress)
        };
        let caller = Caller::new(setting.call.employee.name.clone(), setting.call.tool);
        let traffic = Arc::new(Traffic::new(Arc::clone(&shells.network), &caller, Box::new(read_egress)));
        let (names, room) = (Arc::clone(&live.sandboxes.names), Arc::clone(&live.connections));
        Self { traffic, names, room, gateway, closed: CancellationToken::new() }
    }

    /// Never returns.
    pub(super) async fn serve(&self, running: &Running) {
        while let Some(dialing) = running.dialing().await {
            let (traffic, closed) = (Arc::clone(&self.traffic), self.closed.child_token());
            let (endpoints, place) =
                (self.names.endpoints(dialing.peer), Arc::clone(&self.room).try_acquire_owned());
            let gateway = self.gateway.filter(|gateway| *gateway == dialing.peer);
            tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
                let _ends = closed.clone().drop_guard();
                match (place, gateway) {
                    (Ok(_held), Some(gateway)) => drop(relay_to_gateway(gateway, dialing.accept()).await),
                    (Ok(_held), None) => carry(&traffic, endpoints, dialing, closed).await,
                    (Err(_), _) => {
                        let busy = Refusal::new(
                            Code::Busy,
                            "The session has as many connections open as it may. Close some.",
                        );
                        endpoints
                            .into_iter()
                            .take(1)
                            .for_each(|endpoint| traffic.block(endpoint, busy.clone()));
                    }
                }
            }));
            self.traffic.pace().await;
        }
        std::future::pending().await
    }

    pub(super) fn cut(&self) {
        self.closed.cancel();
    }

    pub(super) fn drain(&self) {
        let closed = self.closed.clone();
        tokio::spawn(async move {
            tokio::time::sleep(DRAIN).await;
            closed.cancel();
        });
    }
}

/// `endpoints` are the ways to say where the command is going.
async fn carry(
    traffic: &Arc<Traffic>,
    endpoints: Vec<Endpoint>,
    dialing: Dialing,
    closed: CancellationToken,
) {
    let Some(endpoint) = traffic.best_spelling(endpoints).await else { return };
    match traffic.connect(&endpoint, closed).await {
        Ok(upstream) => {
            if let Ok(stream) = dialing.accept().await {
                upstream.relay(stream).await.ok();
            }
        }
        Err(refusal) => {
            // A program that waits for a server of its own session must be told that none is there yet.
            let is_forbidden = refusal.code != Code::NavigationFailed && !dialing.peer.ip().is_loopback();
            // Before the command hears of it, so that the reason is there when the command ends.
            traffic.block(endpoint, refusal);
            dialing.refuse(is_forbidden);
        }
    }
}
