//! The figures that `/metrics` serves.
//!
//! Labels come from the schema, the policies, the tool table and the employees, never from a caller's arguments, so the
//! number of series is bounded and none of them names a file or a workspace.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use strum::IntoEnumIterator;

use super::Oversight;
use super::actions::ReadMetrics;
use crate::base::Refusal;
use crate::guard::Labels;
use crate::home::Threat;
use crate::workspaces::{State, Workspace};

/// The media type of [`Oversight::metrics`].
pub const METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Oversight {
    /// The counters, with the sessions and the usage of this moment. It reads the registry, so it blocks.
    pub fn metrics(&self, by: ReadMetrics) -> Result<String, Refusal> {
        let workspaces = self.workspaces.all(&self.guard.authorize(by)?);
        let mut registry = Registry::with_prefix("cedarchest");
        self.guard.counters.register(&mut registry);
        self.tool_counters.register(&mut registry);
        let sessions = self.sessions.counts().map(|(kind, count)| (kind, count as i64));
        gauges(&mut registry, "sessions", "Live sessions", "kind", sessions);
        let in_force = self.guard.settings.threat();
        let levels = Threat::iter().map(|level| (level.into(), i64::from(level == in_force)));
        gauges(&mut registry, "threat_level", "1 for the level in force", "level", levels);
        let loaded = ConstGauge::new(i64::from(self.guard.engine().site_failure().is_none()));
        registry.register("site_policies_loaded", "0 while the site's policies do not load", loaded);
        let lost = ConstGauge::new(i64::from(self.guard.logs_lost_rows()));
        registry.register("log_rows_lost", "1 from an early loss of rows until it is acknowledged", lost);

        let readable = ConstGauge::new(i64::from(workspaces.is_ok()));
        registry.register("registry_readable", "0 while the workspace figures cannot be had", readable);
        if let Ok(all) = &workspaces {
            let in_state = |state| all.iter().filter(|one| one.state == state).count() as i64;
            let states = State::iter().map(|state| (state.into(), in_state(state)));
            gauges(&mut registry, "workspaces", "Workspaces by state", "state", states);
            let mut by_owner = |name, help, figure: fn(&Workspace) -> i64| {
                gauges(&mut registry, name, help, "owner", all.iter().map(|one| (&*one.owner, figure(one))));
            };
            by_owner("workspace_bytes", "Bytes in workspaces", |one| one.usage.bytes_used);
            by_owner("workspace_files", "Files in workspaces", |one| one.usage.files_used);
            by_owner("workspace_history_bytes", "Bytes of earlier versions", |one| one.history_bytes);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        Ok(text)
    }
}

/// Registers a gauge that sums `values` by the value of `label`.
fn gauges<'a>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    label: &'static str,
    values: impl IntoIterator<Item = (&'a str, i64)>,
) {
    let family = Family::<Labels<1>, Gauge>::default();
    for (value, figure) in values {
        family.get_or_create(&[(label, value.to_owned())]).inc_by(figure);
    }
    registry.register(name, help, family);
}
