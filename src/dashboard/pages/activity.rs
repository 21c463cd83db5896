//! The two logs as lists, and decisions over time as a chart.

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;

use crate::audit::{DecisionEntry, Filter, Log, SecurityEntry};
use crate::base::Refusal;
use crate::dashboard::visit::{PageResult, Visit};
use crate::oversight::Logbook;
use crate::policy::Verdict;

const PAGE_ROWS: usize = 50;
/// For a range that has a start.
const MAX_BARS: i64 = 60;
/// Each with its bars, and the minutes of one.
const SPANS: [(&str, i64, i64); 3] = [("hour", 60, 1), ("day", 48, 30), ("week", 56, 180)];

/// The decisions of one stretch of time.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Bar {
    start: Timestamp,
    pub allowed: u64,
    asked: u64,
    pub denied: u64,
}

impl Bar {
    pub fn count(&mut self, verdict: Option<Verdict>, rows: u64) {
        match verdict {
            Some(Verdict::Allow) => self.allowed += rows,
            Some(Verdict::Ask) => self.asked += rows,
            Some(Verdict::Deny) => self.denied += rows,
            None => {}
        }
    }
}

pub(super) fn activity(visit: &Visit) -> PageResult {
    let (query, logbook) = (&visit.query, visit.gateway.oversight.logbook(&visit.operator)?);
    let (verdicts, [since, until]) = ([Verdict::Allow, Verdict::Ask, Verdict::Deny], visit.time_range()?);
    let filter = Filter {
        principal: query.parse("who")?,
        action: query.parse("action")?,
        resource: query.parse("resource")?,
        policy: query.parse("policy")?,
        verdict: verdicts.into_iter().find(|verdict| verdict.to_string() == query.text("verdict")),
        routine: query.get("routine").is_some(),
        folds: true,
        since,
        until,
        ..Filter::default()
    };
    let cursor = query.get("cursor");
    let values = match query.text("log") {
        "security" => context! { log => Serde(logbook.page::<SecurityEntry>(&filter, cursor, PAGE_ROWS)?) },
        _ => context! {
            log => Serde(logbook.page::<DecisionEntry>(&filter, cursor, PAGE_ROWS)?),
            chart => chart(visit, &logbook, &filter)?,
        },
    };
    visit.show("activity.html", context! { since => Serde(since), until => Serde(until), ..values })
}

/// Of the decisions that pass `filter`. Where that has no start, the query's `span` says how far back it goes.
pub(super) fn chart(visit: &Visit, logbook: &Logbook, filter: &Filter) -> Result<Value, Refusal> {
    let minute = |at: Timestamp| at.as_millisecond().div_euclid(60_000);
    let at = |minute: i64| Timestamp::from_second(minute * 60).unwrap_or_default();
    let last = filter
        .until
        .map_or(minute(visit.gateway.guard.now()), |until| (until.as_millisecond() - 1).div_euclid(60_000));
    let (span, bars, width) =
        SPANS.into_iter().find(|(name, ..)| *name == visit.query.text("span")).unwrap_or(SPANS[0]);
    let (first, bars, width) = match filter.since.map(minute) {
        Some(first) => {
            let minutes = (last - first + 1).max(1);
            let width = (minutes + MAX_BARS - 1) / MAX_BARS;
            (first, (minutes + width - 1) / width, width)
        }
        None => ((last.div_euclid(width) + 1 - bars) * width, bars, width),
    };
    let mut bars: Vec<Bar> =
        (0..bars).map(|bar| Bar { start: at(first + bar * width), ..Bar::default() }).collect();
    let (shown, mut total) = (Filter { since: Some(at(first)), ..filter.clone() }, Bar::default());
    let from = logbook.count(Log::Decisions, &shown, |time, gist, sums| {
        if let Some(bar) =
            usize::try_from((minute(time) - first) / width).ok().and_then(|bar| bars.get_mut(bar))
        {
            bar.count(gist.verdict, sums.rows);
            total.count(gist.verdict, sums.rows);
        }
    })?;
    let tallest = bars.iter().map(|bar| bar.allowed + bar.asked + bar.denied).max().unwrap_or(0);
    Ok(context! {
        from => Serde(from),
        span => filter.since.is_none().then_some(span),
        in_days => last - first > 48 * 60,
        until => Serde(filter.until),
        ticks => Serde((0..4).map(|quarter| at(first + bars.len() as i64 * width * quarter / 4)).collect::<Vec<_>>()),
        top => axis_top(tallest),
        total => Serde(total),
        bars => Serde(&bars),
    })
}

/// A round, even number that is at least `tallest`, so that the middle of the axis is whole too.
fn axis_top(tallest: u64) -> u64 {
    tallest.max(4).next_multiple_of(2 * 10_u64.pow((tallest / 4).max(1).ilog10()))
}
