//! The decisions that this process has made, counted for `/metrics`.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::policy::Record;

/// A series' labels. They never come from a caller's arguments, so the number of series is bounded.
pub type Labels<const N: usize> = [(&'static str, String); N];

pub struct DecisionCounters {
    decisions: Family<Labels<2>, Counter>,
    policy_decisions: Family<Labels<2>, Counter>,
    shadow_matches: Family<Labels<1>, Counter>,
    decision_seconds: Histogram,
}

impl Default for DecisionCounters {
    fn default() -> Self {
        let (decisions, policy_decisions, shadow_matches) = Default::default();
        let decision_seconds = Histogram::new(exponential_buckets(1.0 / 65_536.0, 2.0, 14));
        Self { decisions, policy_decisions, shadow_matches, decision_seconds }
    }
}

impl DecisionCounters {
    /// Counts a decision, once for each action in its batch.
    pub(super) fn observe(&self, record: &Record, elapsed: Duration) {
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

    pub fn register(&self, registry: &mut Registry) {
        registry.register("decisions", "Decisions by action and verdict", self.decisions.clone());
        registry.register("policy_decisions", "Decisions by deciding policy", self.policy_decisions.clone());
        registry.register("shadow_matches", "Matches of shadow policies", self.shadow_matches.clone());
        registry.register("decision_seconds", "The time a decision takes", self.decision_seconds.clone());
    }
}
