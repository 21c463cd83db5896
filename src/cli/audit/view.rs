//! A row as one line. Whatever an agent put in it reaches the terminal as text.

use std::cell::Cell;
use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::Value;

use crate::audit::{DecisionEntry, Entry, Filter, Gist, Log, Row, SecurityEntry};
use crate::base::locale::{Language, say};
use crate::cli::terminal;

/// A row's time and its line.
pub(super) type Shown = (Timestamp, String);

pub(super) struct View {
    pub filter: Filter,
    pub json: bool,
    pub language: Language,
    /// How many rows were left out only for being routine.
    pub routine: Cell<u64>,
}

impl View {
    /// `None` unless the filter lets the row through.
    pub fn show(&self, log: Log, row: &Row) -> Option<Shown> {
        let damaged = |_: &io::Error| remark(&say!(self.language, "audit-skipped", file = log.file_name()));
        let (gist, _) = Gist::of(log, row).inspect_err(damaged).ok()?;
        if !self.filter.admits(&gist) {
            let is_routine = Filter { routine: true, ..self.filter.clone() }.admits(&gist);
            self.routine.update(|count| count + u64::from(is_routine));
            return None;
        }
        let summary = match gist.verdict {
            Some(_) => DecisionEntry::of(row).map(|it| (it.timestamp, decision_line(&it))),
            None => SecurityEntry::of(row).map(|it| (it.timestamp, security_line(&it))),
        };
        let (at, summary) = summary.inspect_err(damaged).ok()?;
        let line = if self.json {
            terminal::safe_json(&String::from_utf8_lossy(row.with_headline().trim_ascii()))
        } else {
            terminal::line(&format!("{at:.0}  {summary}"))
        };
        Some((at, line))
    }
}

/// Says something about the rows where no program takes it for one.
pub(super) fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn decision_line(entry: &DecisionEntry) -> String {
    let DecisionEntry { verdict, principal, resource, .. } = entry;
    let mut line = format!("{:<8} {}  {}", <&str>::from(verdict), principal.id, entry.actions.join("+"));
    if entry.unconfined {
        line += "  UNCONFINED";
    }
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
