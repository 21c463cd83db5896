//! The guard's own part in the security log: whether a row was written, and the copy of each refusal.

use std::collections::HashMap;
use std::io;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use crate::audit::{SecurityEvent, Severity};
use crate::base::{Code, Refusal};
use crate::policy::{Record, Verdict};

/// Whether an event reached the security log. What has already happened stands either way, so the failure is
/// only reported, unless the caller has not acted yet and asks for [`Recorded::or_refuse`].
pub struct Recorded(io::Result<()>);

impl Recorded {
    pub(super) fn of(event: &impl SecurityEvent, written: io::Result<()>) -> Self {
        Self(written.inspect_err(|cause| tracing::error!("could not write {} to {cause}", event.heading().0)))
    }

    pub fn or_refuse(self) -> Result<(), Refusal> {
        self.0.map_err(|cause| {
            let message =
                format!("Could not write to {cause}. An operator can look into it with `cedarchest doctor`.");
            Refusal::new(Code::LogUnavailable, message)
        })
    }
}

/// The security log is synced, so one principal gets only so many of these a minute. Every refusal is in the
/// decision log regardless.
const ROWS_PER_MINUTE: u32 = 120;

#[derive(Serialize)]
pub(super) struct RequestRefused<'a> {
    decision: Option<&'a str>,
    actions: Vec<&'a str>,
    resource: &'a str,
    code: Option<Code>,
    policies: &'a [String],
    errors: &'a [String],
    last_this_minute: bool,
}

impl SecurityEvent for RequestRefused<'_> {
    fn heading(&self) -> (&'static str, Severity) {
        match self.errors {
            [] => ("request_refused", Severity::Warning),
            _ => ("policy_error", Severity::Critical),
        }
    }
}

/// The minute being counted, and each principal's rows in it.
#[derive(Default)]
pub(super) struct RefusalRation(Mutex<(i64, HashMap<String, u32>)>);

impl RefusalRation {
    /// The principal and its row, if `record` is a refusal or an error and the principal has rows left.
    pub fn row_for<'a>(
        &self,
        record: &'a Record,
        decision_id: Option<&'a str>,
        now: Timestamp,
    ) -> Option<(&'a str, RequestRefused<'a>)> {
        let decision = &record.decision;
        let noteworthy = decision.verdict == Verdict::Deny || !decision.errors.is_empty();
        let first = record.requests.first().filter(|_| noteworthy)?;
        let count = self.count(now.as_second() / 60, &first.principal.id);
        let row = RequestRefused {
            decision: decision_id,
            actions: record.requests.iter().map(|request| request.action.as_str()).collect(),
            resource: &first.resource.id,
            code: decision.code,
            policies: &decision.policies,
            errors: &decision.errors,
            last_this_minute: count == ROWS_PER_MINUTE,
        };
        (count <= ROWS_PER_MINUTE).then_some((&first.principal.id, row))
    }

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
