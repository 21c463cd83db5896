//! What stands behind the browsers: the engine, the image, and sweeping away containers that were left.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::config::{ComputerUse, GatewayRecord, Runtime};
use crate::domain::browser::{Authority, BuildImage, Leftover, Sweep, UseDocker};
use crate::domain::{Action, Code, Operator, Refusal};
use crate::gateway::Gateway;
use crate::host::docker::{self, Listed};
use crate::host::durable;
use crate::policy::{Permit, Verdict};

/// The engine goes on creating what a killed gateway had asked for, and may finish after the first sweep.
const SWEEP_AGAIN_SECONDS: [u64; 3] = [3, 12, 45];

impl Gateway {
    /// The browser's image, as config.toml names it.
    pub fn image(&self) -> String {
        let config = self.settings.config();
        config.computer_use.as_ref().map_or(ComputerUse::DEFAULT_IMAGE, |section| &section.image).to_owned()
    }

    /// Whether new sessions get a browser.
    pub fn uses_docker(&self) -> bool {
        self.settings.config().computer_use.as_ref().is_ok_and(|section| section.runtime == Runtime::Docker)
    }

    /// Whether a browser could start, or why not and what to do.
    pub async fn docker_ready(&self) -> Result<(), Refusal> {
        let image = self.image();
        if docker::probe_docker(&image).await?.has_image { Ok(()) } else { Err(docker::no_image(&image)) }
    }

    /// `progress` gets each line that the engine prints.
    pub async fn build_image(
        &self,
        operator: &Operator,
        base: Option<String>,
        trusted: Vec<Authority>,
        fresh: bool,
        progress: impl FnMut(&str),
    ) -> Result<(), Refusal> {
        if let Err(invalid) = &self.settings.config().computer_use {
            return Err(Refusal::new(Code::Disabled, invalid.0.clone()));
        }
        // This may be the first command on a machine, and its decision needs a place.
        durable::create_dirs(self.home().root())
            .map_err(|cause| Refusal::storage("create the home", cause))?;
        let build = BuildImage { by: operator.clone(), image: self.image(), base, trusted, fresh };
        docker::build_image(self.authorize(build)?, progress).await
    }

    /// Sets `runtime = "docker"` in config.toml.
    pub fn use_docker(&self, operator: &Operator) -> Result<(), Refusal> {
        docker::use_docker(self.home(), self.authorize(UseDocker { by: operator.clone() })?)
    }

    pub(in crate::gateway) async fn sweep_containers(self: &Arc<Self>) {
        self.sweep().await;
        if !self.browsers.has_swept.swap(true, Ordering::Relaxed) {
            let gateway = Arc::downgrade(self);
            tokio::spawn(async move {
                for seconds in SWEEP_AGAIN_SECONDS {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                    gateway.upgrade()?.sweep().await;
                }
                Some(())
            });
        }
    }

    async fn sweep(self: &Arc<Self>) {
        if !self.uses_docker() {
            return;
        }
        let listed = docker::containers(self.home()).await;
        for container in
            listed.inspect_err(|refusal| tracing::debug!("no sweep: {refusal}")).unwrap_or_default()
        {
            let swept = match self.blocking(|gateway| gateway.condemn(container)).await {
                Ok(Some(permit)) => docker::sweep(permit).await,
                kept => kept.map(drop),
            };
            if let Err(refusal) = swept {
                tracing::warn!("a container was not swept: {refusal}");
            }
        }
    }

    fn condemn(&self, listed: Listed) -> Result<Option<Permit<Sweep>>, Refusal> {
        let Listed { id, home, gateway, session, exited, deadline_ms, lease } = listed;
        let abandoned = match self.instance.get().is_some_and(|instance| *instance.id() == gateway) {
            true => !self.sessions.has(session.as_str()),
            false => GatewayRecord::is_provably_dead(self.home(), &gateway),
        };
        let epochs = match lease {
            Some(lease) => Some((lease.epoch, self.store.workspace(&lease.workspace)?.lease_epoch)),
            None => None,
        };
        let container = Leftover { id, home, exited, deadline_ms, abandoned, epochs };
        let sweep = Sweep {
            by: self.maintenance(),
            container,
            home: docker::home_label(self.home()),
            now: self.now(),
        };
        // Every container in use is refused, on every pass. That is not worth a row in the logs.
        let condemned = self.engine().decide(&sweep.requests()).verdict == Verdict::Allow;
        condemned.then(|| self.authorize(sweep)).transpose()
    }
}
