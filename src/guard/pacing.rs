//! Each principal's allowance of log bytes, so that a flooder waits long before anyone's rows have to go.
//!
//! Every row is charged, and none is ever held back. It is the principal's next call that waits, before it takes any lock.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Serialize;

use crate::audit::{SecurityEvent, Severity};
use crate::home::Retention;

/// A call that would have to wait longer is told to come back.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// What a call that waits is charged in advance, so that those behind it wait longer.
const PLACE_IN_LINE_BYTES: f64 = 512.0;
const REPORTED_EVERY: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Pacing(Mutex<(Pace, HashMap<String, Spending>)>);

#[derive(Clone, Copy)]
struct Pace {
    burst_bytes: f64,
    bytes_per_second: f64,
}

#[derive(Default)]
struct Spending {
    bytes: f64,
    as_of: Timestamp,
    reported_at: Option<Timestamp>,
}

#[derive(Serialize)]
pub(super) struct AllowanceSpent {
    bytes_per_second: u64,
}

impl SecurityEvent for AllowanceSpent {
    fn heading(&self) -> (&'static str, Severity) {
        ("log_allowance_spent", Severity::Warning)
    }
}

impl Pace {
    /// Under the default ceiling: 128 MiB, which is some 100,000 calls, and then 16 KiB a second.
    fn under(max_bytes: u64, is_crowded: bool) -> Self {
        let burst_bytes = (max_bytes / if is_crowded { 512 } else { 32 }).max(1 << 20) as f64;
        Self { burst_bytes, bytes_per_second: (burst_bytes / 8192.0).max(512.0) }
    }
}

impl Default for Pacing {
    fn default() -> Self {
        Self(Mutex::new((Pace::under(Retention::DEFAULT.max_bytes, false), HashMap::new())))
    }
}

impl Pacing {
    /// What was spent under a larger allowance does not become a debt.
    pub fn fit(&self, max_bytes: u64, is_crowded: bool) {
        let ((pace, all), new) = (&mut *self.0.lock(), Pace::under(max_bytes, is_crowded));
        if new.burst_bytes < pace.burst_bytes {
            all.values_mut().for_each(|spending| spending.bytes = spending.bytes.min(new.burst_bytes));
        }
        *pace = new;
    }

    pub fn charge(&self, who: &str, bytes: usize, now: Timestamp) {
        self.with(who, now, |spending, _| spending.bytes += bytes as f64);
    }

    /// How long the next call of `who` has to wait, and now and then a row that says so.
    pub fn wait_of(&self, who: &str, now: Timestamp) -> (Duration, Option<AllowanceSpent>) {
        self.with(who, now, |spending, Pace { burst_bytes, bytes_per_second }| {
            if spending.bytes <= burst_bytes {
                return (Duration::ZERO, None);
            }
            let wait = Duration::from_secs_f64((spending.bytes - burst_bytes) / bytes_per_second);
            if wait <= LONGEST_WAIT {
                spending.bytes += PLACE_IN_LINE_BYTES;
            }
            spending.reported_at.take_if(|at| now.duration_since(*at).abs() > REPORTED_EVERY);
            let is_news = spending.reported_at.is_none();
            spending.reported_at.get_or_insert(now);
            (wait, is_news.then_some(AllowanceSpent { bytes_per_second: bytes_per_second as u64 }))
        })
    }

    fn with<T>(&self, who: &str, now: Timestamp, change: impl FnOnce(&mut Spending, Pace) -> T) -> T {
        let (pace, all) = &mut *self.0.lock();
        let spending = all.entry(who.to_owned()).or_default();
        let seconds = now.duration_since(spending.as_of).as_secs_f64().max(0.0);
        (spending.bytes, spending.as_of) = ((spending.bytes - seconds * pace.bytes_per_second).max(0.0), now);
        change(spending, *pace)
    }
}
