//! `doctor`.

use std::io::{self, IsTerminal};

use clap::builder::styling::{AnsiColor, Style};

use super::outcome::{Exit, Failure, Outcome, block_on};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::doctor::{Report, Status, examine};
use crate::home::Home;
use crate::mcp::tool_names;

const INDENT: &str = "      ";

/// Check the installation, and say how to mend what is wrong
///
/// It creates and changes nothing. It exits 1 if a row fails; warnings alone exit 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest doctor
  cedarchest doctor --json | jq '.rows[] | select(.status != \"pass\")'")]
pub struct Args {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    block_on(async {
        let report = examine(home, language, tool_names()).await;
        if args.json { terminal::say_json(&report) } else { print(&report, language) }?;
        Ok(if report.status == Status::Fail { Exit::Failed } else { Exit::Done })
    })
}

fn print(report: &Report, language: Language) -> Result<(), Failure> {
    let in_colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    for row in &report.rows {
        let colour = match row.status {
            Status::Pass => AnsiColor::Green,
            Status::Warn => AnsiColor::Yellow,
            Status::Fail => AnsiColor::Red,
        };
        let style = if in_colour { colour.on_default().bold() } else { Style::new() };
        let status = language.format(&format!("doctor-{}", row.status), &[]);
        terminal::say(format_args!("{style}{status}{style:#}  {}", row.title))?;
        for finding in &row.findings {
            terminal::say(format_args!("{INDENT}{}", terminal::line(&finding.message)))?;
            finding.workspace_ids.iter().try_for_each(|id| terminal::say(format_args!("{INDENT}  {id}")))?;
            if let Some(mend) = &finding.mend {
                terminal::say(format_args!("{INDENT}→ {}", terminal::line(mend)))?;
            }
        }
    }
    let count = |status| report.rows.iter().filter(|row| row.status == status).count();
    let (passed, warned, failed) = (count(Status::Pass), count(Status::Warn), count(Status::Fail));
    terminal::say(format_args!(
        "\n{}",
        say!(language, "doctor-summary", passed = passed, warned = warned, failed = failed)
    ))
}
