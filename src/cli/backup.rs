//! `backup` and `restore`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::backup::{Contents, Progress};
use crate::base::Refusal;
use crate::base::locale::{Language, say};
use crate::gateway::Gateway;
use crate::guard::Operator;
use crate::home::Home;
use crate::servers::Hindrances;

/// How often progress is written where there is no terminal to draw a bar on.
const LINE_EVERY: Duration = Duration::from_secs(2);

/// Copy a home to an archive, while its gateway runs or not
///
/// The archive is a gzipped tar with a hash for every file. It holds the workspaces with their history, the
/// settings, accounts and logs, unencrypted, so keep it as private as the home.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mkdir -p ~/backups
  cedarchest backup ~/backups/cedarchest-$(date +%F).tar.gz
  cedarchest backup --overwrite --json ~/backups/cedarchest.tar.gz")]
pub struct Args {
    /// The archive to create, outside the home
    file: PathBuf,
    /// Replace FILE if it exists, once the new archive is complete
    #[arg(long)]
    overwrite: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let language = Language::of_terminal();
    if !home.exists() {
        return Err(Failure::new(say!(language, "upkeep-no-home", home = shown(home.root()))));
    }
    let (gateway, file) = (Gateway::on(home)?, std::path::absolute(&args.file)?);
    let report = with_progress(|progress| {
        gateway.backups.back_up(&Operator::at_terminal(), &file, args.overwrite, progress)
    })?;
    if args.json {
        terminal::say_json(&report)?;
    } else {
        let contents = describe(&report.contents, language);
        terminal::say(say!(language, "backup-done", file = shown(&file), contents = contents))?;
        if report.unprocessable_items > 0 {
            terminal::say(say!(language, "backup-unprocessable", count = report.unprocessable_items))?;
        }
        for path in &report.skipped {
            terminal::say(say!(language, "backup-skipped", path = terminal::line(path)))?;
        }
        for (id, cause) in &report.failed {
            terminal::say(say!(language, "backup-incomplete", id = id.as_str(), cause = cause))?;
        }
    }
    Ok(if report.failed.is_empty() { Exit::Done } else { Exit::Failed })
}

/// Fill an empty home from an archive
///
/// Every hash is checked before anything is written, and a home that is not empty is refused.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest --home ~/.cedarchest-restored restore ~/backups/cedarchest.tar.gz
  cedarchest --home ~/.cedarchest-restored doctor")]
pub struct RestoreArgs {
    /// An archive that `backup` made
    file: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn restore(home: Home, args: RestoreArgs) -> Outcome {
    let language = Language::of_terminal();
    let (gateway, file) = (Gateway::on(home)?, std::path::absolute(&args.file)?);
    let contents =
        with_progress(|progress| gateway.backups.restore_home(&Operator::at_terminal(), &file, progress))?;
    let (servers, home) = (gateway.guard.settings.servers(), gateway.guard.home());
    let missing =
        servers.all().map(|server| (server.name.as_str(), Hindrances::of(home, server).missing_secrets));
    let missing: BTreeMap<_, _> = missing.filter(|(_, names)| !names.is_empty()).collect();
    if args.json {
        let mut report = serde_json::json!(contents);
        report["missing_secrets"] = serde_json::json!(missing);
        terminal::say_json(&report)?;
    } else {
        let (home, at) = (shown(gateway.guard.home().root()), format!("{:.0}", contents.taken_at));
        let contents = describe(&contents, language);
        terminal::say(say!(language, "restore-done", home = home, at = at, contents = contents))?;
        for (name, names) in missing {
            terminal::say(terminal::line(&say!(
                language,
                "server-lacks-secrets",
                name = name,
                names = names.join(", ")
            )))?;
        }
    }
    Ok(Exit::Done)
}

fn with_progress<T>(work: impl FnOnce(Progress) -> Result<T, Refusal>) -> Result<T, Failure> {
    let style = ProgressStyle::with_template("{wide_bar} {percent}% {eta}")?;
    let (bar, last_line) = (ProgressBar::no_length().with_style(style), Cell::new(Instant::now()));
    let outcome = work(&|done, total| {
        bar.set_length(total);
        bar.set_position(done);
        if bar.is_hidden() && last_line.get().elapsed() > LINE_EVERY {
            last_line.set(Instant::now());
            let _ = writeln!(io::stderr(), "{}%", done * 100 / total.max(1));
        }
    });
    bar.finish_and_clear();
    Ok(outcome?)
}

fn describe(contents: &Contents, language: Language) -> String {
    let Contents { workspaces, files, bytes, .. } = *contents;
    say!(language, "backup-contents", workspaces = workspaces, files = files, size = size(bytes))
}

fn size(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

fn shown(path: &Path) -> String {
    terminal::line(&path.display().to_string())
}
