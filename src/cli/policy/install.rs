//! `policy install`.

use std::path::PathBuf;

use serde_json::json;

use super::check;
use super::invocation::Invocation;
use crate::base::locale::say;
use crate::cli::fleet::show_the_files;
use crate::cli::ops::{gate, open};
use crate::cli::outcome::{Exit, Outcome};
use crate::policy::Source;

/// Check a file of site policies and put it in force; once an Admin exists, after their approval
#[derive(clap::Args)]
pub struct Args {
    /// It replaces the installed file of the same name, if there is one
    file: PathBuf,
    /// Wait for the Admin's answer, and install as soon as it is yes
    #[arg(long)]
    wait: bool,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    let gateway = open(invocation.home.clone())?;
    let file = Source::read(&args.file)?;
    let subject = match invocation
        .sources
        .beside_installed(&args.file, &file)
        .and_then(|site| invocation.sources.subject(&site))
    {
        Err(flaw) if invocation.json => return check::report(&flaw),
        loaded => loaded?,
    };
    let mut warnings = check::warnings(invocation, &subject)?;
    warnings.retain(|warning| warning.file == args.file.display().to_string());
    if !invocation.json {
        check::print_warnings(invocation, &warnings)?;
    }
    let gated = gate::drive(&gateway, gate::attempt(), args.wait, |attempt| {
        gateway.oversight.install_policy(attempt, &file)
    });
    let json = invocation.json.then(|| json!({ "file": file.name, "warnings": warnings }));
    let exit = gate::report(&gateway, gated, json, |path| {
        say!(invocation.language, "install-done", path = path.display().to_string())
    })?;
    if matches!(exit, Exit::Done) {
        show_the_files(&gateway)?;
    }
    Ok(exit)
}
