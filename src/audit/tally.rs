//! Counts of decisions over time and by policy. Each row is read once, however often the counts are asked for.

use std::collections::{BTreeMap, VecDeque};
use std::io;

use jiff::Timestamp;
use serde::Serialize;

use super::entry::{DecisionEntry, Entry};
use super::position::Position;
use super::read::Snapshot;
use crate::policy::Verdict;

/// Counts by the minute are kept for a little over the longest span, a week.
const KEPT_MINUTES: usize = 8 * 24 * 60;
const KEPT_DENIALS: usize = 5;
/// Counting starts this many files back, since a page waits for it.
const COUNTED_FILES: usize = 8;

/// How many decisions had each verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub allowed: u64,
    pub asked: u64,
    pub denied: u64,
}

impl Counts {
    fn count(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Allow => &mut self.allowed,
            Verdict::Ask => &mut self.asked,
            Verdict::Deny => &mut self.denied,
        } += 1;
    }
}

/// The decisions of one stretch of time, routine ones aside.
#[derive(Debug, Clone, Serialize)]
pub struct Bucket {
    pub start: Timestamp,
    #[serde(flatten)]
    pub counts: Counts,
}

/// How often a policy decided, and how often it would have if it were not a shadow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Hits {
    pub decided: u64,
    pub shadowed: u64,
    /// Those of `shadowed` that were allowed: what a shadow `forbid` would have stopped.
    pub shadowed_allowed: u64,
}

/// Running counts over the decision log.
#[derive(Debug, Default)]
pub struct Tally {
    read_to: Position,
    counted_from: Option<Timestamp>,
    minutes: BTreeMap<i64, Counts>,
    hits: BTreeMap<String, Hits>,
    denials: VecDeque<DecisionEntry>,
    pulse: u64,
}

impl Tally {
    /// Counts the rows that `snapshot` has beyond those already counted.
    pub fn catch_up(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        if snapshot.end() < self.read_to {
            // The log was replaced by a shorter one.
            *self = Self::default();
        }
        if let Some(start) = snapshot.before_newest_files(COUNTED_FILES).filter(|start| *start > self.read_to)
        {
            let first = snapshot.oldest_first(Some(start)).next().transpose()?;
            *self = Self {
                read_to: start,
                counted_from: first.and_then(|row| row.timestamp()),
                ..Self::default()
            };
        }
        for row in snapshot.oldest_first(Some(self.read_to)) {
            let row = row?;
            self.read_to = row.end();
            if let Ok(entry) = DecisionEntry::of(&row) {
                self.count(entry);
            }
        }
        Ok(())
    }

    fn count(&mut self, entry: DecisionEntry) {
        if !entry.is_routine() {
            self.minutes.entry(minute_of(entry.timestamp)).or_default().count(entry.verdict);
            if self.minutes.len() > KEPT_MINUTES {
                self.minutes.pop_first();
            }
        }
        if entry.verdict == Verdict::Deny {
            self.denials.push_front(entry.clone());
            self.denials.truncate(KEPT_DENIALS);
        }
        self.pulse += u64::from(!matches!(entry.principal.kind.as_str(), "Operator" | "Scraper"));
        entry.policies.into_iter().for_each(|id| self.hits.entry(id).or_default().decided += 1);
        for id in entry.shadow {
            let hits = self.hits.entry(id).or_default();
            hits.shadowed += 1;
            hits.shadowed_allowed += u64::from(entry.verdict == Verdict::Allow);
        }
    }

    /// When the counts start, if the log has older rows.
    pub fn counted_from(&self) -> Option<Timestamp> {
        self.counted_from
    }

    /// The last few denials, newest first.
    pub fn latest_denials(&self) -> Vec<DecisionEntry> {
        self.denials.iter().cloned().collect()
    }

    /// Grows with every decision but an operator's or a scraper's, so a page that watches it does not move it.
    pub fn pulse(&self) -> u64 {
        self.pulse
    }

    /// `count` buckets of `minutes` each, oldest first; the last one holds `now`.
    pub fn buckets(&self, now: Timestamp, minutes: u16, count: u16) -> Vec<Bucket> {
        let width = i64::from(minutes.max(1));
        let last = minute_of(now).div_euclid(width);
        let bucket = |index: i64| {
            let mut counts = Counts::default();
            for (_, minute) in self.minutes.range(index * width..(index + 1) * width) {
                counts.allowed += minute.allowed;
                counts.asked += minute.asked;
                counts.denied += minute.denied;
            }
            Some(Bucket { start: Timestamp::from_second(index * width * 60).ok()?, counts })
        };
        (last + 1 - i64::from(count)..=last).filter_map(bucket).collect()
    }

    /// The hits of each policy that has any.
    pub fn hits(&self) -> &BTreeMap<String, Hits> {
        &self.hits
    }
}

fn minute_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(60)
}
