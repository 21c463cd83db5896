//! What one employee did in a stretch of time, and what was done about it, from the security log.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use super::host::Logbook;
use crate::audit::{Filter, Log, Page, SecurityEntry, Sums, TERMINAL, TERMINAL_PRINCIPAL, operator_in};
use crate::base::{EmployeeName, Refusal};
use crate::home::Preset;
use crate::shell::COMMAND_BEAT;

/// An export holds no more than this in memory.
const ROWS_AT_ONCE: usize = 10_000;
/// How far after its last row in a range a command's end is looked for, step by step.
const LOOK_AHEAD_MINUTES: [i64; 4] = [0, 10, 120, 2880];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TimelineKind {
    Command,
    /// A call of another server's tool that is not read-only.
    Tool,
    Files,
    Connection,
    Page,
    /// One that it has taken, or those that it has lost.
    Label,
    Approval,
    Refusal,
    /// What an operator did to the employee, its sessions or its workspaces.
    Operator,
}

impl TimelineKind {
    fn events(self) -> &'static [&'static str] {
        match self {
            Self::Command => &["command_started", "command_running", "command_ended"],
            // A command's or a tool's row names the files that it changed.
            Self::Files => &["files_changed", "command_ended", "tool_called"],
            Self::Connection => &["connection_closed", "connection_open"],
            Self::Page => &["page_opened"],
            Self::Label => &["label_taken", "labels_cleared"],
            Self::Tool => &["tool_called"],
            Self::Approval => {
                &["approval_requested", "approval_decided", "approval_withdrawn", "approval_client_asked"]
            }
            Self::Refusal => &["request_refused", "policy_error"],
            Self::Operator => &[
                "operator_action",
                "computer_workspace_dashboard_action",
                "computer_workspace_cli_action",
                "computer_workspace_restored",
                "computer_workspace_uploaded",
                "computer_workspace_purged",
                "computer_session_paused",
                "computer_session_resumed",
                "shell_session_action",
                "permission/preset",
                "checkpoint_restored",
            ],
        }
    }
}

#[derive(Clone, Debug)]
pub struct TimelineQuery {
    pub employee: EmployeeName,
    pub kind: Option<TimelineKind>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// One thing that happened. A command stands once, at its end or else at the last that the range has of it.
#[derive(Clone, Debug, Serialize)]
pub struct TimelineEntry {
    pub time: Timestamp,
    pub kind: TimelineKind,
    /// The command, tool, endpoint, address or action.
    pub what: String,
    /// What a refused call was about, or what an operator's action gave.
    pub target: Option<String>,
    /// A refusal's code, a card's state, or for a command without an exit code why it was stopped, or `no_end`.
    pub outcome: Option<String>,
    pub mode: Option<String>,
    pub unconfined: bool,
    pub exit_code: Option<i64>,
    pub started_at: Option<String>,
    pub duration_ms: Option<u64>,
    pub bytes_sent: Option<u64>,
    pub bytes_received: Option<u64>,
    /// The first of `path_count`.
    pub paths: Vec<String>,
    pub path_count: Option<u64>,
    pub workspace_id: Option<String>,
    /// The operator who did it.
    pub by: Option<String>,
    pub policies: Vec<String>,
    pub approval_id: Option<String>,
    /// A refusal's row in the decision log.
    pub decision: Option<String>,
    /// Its row in the security log.
    pub id: String,
}

#[derive(Debug, Default, Serialize)]
pub struct TimelineTotals {
    pub commands: u64,
    pub unconfined_commands: u64,
    pub paths_changed: u64,
    pub pages: u64,
    pub approvals: u64,
    pub refusals: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Those that were sent most come first.
    pub hosts: Vec<HostTotal>,
    /// When the counts start, if the range starts earlier.
    pub counted_from: Option<Timestamp>,
}

#[derive(Debug, Default, Serialize)]
pub struct HostTotal {
    endpoint: String,
    bytes_sent: u64,
    bytes_received: u64,
    /// The last minute in which anything was carried.
    last_at: Timestamp,
}

impl TimelineQuery {
    fn filter(&self, kind: Option<TimelineKind>) -> Filter {
        let kinds = TimelineKind::iter().filter(|one| kind.is_none_or(|kind| kind == *one));
        Filter {
            employee: Some(self.employee.to_string()),
            events: kinds.flat_map(TimelineKind::events).copied().collect(),
            since: self.since,
            until: self.until,
            ..Filter::default()
        }
    }
}

impl Logbook<'_> {
    /// Whether the log has anything of an employee of this name.
    pub fn knows(&self, employee: &EmployeeName) -> Result<bool, Refusal> {
        let (filter, mut knows) =
            (Filter { employee: Some(employee.to_string()), ..Filter::default() }, false);
        let uncounted = self.count(Log::Security, &filter, |_, _, _| knows = true)?;
        Ok(knows || uncounted.is_some())
    }

