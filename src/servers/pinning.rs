//! Adding a server, pinning what it says now, and removing it. No such change is made, or put to an Admin, if the site's
//! policies would no longer load with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Servers;
use super::actions::{PIN_SERVER, PinServer, REMOVE_SERVER, RemoveServer, Starter};
use super::changes::ToolChange;
use super::launching::{LaunchOrder, check_names};
use super::listing::ToolRow;
use super::secrets::Secrets;
use crate::base::{Code, Refusal, ServerName, refusal};
use crate::guard::{About, Attempt, Caller, Gated, Operator, Trail};
use crate::home::{Definitions, PinnedServer, ServerLaunch};
use crate::policy::Source;
use crate::shell::holding_a_part;

/// The employee that a server connects as while an operator tries it out.
const PROBER: &str = "server-probe";

/// What a server has just said, ready to be pinned.
pub struct ProbedServer {
    name: ServerName,
    launch: ServerLaunch,
    secrets: Option<Secrets>,
    tools: Arc<Definitions>,
    replaces: Option<Arc<PinnedServer>>,
}

impl ProbedServer {
    pub fn tools(&self) -> Vec<ToolRow> {
        self.tools.iter().map(|(own, definition)| ToolRow::of(&self.name, own, definition)).collect()
    }

    /// How it differs from what is pinned; `None` for a new server.
    pub fn changes(&self) -> Option<Vec<ToolChange>> {
        Some(ToolChange::between(&self.replaces.as_ref()?.record.tools, &self.tools))
    }
}

impl Servers {
    pub async fn probe_new(
        self: &Arc<Self>,
        operator: &Operator,
        name: ServerName,
        order: LaunchOrder,
    ) -> Result<ProbedServer, Refusal> {
        let LaunchOrder { launch, secrets } = order.checked(self.guard.home())?;
        for other in self.guard.settings.servers().all().filter(|other| other.name != name) {
            if let Some(path) = holding_a_part(&launch.writable, &other.record.launch).first() {
                return Err(refusal!(
                    InvalidPath,
                    "server-writes-a-program",
                    path = path,
                    other = other.name.as_str()
                ));
            }
        }
        self.probe(operator, name, launch, secrets).await
    }

    /// `given` are secrets to enter again, or to add.
    pub async fn probe_again(
        self: &Arc<Self>,
        operator: &Operator,
        name: ServerName,
        given: BTreeMap<String, String>,
        are_headers: bool,
    ) -> Result<ProbedServer, Refusal> {
        let server = self.pinned(&name)?;
        let (mut launch, mut secrets) = (server.record.launch.clone(), self.store.secrets(&server));
        if !given.is_empty() && are_headers != launch.url.is_some() {
            return Err(refusal!(InvalidArguments, "server-wrong-secrets"));
        }
        launch.secrets.extend(given.keys().cloned());
        secrets.extend(given);
        let missing: Vec<&str> =
            launch.secrets.iter().filter(|it| !secrets.contains_key(*it)).map(String::as_str).collect();
        if !missing.is_empty() {
            return Err(refusal!(
                InvalidArguments,
                "server-lacks-secrets",
                name = name.as_str(),
                names = missing.join(", ")
            ));
        }
        check_names(&launch, &secrets)?;
        self.probe(operator, name, launch, secrets).await
    }

    pub fn pin(&self, attempt: &Attempt, probed: &ProbedServer) -> Result<Gated<()>, Refusal> {
        let ProbedServer { name, launch, secrets, tools, replaces } = probed;
        let trail =
            Trail::new(&self.guard, &attempt.operator, PIN_SERVER.name, About { subject: name.as_str() });
        let fits = || self.fits(name, replaces.as_ref(), tools);
        trail.check(fits())?;
        let digested = |secrets: &Secrets| Ok((secrets.clone(), self.store.digest_of(&secrets.values)?));
        let action = PinServer {
            operator: attempt.operator.clone(),
            name: name.clone(),
            launch: launch.clone(),
            tools: Arc::clone(tools),
            secrets: trail.check(secrets.as_ref().map(digested).transpose())?,
            replaces: replaces.clone(),
            admin_exists: trail.check(self.gate.admin_exists())?,
        };
        self.gate.command(attempt, &trail, &action, |permit| self.store.pin(permit, fits))
    }

