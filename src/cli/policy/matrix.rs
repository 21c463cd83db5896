//! `policy matrix`.

use super::invocation::Invocation;
use crate::analysis::{self, MatrixRow, Table};
use crate::cli::outcome::{Exit, Outcome};
use crate::cli::terminal;

const LEGEND: &str = "A table starts from a usual request, and each row shows only how it differs from that.\n\
                      A row is put to every action that has the facts concerned. `ask` is a refusal that an approval would lift.";
const AS_USUAL: &str = "·";
/// A longer list of actions or policies continues on the next line.
const LIST_WIDTH: usize = 36;

/// Print what the policies allow and refuse in a table of telling cases, with the installed site policies
#[derive(clap::Args)]
pub struct Args {
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    let matrix = analysis::matrix(&invocation.sources.subject(&invocation.sources.installed()?)?)?;
    if invocation.json {
        terminal::say_json(&matrix)?;
    } else {
        terminal::say(LEGEND)?;
        for table in &matrix.tables {
            terminal::say(format_args!("\n## {}\n\n{}\n", table.title, table.about.trim()))?;
            let lines = if args.markdown { markdown(table) } else { aligned(table) };
            lines.iter().try_for_each(|line| terminal::say(terminal::line(line)))?;
        }
    }
    Ok(Exit::Done)
}

fn heading(table: &Table) -> Vec<String> {
    table.columns.iter().cloned().chain(["actions", "answer", "policies"].map(String::from)).collect()
}

fn labels(table: &Table, row: &MatrixRow) -> Vec<String> {
    table
        .columns
        .iter()
        .map(|column| row.case.get(column).map_or(AS_USUAL, String::as_str).to_owned())
        .collect()
}

fn answer(row: &MatrixRow) -> String {
    row.code.map_or_else(|| row.verdict.to_string(), |code| format!("{} {code}", row.verdict))
}

fn markdown(table: &Table) -> Vec<String> {
    let cells = |row: &MatrixRow| {
        [labels(table, row), vec![row.actions.join(", "), answer(row), row.policies.join(", ")]].concat()
    };
    let rule = heading(table).iter().map(|_| "---".to_owned()).collect();
    let line = |cells: Vec<String>| {
        cells.iter().fold("|".to_owned(), |line, cell| {
            format!("{line} {} |", cell.replace('|', "\\|").replace('<', "&lt;"))
        })
    };
    [heading(table), rule].into_iter().chain(table.rows.iter().map(cells)).map(line).collect()
}

fn aligned(table: &Table) -> Vec<String> {
    let mut lines = vec![heading(table)];
    let mut previous = None;
    for row in &table.rows {
        let (actions, policies) = (wrap(&row.actions), wrap(&row.policies));
        for at in 0..actions.len().max(policies.len()) {
            let opens_case = previous.replace(&row.case) != Some(&row.case);
            let mut cells =
                if opens_case { labels(table, row) } else { vec![String::new(); table.columns.len()] };
            let answer = (at == 0).then(|| answer(row));
            cells.extend(
                [actions.get(at).cloned(), answer, policies.get(at).cloned()].map(Option::unwrap_or_default),
            );
            lines.push(cells);
        }
    }
    let width = |at: usize| lines.iter().map(|cells| cells[at].chars().count()).max().unwrap_or_default();
    let widths: Vec<usize> = (0..lines[0].len()).map(width).collect();
    lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    let line = |cells: &Vec<String>| {
        let padded: Vec<String> =
            cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        padded.join("  ").trim_end().to_owned()
    };
    lines.iter().map(line).collect()
}

fn wrap(names: &[String]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for name in names {
        match lines.last_mut() {
            Some(line) if line.len() + name.len() < LIST_WIDTH => line.extend([" ", name]),
            _ => lines.push(name.clone()),
        }
    }
    lines
}
