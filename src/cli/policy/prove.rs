//! `policy prove`.

use std::path::PathBuf;

use super::{Failure, Outcome, Setting, exit, print, print_circumstances, terminal};
use crate::analysis::{Proof, Prover, Sites};
use crate::domain::locale::Language;
use crate::say;

/// Prove the built-in properties, and those in the home's policies/properties/; needs cvc5
#[derive(clap::Args)]
pub struct Args {
    /// A file to prove beside the installed policies, or a folder to prove in their place [default: the installed ones]
    path: Option<PathBuf>,
}

pub(super) fn run(setting: &Setting, args: Args) -> Outcome {
    let (subject, properties) = setting.sources.with_properties(args.path.as_deref())?;
    let proof = Prover::new(&subject, &properties, setting.language).prove();
    let proof = proof.map_err(|error| setting.solver_failure(error))?;
    if setting.json {
        terminal::say_json(&proof)?;
    } else {
        show(&proof, setting.language)?;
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
            let mark = if outcome.proved { '✓' } else { '✗' };
            print(2, &format!("{mark} {}: {}", outcome.property.id, outcome.property.says))?;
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
    let summary = if proof.proved {
        let (properties, actions, policies) = (proof.properties.len(), proof.actions, proof.policies);
        say!(language, "prove-done", properties = properties, actions = actions, policies = policies)
    } else {
        say!(language, "prove-not-done", count = proof.counterexamples.len())
    };
    print(0, &summary)
}
