//! What stands behind the browsers: the engine, the image, and sweeping away containers that were left.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Computers;
use super::actions::{BuildImage, Leftover, Sweep, UseDocker};
use super::authority::Authority;
use super::host::docker::{self, LabelledContainer};
use crate::base::{Code, Refusal, blocking};
use crate::guard::{Operator, Permit};
use crate::home::{ComputerUse, GatewayRecord};

/// The engine goes on creating what a killed gateway had asked for, and may finish after the first sweep.
const SWEEP_AGAIN_SECONDS: [u64; 3] = [3, 12, 45];

impl Computers {
    /// The browser's image, as config.toml names it.
    pub fn image(&self) -> String {
        let config = self.guard.settings.config();
        config.computer_use.as_ref().map_or(ComputerUse::DEFAULT_IMAGE, |section| &section.image).to_owned()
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
        if let Err(invalid) = &self.guard.settings.config().computer_use {
            return Err(Refusal::new(Code::Disabled, invalid.0.clone()));
        }

        self.guard.home().create()?;
        let build = BuildImage { by: operator.clone(), image: self.image(), base, trusted, fresh };
        docker::build_image(self.guard.authorize(build)?, progress).await
    }

    /// Sets `runtime = "docker"` in config.toml.
    pub fn use_docker(&self, operator: &Operator) -> Result<(), Refusal> {
        docker::use_docker(self.guard.home(), self.guard.authorize(UseDocker { by: operator.clone() })?)
    }

    pub async fn sweep_containers(self: &Arc<Self>) {
        self.sweep().await;
        if !self.has_swept.swap(true, Ordering::Relaxed) {
            let this = Arc::downgrade(self);
            tokio::spawn(async move {
                for seconds in SWEEP_AGAIN_SECONDS {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                    this.upgrade()?.sweep().await;
                }
                Some(())
            });
        }
    }

    async fn sweep(self: &Arc<Self>) {
        if !self.guard.settings.config().uses_docker() {
            return;
        }
        let listed = docker::containers(self.guard.home()).await;
        for container in
            listed.inspect_err(|refusal| tracing::debug!("no sweep: {refusal}")).unwrap_or_default()
        {
            let this = Arc::clone(self);
            let swept = match blocking(move || this.condemn(container)).await {
                Ok(Some(permit)) => docker::sweep(permit).await,
                kept => kept.map(drop),
            };
            if let Err(refusal) = swept {
                tracing::warn!("a container was not swept: {refusal}");
            }
        }
    }

    fn condemn(&self, listed: LabelledContainer) -> Result<Option<Permit<Sweep>>, Refusal> {
        let LabelledContainer { id, home, gateway, session, exited, deadline_ms, lease } = listed;
        let abandoned = match self.guard.presence.id() == Some(&gateway) {
            true => !self.has(session.as_str()),
            false => GatewayRecord::is_provably_dead(self.guard.home(), &gateway),
        };
        let epochs = match lease {
            Some(lease) => Some((lease.epoch, self.workspaces.current_epoch(&lease)?)),
            None => None,
        };
        let container = Leftover { id, home, exited, deadline_ms, abandoned, epochs };
        let sweep = Sweep {
            by: self.guard.maintenance(),
            container,
            home: docker::home_label(self.guard.home()),
            now: self.guard.now(),
        };
        // Every container in use is refused, on every pass. That is not worth a row in the logs.
        self.guard.would_allow(&sweep).then(|| self.guard.authorize(sweep)).transpose()
    }
}
