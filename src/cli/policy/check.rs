//! `policy check`.

use std::path::PathBuf;

use serde_json::json;

use super::invocation::{Invocation, print};
use super::sources::Flaw;
use crate::analysis::{Checker, Subject, Warning};
use crate::base::locale::say;
use crate::cli::outcome::{Exit, Failure, Outcome};
use crate::cli::terminal;

/// Validate site policies and properties, and warn of rules and tool lists that cannot work as meant
#[derive(clap::Args)]
pub struct Args {
    /// A file to check beside the installed policies, or a folder to check in their place [default: the installed ones]
    path: Option<PathBuf>,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    let Invocation { sources, language, .. } = invocation;
    let (subject, properties) = match sources.with_properties(args.path.as_deref()) {
        Err(flaw) if invocation.json => return report(&flaw),
        loaded => loaded?,
    };
    let warnings = Checker::new(&subject, &sources.surroundings(), *language)?.warnings(&properties)?;
    let site = subject.engine.rules().iter().filter(|rule| rule.site).count();
    let (builtin, properties) = (subject.engine.rules().len() - site, properties.len());
    if invocation.json {
        terminal::say_json(&json!({
            "valid": true, "builtin": builtin, "site": site, "properties": properties, "errors": [], "warnings": warnings,
        }))?;
    } else {
        print_warnings(invocation, &warnings)?;
        print(0, &say!(language, "check-valid", builtin = builtin, site = site, properties = properties))?;
    }
    Ok(Exit::Done)
}

pub(super) fn report(flaw: &Flaw) -> Outcome {
    let error = json!({ "file": flaw.file, "line": flaw.line, "message": flaw.message });
    terminal::say_json(&json!({ "valid": false, "errors": [error], "warnings": [] }))?;
    Ok(Exit::Failed)
}

pub(super) fn warnings(invocation: &Invocation, subject: &Subject) -> Result<Vec<Warning>, Failure> {
    Ok(Checker::new(subject, &invocation.sources.surroundings(), invocation.language)?.warnings(&[])?)
}

pub(super) fn print_warnings(invocation: &Invocation, warnings: &[Warning]) -> Result<(), Failure> {
    warnings.iter().try_for_each(|warning| {
        let (place, policy, message) = (warning.place(), &warning.policy, warning.message.as_str());
        print(
            0,
            &say!(
                invocation.language,
                "check-warning",
                place = place,
                policy = policy.as_str(),
                message = message
            ),
        )
    })
}
