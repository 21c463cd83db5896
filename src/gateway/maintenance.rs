//! A serving gateway's life: announcing itself, its timers, and shutting down.

use std::sync::Arc;
use std::time::Duration;

use super::Gateway;
use crate::domain::{RENEW_SECONDS, Refusal, Threat, Workspace};
use crate::host::Instance;
use crate::host::store::Chore;

const PASS_EVERY: Duration = Duration::from_secs(600);

impl Gateway {
    /// Makes this process a gateway that clients can find at `url` and that can hold leases.
    pub fn announce(&self, url: &str) -> Result<(), Refusal> {
        let instance = Instance::announce(self.home(), url, self.now()).map_err(|error| {
            Refusal::storage(format!("register in {}", self.home().root().display()), error)
        })?;
        self.store.serve_as(self.instance.get_or_init(|| instance).id().clone());
        Ok(())
    }

    pub fn holds_instance_lock(&self) -> bool {
        self.maintenance().holds_instance_lock
    }

    /// Runs the timers, for ever. They are separate so that a slow pass cannot cost a session its lease.
    pub async fn maintain(self: Arc<Self>) {
        let passes = async {
            loop {
                let _ = self
                    .blocking(|gateway| gateway.reconcile())
                    .await
                    .inspect_err(|refusal| tracing::error!("{refusal}"));
                self.sweep_containers().await;
                tokio::time::sleep(PASS_EVERY).await;
            }
        };
        let renewals = async {
            loop {
                tokio::time::sleep(Duration::from_secs(RENEW_SECONDS.unsigned_abs())).await;
                self.tend_sessions().await;
            }
        };
        let emergencies = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                // This only chooses when to ask; what RED ends is for the policies to say.
                if self.settings.threat() == Threat::Red {
                    self.tend_shell_sessions();
                    self.tend_sessions().await;
                }
            }
        };
        tokio::join!(passes, renewals, emergencies);
    }

    /// One pass over the registry. A second gateway takes over here once the first has gone.
    pub fn reconcile(&self) -> Result<(), Refusal> {
        if let Some(instance) = self.instance.get() {
            instance
                .try_instance_lock()
                .map_err(|error| Refusal::storage("take the instance lock", error))?;
        }
        // `one-gateway-maintains` would refuse each chore; not asking keeps those refusals out of the logs.
        if !self.holds_instance_lock() {
            return Ok(());
        }
        for workspace in self.registered()? {
            for chore in Chore::ALL.into_iter().filter(|chore| chore.is_due(&workspace)) {
                if let Err(refusal) = self.tidy(&workspace.id, chore, false) {
                    tracing::warn!(workspace = %workspace.id, ?chore, "{refusal}");
                }
            }
        }
        self.tidy_inbox()
    }

    /// The facts about every workspace, oldest first.
    pub fn registered(&self) -> Result<Vec<Workspace>, Refusal> {
        self.store.workspaces(None)
    }

    /// Ends every session, which releases its lease, and leaves the home.
    pub async fn shutdown(self: &Arc<Self>) {
        tokio::join!(self.end_all_sessions("The gateway was shut down."), self.end_shell_sessions());
        if let Some(instance) = self.instance.get() {
            instance.withdraw();
        }
    }
}
