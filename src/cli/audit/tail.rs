//! `audit tail`. It never leaves out a matching row without saying so.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use jiff::Timestamp;

use super::view::{Shown, View, remark};
use crate::audit::{Filter, Log, Position, Row, Snapshot};
use crate::base::locale::{Language, say};
use crate::base::moment::{is_between, since};
use crate::cli::outcome::{Exit, Failure, Outcome};
use crate::cli::terminal;
use crate::oversight::Logbook;

const LATEST_ROWS: usize = 20;
const POLL: Duration = Duration::from_millis(200);

/// Show the latest rows of both logs, or all of a range, oldest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest audit tail --follow --denied
  cedarchest audit tail --agent assistant --action write --since 2h --until 1h
  cedarchest audit tail --log security --after 0 --json")]
pub struct Args {
    /// Show at most so many rows: the latest, or with --after the next [default: 20, or all of a range]
    #[arg(short = 'n', long, value_parser = clap::value_parser!(u32).range(0..=100_000))]
    lines: Option<u32>,
    /// Keep printing rows as they are appended, through rotations
    #[arg(short, long)]
    follow: bool,
    /// Only one of the logs
    #[arg(long, value_enum)]
    log: Option<Which>,
    /// Only this employee or operator
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this action, or this type of security event
    #[arg(long, visible_alias = "event")]
    action: Option<String>,
    /// Only what this policy decided, or matched as a shadow
    #[arg(long, value_name = "ID")]
    policy: Option<String>,
    /// Only this workspace, session or host
    #[arg(long, visible_alias = "workspace", value_name = "ID")]
    resource: Option<String>,
    /// Only decisions that were not allowed, and security rows above `info`
    #[arg(long)]
    denied: bool,
    /// Only rows since a time (2030-01-31T09:00:00Z) or for a span (90m, 2h, 7d)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Only rows before a time, or before so long ago
    #[arg(long, value_name = "WHEN", value_parser = since, conflicts_with = "follow")]
    until: Option<Timestamp>,
    /// Every row whose `seq` is higher than this, routine ones too; in a fleet, of this machine alone
    #[arg(long, value_name = "SEQ", requires = "log")]
    after: Option<u64>,
    /// Include routine decisions: allowed heartbeats, maintenance and operators' looks
    #[arg(long)]
    all: bool,
    /// Print each row whole, as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Which {
    Decisions,
    Security,
}

/// A stretch of the logs.
#[derive(Clone, Copy, Default, PartialEq)]
struct Range {
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    after: Option<u64>,
}

impl Range {
    /// A damaged row may lie anywhere.
    fn holds(self, row: &Row) -> bool {
        let is_in_time = |at| is_between(at, self.since, self.until);
        row.timestamp().is_none_or(is_in_time)
            && row.seq().zip(self.after).is_none_or(|(seq, after)| seq > after)
    }

    fn start_in(self, log: &Snapshot) -> io::Result<Position> {
        let by_seq = self.after.map(|seq| log.before_seq(seq)).transpose()?;
        Ok(by_seq.max(self.since.map(|since| log.before_time(since))).unwrap_or_default())
    }

    /// Whether it would take in rows before the one with this number and time.
    fn reaches_before(self, (seq, at): (u64, Timestamp)) -> bool {
        self.after.is_none_or(|after| after < seq - 1) && self.since.is_none_or(|since| since < at)
    }
}

