//! `policy learn`. The policy goes to standard output, and what was shown of it to standard error.

use jiff::Timestamp;
use serde_json::json;

use super::invocation::{Invocation, exit};
use super::replay::with_decisions;
use crate::analysis::{self, Change, Lesson, Logged, Pupil, Window};
use crate::base::locale::say;
use crate::base::moment::since;
use crate::base::{EmployeeName, TeamName};
use crate::cli::outcome::{Failure, Outcome};
use crate::cli::terminal;
use crate::policy::Source;

/// Print the site policy that allows what an employee or a team has done, and no more; then replay it and diff it
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("pupil").required(true))]
pub struct Args {
    /// The employee to learn it for
    #[arg(long, group = "pupil", value_name = "NAME")]
    agent: Option<EmployeeName>,
    /// Or the team
    #[arg(long, group = "pupil", value_name = "NAME")]
    team: Option<TeamName>,
    /// Only from calls since a time (2030-01-31T09:00:00Z) or for a span (90m, 24h, 7d)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    since: Option<Timestamp>,
}

pub(super) fn run(invocation: &Invocation, Args { agent, team, since }: Args) -> Outcome {
    let Invocation { sources, language, .. } = invocation;
    let pupil = agent
        .map(Pupil::Employee)
        .or(team.map(Pupil::Team))
        .ok_or_else(|| Failure::usage("--agent or --team"))?;
    let (prefix, mut site) = (pupil.prefix(), sources.installed()?);
    let (installed, mut lesson, mut last) = (sources.subject(&site)?, Lesson::new(pupil), None);
    let learn = |rows: &mut dyn Iterator<Item = std::io::Result<crate::audit::Row>>| {
        for row in rows {
            let Ok(logged) = row?.parse::<Logged>() else { continue };
            last = last.max(Some(logged.timestamp));
            if since.is_none_or(|since| logged.timestamp >= since) {
                lesson.take(&logged, &installed.engine);
            }
        }
        Ok::<_, std::io::Error>(())
    };
    with_decisions(invocation, since, learn)?.0?;
    if lesson.calls == 0 {
        return Err(Failure::new(say!(language, "learn-nothing")));
    }
    // It takes the place of one that was learned earlier.
    let earlier: Vec<&str> =
        installed.engine.rules().iter().filter(|it| it.id.starts_with(&prefix)).map(|it| &*it.text).collect();
    site.iter_mut().for_each(|file| {
        file.text = earlier.iter().fold(file.text.clone(), |text, rule| text.replace(rule, ""))
    });
    let policy = lesson.policy();
    site.push(Source::new("learned.cedar", &policy));
    let candidate = sources.subject(&site)?;

    // Calls that have come in since were not learned from.
    let window =
        Window { since, until: last.and_then(|at| at.checked_add(jiff::SignedDuration::from_nanos(1)).ok()) };
    let replay = with_decisions(invocation, since, |rows| {
        analysis::replay(rows, |row| row.parse().ok(), &candidate.engine, window)
    })?
    .0?;
    let breaks = |it: &&_| {
        let analysis::Difference { turn, .. } = it;
        turn.policy.starts_with(&prefix) && matches!(turn.was, "allow" | "withhold")
    };
    let broken: u64 = replay.differences.iter().filter(breaks).map(|it| it.calls).sum();
    let unjudged: u64 =
        replay.unjudged_by.iter().filter(|(id, _)| id.starts_with(&prefix)).map(|(_, it)| it.calls).sum();
    let diffs = match analysis::diff(&installed, &candidate.engine, *language) {
        Err(analysis::Error::NoSolver(_)) => None,
        diffs => Some(diffs.map_err(|error| invocation.solver_failure(error))?),
    };
    let changed = |wanted: &[Change]| {
        let all = diffs.iter().flatten().filter(|diff| wanted.contains(&diff.change));
        all.map(|diff| diff.action.as_str()).collect::<Vec<_>>()
    };
    let (narrowed, widened) = (changed(&[Change::Less]), changed(&[Change::More, Change::Both]));
    if invocation.json {
        terminal::say_json(&json!({
            "policy": policy, "calls": lesson.calls, "replayed": replay.replayed, "broken": broken, "unjudged": unjudged,
            "allows_more": diffs.as_ref().map(|_| !widened.is_empty()), "narrowed": narrowed,
        }))?;
    } else {
        terminal::say(policy.trim_end())?;
        let of_diff = match (&diffs, widened.is_empty()) {
            (None, _) => say!(language, "learn-no-solver"),
            (_, true) => say!(language, "learn-narrows", count = narrowed.len()),
            (_, false) => say!(language, "learn-widens", actions = widened.join(", ")),
        };
        terminal::tell(say!(language, "learn-replayed", replayed = replay.replayed, broken = broken));
        (unjudged > 0).then(|| terminal::tell(say!(language, "replay-unjudged", calls = unjudged)));
        terminal::tell(of_diff);
        terminal::tell(say!(language, if earlier.is_empty() { "learn-next" } else { "learn-next-again" }));
    }
    exit(broken == 0 && widened.is_empty())
}