    /// Of every kind, over the whole minutes that the range touches.
    pub fn timeline_totals(&self, query: &TimelineQuery) -> Result<TimelineTotals, Refusal> {
        let (mut totals, mut hosts) = (TimelineTotals::default(), BTreeMap::<String, HostTotal>::new());
        totals.counted_from = self.count(Log::Security, &query.filter(None), |minute, gist, sums| {
            totals.paths_changed += sums.paths_changed;
            match gist.event() {
                "command_started" => {
                    totals.commands += sums.rows;
                    totals.unconfined_commands += if gist.is_unconfined { sums.rows } else { 0 };
                }
                "page_opened" => totals.pages += sums.rows,
                "approval_requested" | "approval_client_asked" => totals.approvals += sums.rows,
                "request_refused" | "policy_error" => totals.refusals += sums.rows,
                "connection_closed" | "connection_open" => {
                    let host = hosts.entry(gist.resources.first().cloned().unwrap_or_default()).or_default();
                    host.bytes_sent += sums.bytes_sent;
                    host.bytes_received += sums.bytes_received;
                    host.last_at = host.last_at.max(minute);
                }
                _ => {}
            }
        })?;
        totals.hosts = hosts.into_iter().map(|(endpoint, host)| HostTotal { endpoint, ..host }).collect();
        totals.hosts.sort_by_key(|host| Reverse(host.bytes_sent));
        totals.bytes_sent = totals.hosts.iter().map(|host| host.bytes_sent).sum();
        totals.bytes_received = totals.hosts.iter().map(|host| host.bytes_received).sum();
        Ok(totals)
    }

