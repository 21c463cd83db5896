//! Copies refusals into the security log. That log is synced and never rotated, so one principal gets only
//! so many rows a minute; every refusal is in the decision log regardless.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::json;

use super::Gateway;
use crate::audit::Severity;
use crate::policy::{Record, Verdict};

const ROWS_PER_MINUTE: u32 = 120;

/// The minute being counted, and each principal's rows in it.
#[derive(Default)]
pub(super) struct RefusalLog(Mutex<(i64, HashMap<String, u32>)>);

impl RefusalLog {
    fn count(&self, minute: i64, principal: &str) -> u32 {
        let mut counts = self.0.lock();
        if counts.0 != minute {
            *counts = (minute, HashMap::new());
        }
        let count = counts.1.entry(principal.to_owned()).or_default();
        *count = count.saturating_add(1);
        *count
    }
}

impl Gateway {
    pub(super) fn log_refusal(&self, record: &Record, decision_id: Option<&str>) {
        let decision = &record.decision;
        let noteworthy = decision.verdict == Verdict::Deny || !decision.errors.is_empty();
        let Some(first) = record.requests.first().filter(|_| noteworthy) else { return };
        let count = self.refusal_log.count(self.now().as_second() / 60, &first.principal.id);
        if count > ROWS_PER_MINUTE {
            return;
        }
        let details = json!({
            "decision": decision_id,
            "actions": record.requests.iter().map(|request| &request.action).collect::<Vec<_>>(),
            "resource": first.resource.id,
            "code": decision.code,
            "policies": decision.policies,
            "errors": decision.errors,
            "last_this_minute": count == ROWS_PER_MINUTE,
        });
        let (event, severity) = if decision.errors.is_empty() {
            ("request_refused", Severity::Warning)
        } else {
            ("policy_error", Severity::Critical)
        };
        self.record(event, &first.principal.id, severity, details);
    }
}
