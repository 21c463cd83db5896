//! `policy install`.

use std::path::PathBuf;

use serde_json::json;

use super::{Outcome, Setting, check};
use crate::cli::ops::{gate, open};
use crate::policy::Source;
use crate::say;

/// Check a file of site policies and put it in force; once an Admin exists, after their approval
#[derive(clap::Args)]
pub struct Args {
    /// It replaces the installed file of the same name, if there is one
    file: PathBuf,
    /// Wait for the Admin's answer, and install as soon as it is yes
    #[arg(long)]
    wait: bool,
}

pub(super) fn run(setting: &Setting, args: Args) -> Outcome {
    let gateway = open(setting.home.clone())?;
    let file = Source::read(&args.file)?;
    let subject = match setting
        .sources
        .beside_installed(&args.file, &file)
        .and_then(|site| setting.sources.subject(&site))
    {
        Err(flaw) if setting.json => return check::report(&flaw),
        loaded => loaded?,
    };
    let mut warnings = check::warnings(setting, &subject)?;
    warnings.retain(|warning| warning.file == args.file.display().to_string());
    if !setting.json {
        check::print_warnings(setting, &warnings)?;
    }
    let gated =
        gate::drive(&gateway, gate::attempt(), args.wait, |attempt| gateway.install_policy(attempt, &file));
    let json = setting.json.then(|| json!({ "file": file.name, "warnings": warnings }));
    gate::report(&gateway, gated, json, |path| {
        say!(setting.language, "install-done", path = path.display().to_string())
    })
}