pub fn run(logs: &Logbook, language: Language, args: Args) -> Outcome {
    let range = Range { since: args.since, until: args.until, after: args.after };
    if args.since.zip(args.until).is_some_and(|(since, until)| since >= until) {
        return Err(Failure::usage(say!(language, "replay-empty-window")));
    }
    let filter = Filter {
        principal: args.agent,
        action: args.action,
        refused: args.denied,
        policy: args.policy,
        resource: args.resource,
        // Whoever resumes from a number counts on every row after it.
        routine: args.all || args.after.is_some(),
        ..Filter::default()
    };
    let view = View { filter, json: args.json, language, routine: 0.into() };
    let chosen: &[Log] = match args.log {
        None => &Log::ALL,
        Some(Which::Decisions) => &[Log::Decisions],
        Some(Which::Security) => &[Log::Security],
    };
    // Each machine of a fleet counts its own rows.
    let read = |log| if range.after.is_some() { logs.read_own(log) } else { logs.read(log) };
    let snapshots = chosen.iter().map(|&log| Ok((log, read(log)?))).collect::<io::Result<Vec<_>>>()?;
    let count = args.lines.map(|lines| lines as usize);
    if args.follow && args.after.is_some() && count.is_some() {
        return Err(Failure::usage(say!(language, "audit-follow-with-limit")));
    }
    for (after, (log, snapshot)) in args.after.into_iter().zip(&snapshots) {
        // Silence would pass for "nothing new", until the log had grown back to that number.
        let last =
            snapshot.newest_first(None).find_map(|row| row.map(|row| row.seq()).transpose()).transpose()?;
        if after > last.unwrap_or(0) {
            let last = last.unwrap_or(0);
            return Err(Failure::new(say!(
                language,
                "audit-after-the-end",
                log = log.file_name(),
                last = last,
                after = after
            )));
        }
    }
    if range == Range::default() {
        print_latest(&view, &snapshots, count.unwrap_or(LATEST_ROWS))?;
    } else {
        print_range(&view, &snapshots, range, count)?;
    }
    if !args.follow {
        return Ok(Exit::Done);
    }

    let mut followed: Vec<_> = snapshots.into_iter().map(|(log, snapshot)| (log, snapshot.end())).collect();
    loop {
        std::thread::sleep(POLL);
        let mut streams = Vec::new();
        for (log, position) in &mut followed {
            let snapshot = read(*log)?;
            // If the log was replaced by a shorter one, all of that is new.
            let from = Some(*position).filter(|position| *position <= snapshot.end());
            let range = if from.is_some() { range } else { Range { after: None, ..range } };
            streams.push(shown(&view, *log, snapshot.oldest_first(from), range));
            *position = snapshot.end();
        }
        by_time(streams).try_for_each(|line| terminal::say(line?))?;
    }
}

fn print_latest(view: &View, logs: &[(Log, Snapshot)], count: usize) -> Result<(), Failure> {
    let mut streams = Vec::new();
    for (log, snapshot) in logs {
        // One more than is shown tells whether there are more.
        let latest = shown(view, *log, snapshot.newest_first(None), Range::default()).take(count + 1);
        streams.push(latest.collect::<Vec<_>>().into_iter().rev());
    }
    let lines = by_time(streams).collect::<io::Result<Vec<_>>>()?;
    lines[lines.len().saturating_sub(count)..].iter().try_for_each(terminal::say)?;
    if lines.len() > count && count > 0 {
        remark(&say!(view.language, "audit-more-rows", shown = count));
    }
    Ok(())
}

fn print_range(
    view: &View,
    logs: &[(Log, Snapshot)],
    range: Range,
    count: Option<usize>,
) -> Result<(), Failure> {
    let mut streams = Vec::new();
    for (log, snapshot) in logs {
        if let Some((_, at)) = snapshot.kept_from()?.filter(|first| range.reaches_before(*first)) {
            remark(&say!(view.language, "audit-kept-from", log = log.file_name(), at = format!("{at:.0}")));
        }
        streams.push(shown(view, *log, snapshot.oldest_first(Some(range.start_in(snapshot)?)), range));
    }
    let mut lines = by_time(streams);
    match count {
        None => lines.try_for_each(|line| terminal::say(line?))?,
        Some(count) if range.after.is_some() => {
            lines.by_ref().take(count).try_for_each(|line| terminal::say(line?))?;
            if lines.next().transpose()?.is_some() {
                remark(&say!(view.language, "audit-later-rows", shown = count));
            }
        }
        Some(count) => {
            let (mut latest, mut total) = (VecDeque::new(), 0_usize);
            for line in lines {
                latest.push_back(line?);
                total += 1;
                latest.drain(..latest.len().saturating_sub(count));
            }
            latest.iter().try_for_each(terminal::say)?;
            if total > count {
                remark(&say!(
                    view.language,
                    "audit-some-rows",
                    shown = count,
                    total = total,
                    left = total - count
                ));
            }
        }
    }
    if view.routine.get() > 0 {
        remark(&say!(view.language, "audit-routine-rows", count = view.routine.get()));
    }
    Ok(())
}

fn shown(
    view: &View,
    log: Log,
    rows: impl Iterator<Item = io::Result<Row>>,
    range: Range,
) -> impl Iterator<Item = io::Result<Shown>> {
    rows.filter_map(move |row| row.map(|row| range.holds(&row).then(|| view.show(log, &row))?).transpose())
}

/// Merges the logs' lines. Those of one log stay in its order, whatever the clock did.
fn by_time(
    streams: Vec<impl Iterator<Item = io::Result<Shown>>>,
) -> impl Iterator<Item = io::Result<String>> {
    let mut streams: Vec<_> = streams.into_iter().map(Iterator::peekable).collect();
    std::iter::from_fn(move || {
        let heads =
            streams.iter_mut().filter_map(|it| Some((it.peek()?.as_ref().ok().map(|(at, _)| *at), it)));
        Some(heads.min_by_key(|(at, _)| *at)?.1.next()?.map(|(_, line)| line))
    })
}
