//! `policy prove`.

use super::{Failure, Outcome, Setting, exit, print, print_circumstances, terminal};
use crate::analysis::{Proof, Prover, Sites};
use crate::domain::locale::Language;
use crate::say;

pub(super) fn run(setting: &Setting) -> Outcome {
    let subject = setting.sources.subject(&setting.sources.installed()?)?;
    let properties = setting.sources.properties(&subject)?;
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
