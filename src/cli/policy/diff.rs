//! `policy diff`.

use std::path::PathBuf;

use serde_json::json;

use super::invocation::{Invocation, exit, print, print_circumstances};
use crate::analysis::{self, ActionDiff, Change};
use crate::base::locale::{Language, say};
use crate::cli::outcome::{Failure, Outcome};
use crate::cli::terminal;

/// Say for each action whether NEW allows more or less than OLD; exit 1 if more; needs cvc5
#[derive(clap::Args)]
pub struct Args {
    /// A folder of site policies, or a file beside the installed ones
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    let sources = &invocation.sources;
    let (old, new) =
        (sources.subject(&sources.candidate(&args.old)?)?, sources.subject(&sources.candidate(&args.new)?)?);
    let diffs = analysis::diff(&old, &new.engine, invocation.language)
        .map_err(|error| invocation.solver_failure(error))?;
    let allows_more = diffs.iter().any(|diff| diff.more.is_some());
    if invocation.json {
        terminal::say_json(&json!({ "allows_more": allows_more, "actions": diffs }))?;
    } else {
        show(&diffs, invocation.language)?;
        print(
            0,
            &say!(invocation.language, if allows_more { "diff-allows-more" } else { "diff-allows-no-more" }),
        )?;
    }
    exit(!allows_more)
}

fn show(diffs: &[ActionDiff], language: Language) -> Result<(), Failure> {
    let (same, changed): (Vec<_>, Vec<_>) = diffs.iter().partition(|diff| diff.change == Change::Same);
    for diff in changed {
        print(0, &say!(language, &format!("diff-{}", diff.change), actions = diff.action.as_str()))?;
        for (witness, key) in [(&diff.more, "diff-now-allowed"), (&diff.less, "diff-now-refused")] {
            let Some(witness) = witness else { continue };
            let call = witness.example.call.as_str();
            print(2, &say!(language, key, call = call, policies = witness.policies.join(", ")))?;
            print_circumstances(4, &witness.example)?;
        }
    }
    if !same.is_empty() {
        let actions: Vec<&str> = same.iter().map(|diff| diff.action.as_str()).collect();
        print(0, &say!(language, "diff-same", actions = actions.join(", ")))?;
    }
    Ok(())
}
