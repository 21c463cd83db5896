//! `policy prove`.

use std::path::PathBuf;
use std::time::Duration;

use indicatif::ProgressBar;
use serde_json::json;

use super::check;
use super::invocation::{Invocation, exit, print, print_circumstances};
use crate::analysis::{Checker, Proof, Prover, Sites};
use crate::base::locale::{Language, say};
use crate::cli::outcome::{Failure, Outcome};
use crate::cli::terminal;

/// Prove the built-in properties, and those in the home's policies/properties/; needs cvc5
#[derive(clap::Args)]
pub struct Args {
    /// A file to prove beside the installed policies, or a folder to prove in their place [default: the installed ones]
    path: Option<PathBuf>,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    let (subject, properties) = invocation.sources.with_properties(args.path.as_deref())?;
    let working = ProgressBar::new_spinner().with_message(say!(
        invocation.language,
        "prove-working",
        count = properties.len()
    ));
    working.enable_steady_tick(Duration::from_millis(200));
    let proof = Prover::new(&subject, &properties, invocation.language).prove();
    working.finish_and_clear();
    let mut proof = proof.map_err(|error| invocation.solver_failure(error))?;
    let surroundings = invocation.sources.surroundings();
    let checker = Checker::new(&subject, &surroundings, invocation.language)?;
    proof.qualify(&checker)?;
    let mut warnings = checker.warnings(&properties)?;
    if invocation.json {
        let mut report = json!(proof);
        report["warnings"] = json!(warnings);
        terminal::say_json(&report)?;
    } else {
        // A property's other ways are told beside it.
        warnings.retain(|warning| {
            let mut own = proof.properties.iter().filter(|outcome| outcome.property.file == warning.file);
            !own.any(|outcome| outcome.other_ways.iter().any(|way| way.message == warning.message))
        });
        show(&proof, invocation.language)?;
        check::print_warnings(invocation, &warnings)?;
        summarise(&proof, invocation.language)?;
    }
    exit(proof.proved)
}

fn show(proof: &Proof, language: Language) -> Result<(), Failure> {
    let headings = [
        (Sites::Any, "prove-for-any"),
        (Sites::None, "prove-for-none"),
        (Sites::Installed, "prove-for-installed"),
    ];
    for (sites, heading) in headings {
        let outcomes: Vec<_> = proof.properties.iter().filter(|one| one.property.sites == sites).collect();
        if outcomes.is_empty() {
            continue;
        }
        print(0, &say!(language, heading))?;
        for outcome in outcomes {
            let mark = match (outcome.proved, outcome.is_defeated()) {
                (false, _) => '✗',
                (true, true) => '!',
                (true, false) => '✓',
            };
            print(2, &format!("{mark} {}: {}", outcome.property.id, outcome.property.says))?;
            for way in &outcome.other_ways {
                print(6, &say!(language, "prove-but", way = way.message.as_str()))?;
            }
        }
        print(0, "")?;
    }
    for found in &proof.counterexamples {
        print(0, &say!(language, "prove-failed", id = found.property.as_str(), says = found.says.as_str()))?;
        print(2, &found.finding)?;
        found.example.iter().try_for_each(|example| print_circumstances(4, example))?;
        if let [_, others @ ..] = found.actions.as_slice()
            && !others.is_empty()
        {
            print(2, &say!(language, "prove-also", actions = others.join(", ")))?;
        }
        print(0, "")?;
    }
    Ok(())
}

fn summarise(proof: &Proof, language: Language) -> Result<(), Failure> {
    let summary = if proof.proved {
        let (properties, actions, policies) = (proof.properties.len(), proof.actions, proof.policies);
        say!(language, "prove-done", properties = properties, actions = actions, policies = policies)
    } else {
        say!(language, "prove-not-done", count = proof.counterexamples.len())
    };
    print(0, &summary)?;
    match proof.properties.iter().filter(|outcome| outcome.is_defeated()).count() {
        0 => Ok(()),
        count => print(0, &say!(language, "prove-defeated", count = count)),
    }
}
