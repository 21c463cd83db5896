//! `audit tail`. Whatever an agent put in a row reaches the terminal as text.

use std::io::{self, Write};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::audit::{DecisionEntry, Entry, Filter, Log, Position, Row, SecurityEntry};
use crate::base::locale::{Language, say};
use crate::cli::moment::since;
use crate::cli::outcome::{Exit, Failure, Outcome};
use crate::cli::terminal;
use crate::oversight::Logbook;

const POLL: Duration = Duration::from_millis(200);

/// Show the latest rows of both logs, oldest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest audit tail --follow --denied
  cedarchest audit tail --agent assistant --action write --since 2h -n 100
  cedarchest audit tail --log security --json")]
pub struct Args {
    /// How many rows to show
    #[arg(short = 'n', long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(0..=100_000))]
    lines: u32,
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

pub fn run(logs: &Logbook, language: Language, args: Args) -> Outcome {
    let filter = Filter {
        principal: args.agent,
        action: args.action,
        verdict: None,
        refused: args.denied,
        policy: args.policy,
        resource: args.resource,
        since: args.since,
        routine: args.all,
    };
    let view = View { filter, json: args.json, language };
    let chosen: &[Log] = match args.log {
        None => &Log::ALL,
        Some(Which::Decisions) => &[Log::Decisions],
        Some(Which::Security) => &[Log::Security],
    };

    let count = args.lines as usize;
    let (mut shown, mut followed) = (Vec::new(), Vec::new());
    for &log in chosen {
        let snapshot = logs.read(log)?;
        let latest =
            snapshot.newest_first(None).filter_map(|row| row.map(|row| view.show(log, &row)).transpose());
        shown.extend(latest.take(count).collect::<io::Result<Vec<_>>>()?.into_iter().rev());
        followed.push((log, snapshot.end()));
    }
    print_in_order(shown, count)?;

    if !args.follow {
        return Ok(Exit::Done);
    }
    loop {
        std::thread::sleep(POLL);
        let mut shown = Vec::new();
        for (log, position) in &mut followed {
            let snapshot = logs.read(*log)?;
            if snapshot.end() < *position {
                // The log was replaced by a shorter one, all of which is new.
                *position = Position::default();
            }
            for row in snapshot.oldest_first(Some(*position)) {
                shown.extend(view.show(*log, &row?));
            }
            *position = snapshot.end();
        }
        print_in_order(shown, usize::MAX)?;
    }
}

fn print_in_order(mut shown: Vec<(Timestamp, String)>, count: usize) -> Result<(), Failure> {
    shown.sort_by_key(|(at, _)| *at);
    shown[shown.len().saturating_sub(count)..].iter().try_for_each(|(_, line)| terminal::say(line))
}

struct View {
    filter: Filter,
    json: bool,
    language: Language,
}

impl View {
    /// The row's time and its line for the terminal, if the filter lets it through.
    fn show(&self, log: Log, row: &Row) -> Option<(Timestamp, String)> {
        let (at, summary) = match log {
            Log::Decisions => self.entry(row).map(|it: DecisionEntry| (it.timestamp, decision_line(&it)))?,
            Log::Security => self.entry(row).map(|it: SecurityEntry| (it.timestamp, security_line(&it)))?,
        };
        let line = if self.json {
            terminal::safe_json(&String::from_utf8_lossy(row.bytes.trim_ascii()))
        } else {
            terminal::line(&format!("{at:.0}  {summary}"))
        };
        Some((at, line))
    }

    fn entry<E: Entry>(&self, row: &Row) -> Option<E> {
        let entry = E::of(row).inspect_err(|_| {
            let _ =
                writeln!(io::stderr(), "{}", say!(self.language, "audit-skipped", file = E::LOG.file_name()));
        });
        entry.ok().filter(|entry| entry.matches(&self.filter))
    }
}

fn decision_line(entry: &DecisionEntry) -> String {
    let DecisionEntry { verdict, principal, resource, .. } = entry;
    let mut line = format!("{:<8} {}  {}", <&str>::from(verdict), principal.id, entry.actions.join("+"));
    if resource.kind != "Gateway" {
        line += &format!("  {}", resource.id);
    }
    if let Some(target) = entry.paths.first().or(entry.command.as_ref()) {
        line += &format!("  {target}");
    }
    if entry.path_count > 1 {
        line += &format!(" (+{})", entry.path_count - 1);
    }
    if let Some(code) = entry.code {
        line += &format!("  {code} [{}]", entry.policies.join(", "));
    }
    if !entry.shadow.is_empty() {
        line += &format!("  shadow [{}]", entry.shadow.join(", "));
    }
    format!("{line}  id={}", entry.id)
}

/// Text other than a plain word keeps its JSON quotes, so it cannot pose as further details.
fn security_line(entry: &SecurityEntry) -> String {
    let mut line = format!("{:<8} {}  {} ", entry.severity, entry.agent_id, entry.event_type);
    let is_word =
        |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    for (name, value) in entry.details.as_object().into_iter().flatten() {
        match value {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::String(text) if is_word(text) => line += &format!(" {name}={text}"),
            value => line += &format!(" {name}={value}"),
        }
    }
    line.trim_end().to_owned()
}