    /// Pins what the server last said to this gateway, if that is what the Admin has `seen`.
    pub fn accept_changes(
        &self,
        attempt: &Attempt,
        name: ServerName,
        seen: &str,
    ) -> Result<Gated<()>, Refusal> {
        let server = self.pinned(&name)?;
        let offered = self.store.offered(&server).filter(|offered| offered.digest == seen);
        let offered =
            offered.ok_or_else(|| refusal!(Conflict, "server-changed-again", name = name.as_str()))?;
        let (launch, tools) = (server.record.launch.clone(), Arc::new(offered.tools.clone()));
        self.pin(attempt, &ProbedServer { name, launch, secrets: None, tools, replaces: Some(server) })
    }

    pub fn remove(&self, attempt: &Attempt, name: &ServerName) -> Result<Gated<()>, Refusal> {
        let is_invalid = self.guard.settings.servers().invalid.iter().any(|(file, _)| file == name.as_str());
        let server = if is_invalid { None } else { Some(self.pinned(name)?) };
        let trail =
            Trail::new(&self.guard, &attempt.operator, REMOVE_SERVER.name, About { subject: name.as_str() });
        let fits = || self.fits(name, server.as_ref(), &Definitions::new());
        trail.check(fits())?;
        let admin_exists = trail.check(self.gate.admin_exists())?;
        let action = RemoveServer {
            operator: attempt.operator.clone(),
            name: name.clone(),
            server: server.clone(),
            admin_exists,
        };
        self.gate.command(attempt, &trail, &action, |permit| self.store.remove(permit, fits))
    }

    async fn probe(
        self: &Arc<Self>,
        operator: &Operator,
        name: ServerName,
        launch: ServerLaunch,
        secrets: BTreeMap<String, String>,
    ) -> Result<ProbedServer, Refusal> {
        let (secrets, caller) = (Secrets::new(secrets), Caller::new(PROBER.parse()?, "server add"));
        let replaces = self.guard.settings.servers().get(name.as_str()).cloned();
        let opened =
            self.open(Starter::Operator(operator.clone()), &caller, &name, &launch, secrets.clone()).await;
        let (link, tools) = opened.map_err(|refusal| match refusal.code {
            Code::ServerUnavailable if launch.url.is_none() => refusal.within("server-not-started"),
            _ => refusal,
        })?;
        link.end(None);
        Ok(ProbedServer { name, launch, secrets: Some(secrets), tools: Arc::new(tools), replaces })
    }

    fn pinned(&self, name: &ServerName) -> Result<Arc<PinnedServer>, Refusal> {
        let servers = self.guard.settings.servers();
        let invalid = servers.invalid.iter().find(|(file, _)| file == name.as_str());
        servers.get(name.as_str()).cloned().ok_or_else(|| match invalid {
            Some((_, cause)) => Refusal::invalid(cause.to_string()),
            None => refusal!(NotFound, "server-missing", name = name.as_str()),
        })
    }

    /// Whether the server is still as it was `before`, and the policies would load with `tools` as its own. Where they do
    /// not load now, nothing is lost.
    fn fits(
        &self,
        name: &ServerName,
        before: Option<&Arc<PinnedServer>>,
        tools: &Definitions,
    ) -> Result<(), Refusal> {
        let (servers, engine) = (self.guard.settings.servers(), self.guard.engine());
        if servers.get(name.as_str()).map(|it| &it.digest) != before.map(|it| &it.digest) {
            return Err(refusal!(Conflict, "server-changed-again", name = name.as_str()));
        }
        let own = tools.iter().map(|(own, tool)| (format!("{name}__{own}"), &tool["inputSchema"]));
        let others = servers.all().filter(|server| server.name != *name).flat_map(|server| server.schemas());
        let all = others.map(|(action, schema)| (action.to_owned(), schema)).chain(own);
        let files = self
            .guard
            .settings
            .policy_files()
            .ok()
            .filter(|_| engine.site_failure().is_none())
            .unwrap_or_default();
        let site: Vec<Source> = files.iter().map(|file| Source::new(&file.name, &file.text)).collect();
        let breaks = |cause: &str| refusal!(PolicyInvalid, "server-breaks-policy", cause = cause);
        let loaded = engine.with_tools(all).and_then(|engine| engine.with_site(&site));
        // Cedar would go on to offer another action's name.
        let after = loaded
            .map_err(|cause| breaks(cause.to_string().split("; did you mean").next().unwrap_or_default()))?;
        // A rule about every tool would load, and silently bind nothing of a server that has renamed its argument.
        for rule in after.rules().iter().filter(|rule| rule.site && !tools.is_empty()) {
            let unknown_before = engine.unknown_arguments(rule);
            if let Some(name) =
                after.unknown_arguments(rule).iter().find(|name| !unknown_before.contains(name))
            {
                return Err(breaks(&format!(
                    "{}:{}: no tool would have the argument `{name}`",
                    rule.file, rule.line
                )));
            }
        }
        Ok(())
    }
}
