//! Keeps one link for each employee and server: started on first use, compared with its pin, and ended when it is idle
//! or may no longer run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use serde::Serialize;

use super::Servers;
use super::actions::{RunServer, Starter};
use super::changes::ToolChange;
use super::host::ServerFault;
use super::link::{Link, Slot};
use super::secrets::Secrets;
use crate::audit::{SecurityEvent, Severity};
use crate::base::{Code, EmployeeName, Refusal, ServerName, blocking};
use crate::guard::{Caller, TokenFacts};
use crate::home::{Definitions, PinnedServer};

const RECHECK: Duration = Duration::from_millis(500);
/// Not every server says when its tools change. A call that finds the last list older than this lists them first.
const LIST_LASTS: Duration = Duration::from_secs(10);

#[derive(Serialize)]
struct ToolsChanged<'a> {
    server: &'a ServerName,
    tools: Vec<String>,
}

impl SecurityEvent for ToolsChanged<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        ("server_tools_changed", Severity::Warning)
    }
}

impl Servers {
    /// The link, if a call can be sent on it at once.
    pub(super) fn ready_link(
        &self,
        employee: &EmployeeName,
        server: &Arc<PinnedServer>,
    ) -> Option<Arc<Link>> {
        let links = self.links.lock();
        let link = links
            .get(&(employee.clone(), server.name.clone()))
            .filter(|slot| slot.serves(server))?
            .started()?;
        *link.last_used.lock() = Instant::now();
        (!is_due(link)).then(|| Arc::clone(link))
    }

    pub(super) async fn link(
        self: &Arc<Self>,
        caller: &Caller,
        server: &Arc<PinnedServer>,
    ) -> Result<Arc<Link>, Refusal> {
        let link = self.slot(caller, server).link.await?;
        match self.list_again(&caller.employee, server, &link).await {
            // A server that was restarted has forgotten the session. Nothing was sent yet.
            Err(ServerFault::Closed | ServerFault::Broken(_)) => self.slot(caller, server).link.await,
            Err(fault) => {
                Err(link.peer.unavailable("did not list its tools, so nothing was sent", fault).await)
            }
            Ok(()) => Ok(link),
        }
    }

    /// The calls on it go on to their end, and the next one gets a new link.
    pub(super) fn retire(&self, employee: &EmployeeName, link: &Arc<Link>) {
        let is_it = |slot: &Slot| slot.started().is_some_and(|it| Arc::ptr_eq(it, link));
        self.links.lock().retain(|(of, _), slot| of != employee || !is_it(slot));
    }

    /// The employees for whom this gateway has it running.
    pub(super) fn running(&self, name: &ServerName) -> Vec<EmployeeName> {
        let links = self.links.lock();
        let open = links
            .iter()
            .filter(|((_, of), slot)| of == name && slot.started().is_some_and(|it| !it.is_over()));
        open.map(|((employee, _), _)| employee.clone()).collect()
    }

    pub fn end_all(&self) {
        let why = Refusal::new(Code::GatewayUnavailable, "The gateway was shut down.");
        std::mem::take(&mut *self.links.lock())
            .values()
            .filter_map(Slot::started)
            .for_each(|link| link.end(Some(why.clone())));
    }

    fn slot(self: &Arc<Self>, caller: &Caller, server: &Arc<PinnedServer>) -> Slot {
        let (key, mut links) = ((caller.employee.clone(), server.name.clone()), self.links.lock());
        if let Some(slot) = links.get(&key).filter(|slot| slot.serves(server)) {
            return slot.clone();
        }
        let starter =
            Caller { token_id: caller.token_id.clone(), ..Caller::new(caller.employee.clone(), caller.tool) };
        let start = tokio::spawn(Arc::clone(self).start(starter, Arc::clone(server)));
        let link = start.map(|started| {
            started.unwrap_or_else(|cause| Err(Refusal::new(Code::Internal, cause.to_string())))
        });
        let slot = Slot { server: Arc::clone(server), link: link.boxed().shared() };
        // So that the slot knows how the start ended even if its caller has gone.
        tokio::spawn(slot.link.clone());
        links.insert(key, slot.clone());
        slot
    }

    async fn start(self: Arc<Self>, caller: Caller, server: Arc<PinnedServer>) -> Result<Arc<Link>, Refusal> {
        let missing = self.store.missing_secrets(&server);
        if !missing.is_empty() {
            let message = format!(
                "The server {0} lacks its secrets ({1}). An operator enters them with `cedarchest server pin {0}`.",
                server.name,
                missing.join(", ")
            );
            return Err(Refusal::new(Code::ServerUnavailable, message));
        }
        let secrets = Secrets::new(self.store.secrets(&server));
        let opened =
            self.open(Starter::Employee, &caller, &server.name, &server.record.launch, secrets).await;
        let (link, said) = opened.map_err(|mut refusal| {
            if refusal.code == Code::ServerUnavailable {
                refusal.message.push_str(" Nothing was sent. Try again later, or tell the user.");
            }
            refusal
        })?;
        let link = Arc::new(link);
        self.compare(&caller.employee, &server, &link, said).await;
        tokio::spawn(self.watch(caller, server, Arc::clone(&link)));
        Ok(link)
    }

