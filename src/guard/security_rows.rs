//! The guard's own part in the security log: whether a row was written, the copy of each refusal, and the count of
//! what strangers cause.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;

use crate::audit::{SecurityEvent, Severity, Submitted};
use crate::base::masking::mask;
use crate::base::{Code, EmployeeName, Refusal, fit};
use crate::policy::{EntityType, Record, Request, Verdict};

/// An event on its way to the security log. What has already happened stands either way, so nothing waits for its row:
/// if the log does not take it now, it is written later. A caller that has not acted yet asks for
/// [`Recorded::or_refuse`].
#[derive(Default)]
pub struct Recorded {
    /// The row and its `agent_id`, unless it is written.
    pending: Option<(Submitted, String)>,
}

impl Drop for Recorded {
    fn drop(&mut self) {
        if let Some((row, who)) = self.pending.take() {
            row.or_later(&who);
        }
    }
}

impl Recorded {
    pub(super) fn of(who: &str, row: Submitted) -> Self {
        Self { pending: row.id().is_none().then(|| (row, who.to_owned())) }
    }

    /// Waits for the row. After a refusal it is never written.
    pub fn or_refuse(mut self) -> Result<(), Refusal> {
        let Some((row, _)) = self.pending.take() else { return Ok(()) };
        row.written().map(drop).map_err(|cause| {
            let message =
                format!("Could not write to {cause}. An operator can look into it with `cedarchest doctor`.");
            Refusal::new(Code::LogUnavailable, message)
        })
    }
}

/// The security log is synced, so one principal gets only so many of these a minute. Every refusal is in the
/// decision log regardless.
const ROWS_PER_MINUTE: u32 = 120;
const TARGET_BYTES: usize = 300;

#[derive(Serialize)]
pub(super) struct RequestRefused<'a> {
    decision: Option<&'a str>,
    actions: Vec<&'a str>,
    resource: &'a str,
    /// The start of the command, path or endpoint that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip)]
    is_an_employees: bool,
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

    fn employee<'a>(&'a self, agent_id: &'a str) -> Option<&'a str> {
        self.is_an_employees.then_some(agent_id)
    }
}

#[derive(Default)]
pub(super) struct RefusalRation(PerMinute);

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
        let count = self.0.count(&first.principal.id, now);
        let row = RequestRefused {
            decision: decision_id,
            actions: record.requests.iter().map(|request| request.action.as_str()).collect(),
            resource: &first.resource.id,
            target: record.requests.iter().find_map(target_of),
            is_an_employees: first.principal.kind == EmployeeName::NAME,
            code: decision.code,
            policies: &decision.policies,
            errors: &decision.errors,
            last_this_minute: count == ROWS_PER_MINUTE,
        };
        (count <= ROWS_PER_MINUTE).then_some((&first.principal.id, row))
    }
}

fn target_of(request: &Request) -> Option<String> {
    let fact = ["command", "path", "endpoint"].iter().find_map(|name| request.context.get(*name)?.as_str());
    Some(fit::start(&mask(fact.or(request.paths.first().map(String::as_str))?), TARGET_BYTES).to_owned())
}

/// A stranger can give any name, so all of them share this. The rest are only counted.
const ANONYMOUS_ROWS_PER_MINUTE: u32 = 20;

#[derive(Serialize)]
pub(super) struct EventsCounted {
    event: &'static str,
    count: u64,
    since: Timestamp,
}

impl SecurityEvent for EventsCounted {
    fn heading(&self) -> (&'static str, Severity) {
        ("events_counted", Severity::Warning)
    }
}

#[derive(Default)]
pub(super) struct AnonymousRation {
    rows: PerMinute,
    counted: Mutex<HashMap<(String, &'static str), EventsCounted>>,
}

impl AnonymousRation {
    /// Whether the event gets a row of its own. `who` is an account's name, or empty.
    pub fn admits(&self, who: &str, event: &'static str, now: Timestamp) -> bool {
        let admits = self.rows.count(event, now) <= ANONYMOUS_ROWS_PER_MINUTE;
        if !admits {
            let none_yet = EventsCounted { event, count: 0, since: now };
            self.counted.lock().entry((who.to_owned(), event)).or_insert(none_yet).count += 1;
        }
        admits
    }

    /// Hands over the counts of the minutes that have ended.
    pub fn left_out(&self, now: Timestamp) -> Vec<(String, EventsCounted)> {
        let mut counted = self.counted.lock();
        let ended = counted.extract_if(|_, counted| minute_of(counted.since) != minute_of(now));
        ended.map(|((who, _), counted)| (who, counted)).collect()
    }
}

fn minute_of(time: Timestamp) -> i64 {
    time.as_second() / 60
}

/// The minute being counted, and how often each key came up in it.
#[derive(Default)]
struct PerMinute(Mutex<(i64, HashMap<String, u32>)>);

impl PerMinute {
    fn count(&self, key: &str, now: Timestamp) -> u32 {
        let (minute, mut counts) = (minute_of(now), self.0.lock());
        if counts.0 != minute {
            *counts = (minute, HashMap::new());
        }
        let count = counts.1.entry(key.to_owned()).or_default();
        *count = count.saturating_add(1);
        *count
    }
}
