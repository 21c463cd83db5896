//! The two logs as lists, and decisions over time as a chart.

use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::audit::{Bucket, DecisionEntry, Filter, SecurityEntry, Tally};
use crate::base::Refusal;
use crate::dashboard::visit::{PageResult, Visit};
use crate::oversight::Logbook;
use crate::policy::Verdict;

pub(super) struct Span {
    name: &'static str,
    pub minutes: u16,
    pub bars: u16,
}

const HOUR: Span = Span { name: "hour", minutes: 1, bars: 60 };
pub(super) const DAY: Span = Span { name: "day", minutes: 30, bars: 48 };
const WEEK: Span = Span { name: "week", minutes: 180, bars: 56 };

pub(super) fn activity(visit: &Visit) -> PageResult {
    let (query, logbook) = (&visit.query, visit.gateway.oversight.logbook(&visit.operator)?);
    let verdicts = [Verdict::Allow, Verdict::Ask, Verdict::Deny];
    let filter = Filter {
        principal: query.parse("who")?,
        action: query.parse("action")?,
        resource: query.parse("resource")?,
        policy: query.parse("policy")?,
        verdict: verdicts.into_iter().find(|verdict| verdict.to_string() == query.text("verdict")),
        routine: query.get("routine").is_some(),
        ..Filter::default()
    };
    let cursor = query.get("cursor");
    let values = match query.text("log") {
        "security" => context! { log => Serde(logbook.page::<SecurityEntry>(&filter, cursor)?) },
        _ => context! {
            log => Serde(logbook.page::<DecisionEntry>(&filter, cursor)?),
            chart => chart(visit, &logbook)?,
        },
    };
    visit.show("activity.html", values)
}

pub(super) fn chart(visit: &Visit, logbook: &Logbook) -> Result<Value, Refusal> {
    let span = [DAY, WEEK].into_iter().find(|span| span.name == visit.query.text("span")).unwrap_or(HOUR);
    let bars = logbook.buckets(span.minutes, span.bars)?;
    let tallest = bars.iter().map(|bar| bar.counts.allowed + bar.counts.denied).max().unwrap_or(0);
    let starts_late = |from: &_| bars.first().is_some_and(|first| first.start < *from);
    let from = Serde(logbook.tally(Tally::counted_from)?.filter(starts_late));
    Ok(
        context! { from, span => span.name, top => axis_top(tallest), total => total(&bars), bars => Serde(&bars) },
    )
}

pub(super) fn total(bars: &[Bucket]) -> Value {
    context! {
        allowed => bars.iter().map(|bar| bar.counts.allowed).sum::<u64>(),
        denied => bars.iter().map(|bar| bar.counts.denied).sum::<u64>(),
    }
}

/// A round, even number that is at least `tallest`, so that the middle of the axis is whole too.
fn axis_top(tallest: u64) -> u64 {
    tallest.max(4).next_multiple_of(2 * 10_u64.pow((tallest / 4).max(1).ilog10()))
}