    async fn list_again(
        self: &Arc<Self>,
        employee: &EmployeeName,
        server: &Arc<PinnedServer>,
        link: &Arc<Link>,
    ) -> Result<(), ServerFault> {
        let list = async {
            let _turn = link.listing.lock().await;
            if is_due(link) {
                // It stays due until the list is there, whoever asks meanwhile and whatever becomes of this call.
                link.compared.lock().0 = Instant::now().checked_sub(LIST_LASTS).unwrap_or_else(Instant::now);
                let said = link.client.list(&link.peer.secrets).await?;
                self.compare(employee, server, link, said).await;
            }
            Ok(())
        };
        let listed = tokio::time::timeout(link.peer.patience, list).await.unwrap_or(Err(ServerFault::Silent));
        listed.inspect_err(|_| self.retire(employee, link))
    }

    /// What differs is withheld on this link at once, and on every other once it is stored.
    async fn compare(
        self: &Arc<Self>,
        employee: &EmployeeName,
        server: &Arc<PinnedServer>,
        link: &Link,
        said: Definitions,
    ) {
        let differing = server.record.tools.iter().filter(|(name, pinned)| said.get(*name) != Some(pinned));
        *link.compared.lock() = (Instant::now(), differing.map(|(name, _)| name.clone()).collect());
        if said == server.record.tools {
            return;
        }
        let (this, employee, server) = (Arc::clone(self), employee.clone(), Arc::clone(server));
        let note = move || {
            let is_current = this
                .guard
                .settings
                .servers()
                .get(server.name.as_str())
                .is_some_and(|now| now.digest == server.digest);
            if is_current && this.store.offered(&server).is_none_or(|known| known.tools != said) {
                let tools =
                    ToolChange::between(&server.record.tools, &said).into_iter().map(|it| it.tool).collect();
                this.guard.record(employee.as_str(), &ToolsChanged { server: &server.name, tools });
                this.store.note_offered(&server, said)?;
            }
            Ok(())
        };
        let _ = blocking(note).await.inspect_err(|refusal| tracing::warn!("{refusal}"));
    }

    async fn watch(self: Arc<Self>, caller: Caller, server: Arc<PinnedServer>, link: Arc<Link>) {
        let (key, idle_after) = (
            (caller.employee.clone(), server.name.clone()),
            Duration::from_secs(server.record.launch.idle_seconds.into()),
        );
        let why = loop {
            if link.ended.run_until_cancelled(tokio::time::sleep(RECHECK)).await.is_none() {
                break None;
            }
            let (this, asker, of, watched) =
                (Arc::clone(&self), caller.clone(), Arc::clone(&server), Arc::clone(&link));
            match blocking(move || this.may_go_on(&asker, &of, &watched)).await {
                Err(refusal) => break Some(refusal),
                Ok(false) => self.retire(&caller.employee, &link),
                Ok(true) => {}
            }
            let is_held =
                self.links.lock().get(&key).and_then(Slot::started).is_some_and(|it| Arc::ptr_eq(it, &link));
            let unused_for = link.last_used.lock().elapsed();
            if link.is_idle() && (link.is_over() || unused_for > if is_held { idle_after } else { RECHECK }) {
                break None;
            } else if is_held && link.client.has_news() && link.listing.try_lock().is_ok() {
                let (this, employee, server, link) =
                    (Arc::clone(&self), key.0.clone(), Arc::clone(&server), Arc::clone(&link));
                tokio::spawn(async move { this.list_again(&employee, &server, &link).await.is_ok() });
            }
        };
        self.retire(&caller.employee, &link);
        link.end(why);
    }

    /// False if it may finish its calls, but is no longer the server that the next one should get.
    fn may_go_on(&self, caller: &Caller, server: &Arc<PinnedServer>, link: &Link) -> Result<bool, Refusal> {
        let now = self.guard.settings.servers().get(server.name.as_str()).cloned();
        let now =
            now.ok_or_else(|| Refusal::new(Code::ServerUnavailable, "An operator has removed the server."))?;
        let mut run = RunServer::at_all(self.guard.gather(caller)?.call, server);
        run.token = TokenFacts::read(&self.guard.settings, &caller.employee, caller.token_id.as_deref());
        run.labels_cleared = link.peer.cleared_ms != run.call.employee.labels.cleared_ms;
        if let Some(hosted) = &link.peer.hosted {
            let (agents_write, usage) = self.shells.facts_of_server(hosted, &run.launch)?;
            (run.agents_write, run.usage) = (agents_write, Some(usage));
            hosted.traffic().review();
        }
        self.guard.recheck(run)?;
        Ok(Arc::ptr_eq(&now, server))
    }
}

fn is_due(link: &Link) -> bool {
    link.client.has_news() || link.compared.lock().0.elapsed() >= LIST_LASTS
}
