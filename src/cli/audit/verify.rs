//! `audit verify`.

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::audit::{ALARM_FILE, Log};
use crate::base::locale::{Language, say};
use crate::cli::outcome::{Exit, Outcome};
use crate::cli::terminal;
use crate::oversight::Logbook;

/// Check both logs' hash chains, and print each one's head
///
/// Names the first row that was changed, removed or moved, and exits 1 if there is one, or if rows were lost
/// before their age. A chain alone cannot show that its end was cut off or that it was rewritten whole: keep the
/// printed heads somewhere else and pass them back with --head.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest audit verify
  cedarchest audit verify --json > /mnt/elsewhere/heads.json
  cedarchest audit verify --head \"$(jq -r '.logs[1].head.hash' /mnt/elsewhere/heads.json)\"")]
pub struct Args {
    /// A head printed earlier, which one of the logs must still hold; may be repeated
    #[arg(long, value_name = "HASH", value_parser = hash)]
    head: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

fn hash(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let is_hash = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some(text).ok_or("a head is the 64 hexadecimal digits that `audit verify` printed")
}

pub fn run(logs: &Logbook, language: Language, args: Args) -> Outcome {
    let mut checked = Vec::new();
    for log in Log::ALL {
        let snapshot = logs.read(log)?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
        let bar = ProgressBar::new(snapshot.total_bytes()).with_style(style).with_message(log.file_name());
        checked.extend(snapshot.verify_each(&args.head, |bytes| bar.inc(bytes))?);
        bar.finish_and_clear();
    }
    let (found, missing): (Vec<_>, Vec<_>) =
        args.head.iter().partition(|head| checked.iter().any(|log| log.kept_heads_found.contains(head)));
    let rows_lost = logs.lost_rows();
    let ok = !rows_lost && missing.is_empty() && checked.iter().all(|log| log.fault.is_none());

    if args.json {
        terminal::say_json(
            &json!({ "ok": ok, "logs": checked, "missing_heads": missing, "rows_lost": rows_lost }),
        )?;
    } else {
        for log in &checked {
            terminal::say(log.describe(language))?;
            if let Some(head) = &log.head {
                terminal::say(format!(
                    "  {}",
                    say!(language, "audit-head", seq = head.seq, hash = &head.hash)
                ))?;
            }
            if log.torn_bytes > 0 {
                terminal::say(format!("  {}", say!(language, "audit-torn", bytes = log.torn_bytes)))?;
            }
        }
        if rows_lost {
            terminal::say(say!(language, "audit-rows-lost", file = ALARM_FILE))?;
        }
        for hash in found {
            terminal::say(say!(language, "audit-head-found", hash = hash))?;
        }
        for hash in missing {
            terminal::say(say!(language, "audit-head-missing", hash = hash))?;
        }
    }
    Ok(if ok { Exit::Done } else { Exit::Failed })
}
