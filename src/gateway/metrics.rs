//! The figures that `/metrics` serves.
//!
//! Labels come from the schema, the policies, the tool table and the employees, never from a caller's arguments, so the
//! number of series is bounded and none of them names a file or a workspace.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use strum::IntoEnumIterator;

use super::Gateway;
use crate::domain::{Code, State, Threat, Workspace};
use crate::host::sandbox;
use crate::policy::Record;

/// The media type of [`Gateway::render_metrics`].
pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, String); N];

/// What this process has counted since it started.
pub struct Metrics {
    decisions: Family<Labels<2>, Counter>,
    policy_decisions: Family<Labels<2>, Counter>,
    shadow_matches: Family<Labels<1>, Counter>,
    decision_seconds: Histogram,
    tool_calls: Family<Labels<2>, Counter>,
    tool_seconds: Family<Labels<1>, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            decisions: Family::default(),
            policy_decisions: Family::default(),
            shadow_matches: Family::default(),
            decision_seconds: Histogram::new(exponential_buckets(1.0 / 65_536.0, 2.0, 14)),
            tool_calls: Family::default(),
            tool_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_125, 4.0, 11))
            }),
        }
    }
}

impl Metrics {
    /// Counts a decision, once for each action in its batch.
    pub fn observe(&self, record: &Record, elapsed: Duration) {
        let verdict = || ("verdict", record.decision.verdict.to_string());
        let mut actions: Vec<&String> = record.requests.iter().map(|request| &request.action).collect();
        actions.sort_unstable();
        actions.dedup();
        for action in actions {
            self.decisions.get_or_create(&[("action", action.clone()), verdict()]).inc();
        }
        for id in &record.decision.policies {
            self.policy_decisions.get_or_create(&[("policy", id.clone()), verdict()]).inc();
        }
        for id in &record.decision.shadow {
            self.shadow_matches.get_or_create(&[("policy", id.clone())]).inc();
        }
        self.decision_seconds.observe(elapsed.as_secs_f64());
    }

    /// Counts a finished tool call. `refusal` is its error code, if it had one.
    pub fn observe_tool(&self, tool: &'static str, refusal: Option<Code>, elapsed: Duration) {
        let outcome = refusal.map_or("ok", <&str>::from).to_owned();
        self.tool_calls.get_or_create(&[("tool", tool.to_owned()), ("outcome", outcome)]).inc();
        self.tool_seconds.get_or_create(&[("tool", tool.to_owned())]).observe(elapsed.as_secs_f64());
    }

    /// A registry that shares these counters.
    fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("cedarchest");
        registry.register("decisions", "Decisions by action and verdict", self.decisions.clone());
        registry.register("policy_decisions", "Decisions by deciding policy", self.policy_decisions.clone());
        registry.register("shadow_matches", "Matches of shadow policies", self.shadow_matches.clone());
        registry.register("decision_seconds", "The time a decision takes", self.decision_seconds.clone());
        registry.register(
            "tool_calls",
            "Tool calls by outcome: ok, or the error code",
            self.tool_calls.clone(),
        );
        registry.register("tool_call_seconds", "The time a tool call takes", self.tool_seconds.clone());
        registry
    }
}

impl Gateway {
    /// The counters, with the sessions and the usage of this moment. It reads the registry, so it blocks.
    pub fn render_metrics(&self) -> String {
        let mut registry = self.metrics.registry();
        let shells = sandbox::sessions::live(self.home()).ok().map(|live| ("shell", live.len() as i64));
        let sessions = [("computer", self.sessions.all().len() as i64)].into_iter().chain(shells);
        gauges(&mut registry, "sessions", "Live sessions", "kind", sessions);
        let in_force = self.settings.threat();
        let levels = Threat::iter().map(|level| (level.into(), i64::from(level == in_force)));
        gauges(&mut registry, "threat_level", "1 for the level in force", "level", levels);
        let loaded = ConstGauge::new(i64::from(self.engine().site_failure().is_none()));
        registry.register("site_policies_loaded", "0 while the site's policies do not load", loaded);

        let workspaces = self.store.workspaces(None);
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
        text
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
