//! `policy replay`.

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use serde_json::json;

use super::check;
use super::invocation::{Invocation, exit, print};
use crate::analysis::{self, Replay, Window};
use crate::audit::{Log, Row};
use crate::base::locale::{Language, say};
use crate::base::moment::since;
use crate::cli::outcome::{Failure, Outcome};
use crate::cli::terminal;
use crate::guard::Operator;
use crate::oversight::LogReader;

const SHOWN_IDS: usize = 5;

/// Decide the logged calls again under other site policies; exit 1 if any would, or might, have gone differently
#[derive(clap::Args)]
pub struct Args {
    /// A folder of site policies to use in place of the installed ones, or a file to use beside them
    candidate: PathBuf,
    /// Only calls since a time (2030-01-31T09:00:00Z) or for a span (90m, 24h, 7d)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
    /// Only calls before a time, or before so long ago
    #[arg(long, value_name = "WHEN", value_parser = since)]
    until: Option<Timestamp>,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    if args.since.zip(args.until).is_some_and(|(since, until)| since >= until) {
        return Err(Failure::usage(say!(invocation.language, "replay-empty-window")));
    }
    let candidate = invocation.sources.subject(&invocation.sources.candidate(&args.candidate)?)?;
    let window = Window { since: args.since, until: args.until };
    let (replay, kept_from) = with_decisions(invocation, args.since, |rows| {
        analysis::replay(rows, |row| row.parse().ok(), &candidate.engine, window)
    })?;
    let replay = replay?;
    // A rule with a misspelt name breaks nothing, which would otherwise pass for good news.
    let warnings = check::warnings(invocation, &candidate)?;
    if invocation.json {
        let mut report = json!(replay);
        report["warnings"] = json!(warnings);
        report["kept_from"] = json!(kept_from);
        terminal::say_json(&report)?;
    } else {
        check::print_warnings(invocation, &warnings)?;
        show(&replay, invocation.language)?;
        if let Some(at) = kept_from {
            let (log, at) = (Log::Decisions.file_name(), format!("{at:.0}"));
            print(0, &say!(invocation.language, "audit-kept-from", log = log, at = at))?;
        }
    }
    exit(replay.changed == 0 && replay.unreadable == 0 && replay.unjudged == 0)
}

/// Hands `read` the decision log from about `since` on, oldest first. Also says where the log begins, if that is later.
pub(super) fn with_decisions<T>(
    invocation: &Invocation,
    since: Option<Timestamp>,
    read: impl FnOnce(&mut dyn Iterator<Item = std::io::Result<Row>>) -> T,
) -> Result<(T, Option<Timestamp>), Failure> {
    let reader = LogReader::open(invocation.home.clone())?;
    let log = reader.logbook(&Operator::at_terminal())?.read(Log::Decisions)?;
    if log.total_bytes() == 0 {
        let home = invocation.home.root().display().to_string();
        return Err(Failure::new(say!(invocation.language, "replay-no-log", home = home)));
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::new(log.total_bytes()).with_style(style);
    let start = since.map(|since| log.before_time(since)).unwrap_or_default();
    bar.set_position(log.bytes_before(start));
    let decisions = log.oldest_first(Some(start)).filter(|row| !row.as_ref().is_ok_and(Row::is_event));
    let mut rows = decisions.inspect(|row| bar.inc(row.as_ref().map_or(0, |row| row.bytes.len() as u64 + 1)));
    let kept_from = log.kept_from()?.map(|(_, at)| at).filter(|at| since.is_none_or(|since| since < *at));
    let done = read(&mut rows);
    bar.finish_and_clear();
    Ok((done, kept_from))
}

fn show(replay: &Replay, language: Language) -> Result<(), Failure> {
    print(0, &say!(language, "replay-summary", replayed = replay.replayed, changed = replay.changed))?;
    for difference in &replay.differences {
        let (turn, first) = (&difference.turn, &difference.first);
        let [was, would_be] = [turn.was, turn.would_be].map(|one| say!(language, &format!("replay-{one}")));
        let (employee, policy, calls) = (turn.employee.as_str(), turn.policy.as_str(), difference.calls);
        print(
            2,
            &say!(
                language,
                "replay-turn",
                employee = employee,
                policy = policy,
                calls = calls,
                was = was,
                now = would_be
            ),
        )?;
        let (call, at) = (format!("{} {}", first.action, first.target), format!("{:.0}", first.at));
        print(4, &say!(language, "replay-first", call = call, at = at, id = first.id.as_str()))?;
    }
    for (policy, calls) in &replay.shadow {
        print(0, &say!(language, "replay-shadow", policy = policy.as_str(), calls = *calls))?;
    }
    for (policy, calls) in &replay.labelled {
        print(0, &say!(language, "replay-labelled", policy = policy.as_str(), calls = *calls))?;
    }
    for (policy, rows) in &replay.unjudged_by {
        let key = if policy.is_empty() { "replay-unjudged" } else { "replay-unjudged-by" };
        print(0, &say!(language, key, policy = policy.as_str(), calls = rows.calls))?;
        let shown = &rows.ids[..rows.ids.len().min(SHOWN_IDS)];
        print(2, &format!("{}{}", shown.join(" "), if rows.calls > shown.len() as u64 { " …" } else { "" }))?;
    }
    if replay.unreadable > 0 {
        print(0, &say!(language, "replay-unreadable", count = replay.unreadable))?;
    }
    Ok(())
}
