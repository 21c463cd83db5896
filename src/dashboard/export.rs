//! A timeline as a file, of any length.

use std::io::{self, BufWriter, Write};

use serde_json::{Value, json};

use crate::base::Refusal;
use crate::base::text::{BOM, spell_out};
use crate::oversight::{Logbook, TimelineQuery};

const COLUMNS: [&str; 20] = [
    "time",
    "kind",
    "what",
    "target",
    "outcome",
    "mode",
    "unconfined",
    "exit_code",
    "started_at",
    "duration_ms",
    "bytes_sent",
    "bytes_received",
    "paths",
    "path_count",
    "workspace_id",
    "by",
    "policies",
    "approval_id",
    "decision",
    "id",
];

pub(super) fn csv(logbook: &Logbook, query: &TimelineQuery, into: impl Write) -> Result<(), Refusal> {
    let mut into = BufWriter::new(into);
    // Without it Excel does not take the file for UTF-8.
    into.write_all(BOM.as_bytes()).map_err(failed)?;
    let mut table = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(into);
    table.write_record(COLUMNS).map_err(failed)?;
    logbook.whole_timeline(query, |entry| {
        let entry = json!(entry);
        table.write_record(COLUMNS.map(|column| cell(&entry[column]))).map_err(failed)
    })?;
    table.flush().map_err(failed)
}

pub(super) fn json(logbook: &Logbook, query: &TimelineQuery, into: impl Write) -> Result<(), Refusal> {
    let (mut into, mut comma) = (BufWriter::new(into), "");
    let [employee, since, until] = [json!(query.employee), json!(query.since), json!(query.until)];
    write!(into, r#"{{"employee":{employee},"since":{since},"until":{until},"entries":["#).map_err(failed)?;
    let last = logbook.whole_timeline(query, |entry| {
        write!(into, "{}\n{}", std::mem::replace(&mut comma, ","), json!(entry)).map_err(failed)
    })?;
    let (totals, kept_from) = (json!(logbook.timeline_totals(query)?), json!(last.kept_from));
    writeln!(into, r#"],"totals":{totals},"kept_from":{kept_from},"damaged":{}}}"#, last.damaged)
        .map_err(failed)?;
    into.flush().map_err(failed)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => as_text(text),
        Value::Array(items) => {
            as_text(&items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" | "))
        }
        other => other.to_string(),
    }
}

/// A spreadsheet runs what starts like a formula, and rewrites what reads as a number, a date or a truth value. In some countries it also
/// splits a line at each `;`, quoted or not, so what follows one is a cell's start too.
fn as_text(text: &str) -> String {
    let guarded = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    let text = spell_out(text, &[]);
    let bare = text.trim();
    let is_figures =
        bare.bytes().all(|byte| b"0123456789/:-%$,.() ".contains(&byte)) && bare.matches('.').count() < 3;
    let is_truth = ["true", "false"].iter().any(|word| bare.eq_ignore_ascii_case(word));
    if bare.parse::<f64>().is_ok() || is_truth || (is_figures && !bare.is_empty()) {
        return format!("'{text}");
    }
    text.split(';').map(guarded).collect::<Vec<_>>().join(";")
}

fn failed(cause: impl Into<io::Error>) -> Refusal {
    Refusal::storage("write the export", cause.into())
}

#[test]
fn nothing_in_a_cell_starts_like_a_formula() {
    for (text, cell) in [
        ("=1+1", "'=1+1"),
        ("  @SUM(A1)", "'  @SUM(A1)"),
        ("-rf", "'-rf"),
        ("007", "'007"),
        ("1/2", "'1/2"),
        ("TRUE", "'TRUE"),
        ("127.0.0.1:80", "127.0.0.1:80"),
        ("true;=cmd|' /c calc'!A0", "true;'=cmd|' /c calc'!A0"),
        ("cd 報告; ls -l", "cd 報告; ls -l"),
    ] {
        assert_eq!(as_text(text), cell);
    }
    assert!(!as_text("\t=1\r\n=2").contains(['\t', '\r', '\n']));
}
