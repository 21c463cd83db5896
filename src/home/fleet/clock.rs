//! The database's time, as last heard and counted on from there. A machine's own wall clock has no say in a fleet.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::base::Clock;

/// A slow answer tells a time that has passed. Less than this is taken for one, so that time does not run backwards.
const JITTER: SignedDuration = SignedDuration::from_secs(1);

#[derive(Default)]
pub struct DatabaseClock(Mutex<Option<(Timestamp, Instant)>>);

impl DatabaseClock {
    pub(super) fn set(&self, now_us: i64) {
        let (heard, mut last) = (Timestamp::from_microsecond(now_us).unwrap_or_default(), self.0.lock());
        let is_late = |(then, at): (Timestamp, Instant)| {
            (SignedDuration::ZERO..JITTER).contains(&(then + at.elapsed()).duration_since(heard))
        };
        if !last.is_some_and(is_late) {
            *last = Some((heard, Instant::now()));
        }
    }
}

impl Clock for DatabaseClock {
    fn now(&self) -> Timestamp {
        self.0.lock().map_or_else(Timestamp::now, |(then, at)| then + at.elapsed())
    }
}
