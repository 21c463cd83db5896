//! The tool calls that this process has served, counted for `/metrics`.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::base::Code;
use crate::guard::Labels;

pub struct ToolCounters {
    tool_calls: Family<Labels<2>, Counter>,
    tool_seconds: Family<Labels<1>, Histogram>,
}

impl Default for ToolCounters {
    fn default() -> Self {
        Self {
            tool_calls: Family::default(),
            tool_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_125, 4.0, 11))
            }),
        }
    }
}

impl ToolCounters {
    /// Counts a finished tool call. `refusal` is its error code, if it had one.
    pub fn observe(&self, tool: &'static str, refusal: Option<Code>, elapsed: Duration) {
        let outcome = refusal.map_or("ok", <&str>::from).to_owned();
        self.tool_calls.get_or_create(&[("tool", tool.to_owned()), ("outcome", outcome)]).inc();
        self.tool_seconds.get_or_create(&[("tool", tool.to_owned())]).observe(elapsed.as_secs_f64());
    }

    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register(
            "tool_calls",
            "Tool calls by outcome: ok, or the error code",
            self.tool_calls.clone(),
        );
        registry.register("tool_call_seconds", "The time a tool call takes", self.tool_seconds.clone());
    }
}
