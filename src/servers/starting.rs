//! Starts a server or connects to it, for an employee or for an operator who wants its list of tools.

use std::sync::Arc;

use super::Servers;
use super::actions::{RunServer, Starter, egress};
use super::host::{ServerClient, ServerFault};
use super::link::{Link, ServerEnd};
use super::secrets::Secrets;
use crate::base::{Refusal, ServerName, blocking};
use crate::guard::{Call, Caller};
use crate::home::{Definitions, ServerLaunch};
use crate::network::Traffic;

impl Servers {
    /// Starts the server or connects to it, and lists its tools.
    pub(super) async fn open(
        self: &Arc<Self>,
        by: Starter,
        caller: &Caller,
        name: &ServerName,
        launch: &ServerLaunch,
        secrets: Secrets,
    ) -> Result<(Link, Definitions), Refusal> {
        let mut earlier = None;
        loop {
            let (this, by, caller, name, launch, secrets) =
                (Arc::clone(self), by.clone(), caller.clone(), name.clone(), launch.clone(), secrets.clone());
            let token_id = caller.token_id.clone();
            let start = move || {
                let plan =
                    launch.url.is_none().then(|| this.shells.plan_server(&caller, &launch, &secrets.values));
                let (plan, traffic) = (plan.transpose()?, this.traffic(&by, &caller, &name, &launch));
                let agents_write = plan.as_ref().map(|plan| plan.agents_write()).unwrap_or_default();
                let call = this.guard.gather(&caller)?.call;
                let permit = this.guard.authorize(RunServer {
                    by,
                    call,
                    name,
                    launch,
                    secrets,
                    plan,
                    agents_write,
                    usage: None,
                    token: None,
                    labels_cleared: false,
                })?;
                Ok((this.shells.start_server(&permit, traffic)?.unzip(), permit))
            };
            let ((hosted, pipes), permit) = blocking(start).await?;
            let peer = ServerEnd::new(permit.action(), token_id, hosted);
            let greet = async {
                let client = ServerClient::open(&permit, pipes, earlier.is_none()).await?;
                Ok((client.list(&peer.secrets).await?, client))
            };
            match tokio::time::timeout(peer.patience, greet).await.unwrap_or(Err(ServerFault::Silent)) {
                Ok((tools, client)) => return Ok((Link::new(client, peer), tools)),
                Err(ServerFault::NoHandshake(said)) if earlier.is_none() => {
                    earlier = Some(ServerFault::Broken(said))
                }
                Err(fault) => {
                    return Err(peer.unavailable("could not be started", earlier.unwrap_or(fault)).await);
                }
            }
        }
    }

    /// While an operator tries a server out, the employee that it connects as has that server and nothing else.
    fn traffic(&self, by: &Starter, caller: &Caller, name: &ServerName, launch: &ServerLaunch) -> Traffic {
        let (guard, is_a_probe, name, launch) =
            (Arc::clone(&self.guard), matches!(by, Starter::Operator(_)), name.clone(), launch.clone());
        let read = move |caller: &Caller| {
            let mut call: Call = guard.gather(caller)?.call;
            call.employee.servers.extend(is_a_probe.then(|| name.clone()));
            Ok(egress(call, &name, &launch))
        };
        Traffic::new(Arc::clone(&self.network), caller, Box::new(read))
    }
}