    /// The entries among `limit` rows, newest first.
    pub fn timeline(
        &self,
        query: &TimelineQuery,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Page<TimelineEntry>, Refusal> {
        self.timeline_page(query, cursor, limit, &mut HashSet::new())
    }

    /// Hands `take` every entry, newest first. Gives the last page, which has none.
    pub fn whole_timeline(
        &self,
        query: &TimelineQuery,
        mut take: impl FnMut(TimelineEntry) -> Result<(), Refusal>,
    ) -> Result<Page<TimelineEntry>, Refusal> {
        let (mut cursor, mut ended, mut damaged) = (None, HashSet::new(), 0);
        loop {
            let mut page = self.timeline_page(query, cursor.as_deref(), ROWS_AT_ONCE, &mut ended)?;
            page.entries.drain(..).try_for_each(&mut take)?;
            (cursor, damaged) = (page.next_cursor.take(), damaged + page.damaged);
            if cursor.is_none() {
                return Ok(Page { damaged, ..page });
            }
        }
    }

    /// `told` holds the commands that have their entry and whose start has not been met.
    fn timeline_page(
        &self,
        query: &TimelineQuery,
        cursor: Option<&str>,
        limit: usize,
        told: &mut HashSet<String>,
    ) -> Result<Page<TimelineEntry>, Refusal> {
        // A command that runs through a short range has its last row before that.
        let lead_in = query.since.and_then(|since| since.checked_sub(COMMAND_BEAT * 2).ok());
        let filter = Filter { since: lead_in, ..query.filter(query.kind) };
        let Page { entries: mut rows, next_cursor, kept_from, damaged } =
            self.page::<SecurityEntry>(&filter, cursor, limit)?;
        rows.retain(|row| {
            let sums = Sums::of(&row.details);
            let is_news = match row.event_type.as_str() {
                "command_ended" | "tool_called" if query.kind == Some(TimelineKind::Files) => {
                    sums.paths_changed > 0
                }
                "command_ended" | "command_running" => told.insert(command_of(row).to_owned()),
                "command_started" => !told.remove(command_of(row)),
                "connection_closed" if row.details.get("earlier_sent").is_some() => {
                    sums.bytes_sent + sums.bytes_received > 0
                }
                "permission/preset" => operator_in(&row.details).is_some(),
                _ => true,
            };
            is_news && (is_unended(row) || query.since.is_none_or(|since| row.timestamp >= since))
        });
        let mut ends = self.ends_of(query, &rows)?;
        let with_its_end = |row: SecurityEntry| match ends.remove(command_of(&row)) {
            // An earlier page has it.
            Some(end) if query.until.is_none_or(|until| end.timestamp < until) => None,
            Some(end) => Some(SecurityEntry { timestamp: row.timestamp, ..end }),
            None => Some(row),
        };
        let entries = rows.into_iter().filter_map(with_its_end).filter_map(entry).collect();
        let kept_from = kept_from.filter(|from| query.since.is_none_or(|since| since < *from));
        Ok(Page { entries, next_cursor, kept_from, damaged })
    }

    /// The last rows of the commands that had not ended by their row in `rows`.
    fn ends_of(
        &self,
        query: &TimelineQuery,
        rows: &[SecurityEntry],
    ) -> Result<HashMap<String, SecurityEntry>, Refusal> {
        let unended = || rows.iter().filter(|row| is_unended(row));
        let (mut wanted, mut ends): (HashSet<&str>, _) =
            (unended().map(command_of).collect(), HashMap::new());
        let Some(from) = unended().map(|row| row.timestamp).min() else { return Ok(ends) };
        for step in LOOK_AHEAD_MINUTES.windows(2) {
            let [since, until] =
                [step[0], step[1]].map(|minutes| from.checked_add(SignedDuration::from_mins(minutes)).ok());
            let filter = Filter { events: vec!["command_ended"], since, until, ..query.filter(None) };
            let found = self.page::<SecurityEntry>(&filter, None, ROWS_AT_ONCE)?.entries.into_iter();
            ends.extend(
                found
                    .filter(|row| wanted.remove(command_of(row)))
                    .map(|row| (command_of(&row).to_owned(), row)),
            );
            if wanted.is_empty() {
                break;
            }
        }
        Ok(ends)
    }
}

fn command_of(row: &SecurityEntry) -> &str {
    row.details["command_id"].as_str().unwrap_or_default()
}

fn is_unended(row: &SecurityEntry) -> bool {
    matches!(row.event_type.as_str(), "command_started" | "command_running")
}

fn entry(row: SecurityEntry) -> Option<TimelineEntry> {
    let SecurityEntry { id, timestamp: time, event_type, agent_id, details, .. } = row;
    let kind = TimelineKind::iter().find(|kind| kind.events().contains(&event_type.as_str()))?;
    let text = |names: &[&str]| names.iter().find_map(|name| details[name].as_str()).map(String::from);
    let texts = |name: &str| -> Vec<String> {
        details[name].as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
    };
    let (what, outcome) = match kind {
        TimelineKind::Command => {
            let signal = details["signal"].as_i64().map(|signal| format!("signal {signal}"));
            (
                text(&["command"]),
                text(&["stopped"])
                    .or(signal)
                    .or((event_type != "command_ended").then(|| "no_end".to_owned())),
            )
        }
        TimelineKind::Files => (text(&["tool"]), None),
        TimelineKind::Connection => (text(&["endpoint"]), None),
        TimelineKind::Page => (text(&["url"]), None),
        TimelineKind::Label if event_type == "label_taken" => (text(&["label"]), text(&["tool"])),
        TimelineKind::Label => (Some(texts("labels").join(", ")), Some("cleared".to_owned())),
        TimelineKind::Tool => (text(&["tool"]), text(&["outcome"]).filter(|outcome| outcome != "ok")),
        TimelineKind::Approval => (
            text(&["action"]),
            text(&["state", "answer"]).or(event_type.strip_prefix("approval_").map(String::from)),
        ),
        TimelineKind::Refusal => (Some(texts("actions").join(", ")), text(&["code"])),
        TimelineKind::Operator => (text(&["action"]), text(&["code", "phase"])),
    };
    let is_an_operators = kind == TimelineKind::Operator || event_type == "approval_decided";
    let by = operator_in(&details).map(String::from).or(is_an_operators.then_some(agent_id));
    let (sums, is_connection) = (Sums::of(&details), kind == TimelineKind::Connection);
    Some(TimelineEntry {
        time,
        kind,
        target: text(&["target", "share", "new_owner", "switch", "path", "value"]),
        outcome,
        mode: text(&["mode"]),
        unconfined: details["mode"] == <&str>::from(Preset::DangerFullAccess),
        exit_code: details["exit_code"].as_i64(),
        started_at: text(&["started_at"]),
        duration_ms: details["duration_ms"].as_u64(),
        bytes_sent: is_connection.then_some(sums.bytes_sent),
        bytes_received: is_connection.then_some(sums.bytes_received),
        paths: texts("paths"),
        path_count: details["path_count"].as_u64(),
        workspace_id: text(&["workspace_id", "resource"]).filter(|id| id.starts_with("ws-")),
        by: by.map(|name| if name == TERMINAL { TERMINAL_PRINCIPAL.to_owned() } else { name }),
        policies: texts("policies").into_iter().chain(text(&["policy"])).collect(),
        approval_id: text(&["approval_id"]),
        decision: text(&["decision"]),
        what: what.unwrap_or_else(|| event_type.clone()),
        id,
    })
}
