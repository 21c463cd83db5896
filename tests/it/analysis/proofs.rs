//! The proofs hold, and they can fail.

use std::fs;
use std::process::Command;

use cedarchest::internals::{Claim, Counterexample, Language, Property, Prover, Sites, Subject};
use cedarchest::policy::{Builtin, Engine, Request, Source, Verdict};
use serde_json::{Value, json};

use super::{BUILTIN, in_repository};
use crate::support::{TestHome, finish};

fn properties() -> Vec<Property> {
    Property::read(&BUILTIN, &Builtin::embedded().properties, &[]).unwrap()
}

/// A copy of `policies/` without the policies in `removed`, and with `added` among the guardrails.
fn altered_copy(home: &TestHome, removed: &[&str], added: &str) -> String {
    let copy = home.beside("copy");
    finish(Command::new("cp").arg("-R").arg(in_repository("policies/.")).arg(&copy), "").exits(0);
    for rule in removed.iter().map(|id| BUILTIN.engine.rule(id).unwrap()) {
        let file = copy.join(&rule.file);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(&rule.text, "")).unwrap();
    }
    fs::write(copy.join("guardrails/added.cedar"), added).unwrap();
    copy.display().to_string()
}

fn counterexample<'a>(proof: &'a Value, property: &str) -> &'a Value {
    let mut all = proof["counterexamples"].as_array().unwrap().iter();
    all.find(|found| found["property"] == property)
        .unwrap_or_else(|| panic!("{:#}", proof["counterexamples"]))
}

#[test]
#[ignore = "needs cvc5"]
fn every_property_holds() {
    let proof = TestHome::empty().cli(&["policy", "prove"]).exits(0);
    let proof = proof.says(&format!("Proved: {} properties", properties().len()));
    assert!(!proof.stdout.contains('✗'));
}

#[test]
#[ignore = "needs cvc5"]
fn removing_any_one_guardrail_breaks_a_proof() {
    let properties = properties();
    let guide = fs::read_to_string(in_repository("docs/reviewing.md")).unwrap();
    let mut unmissed = Vec::new();
    for rule in BUILTIN.engine.rules().iter().filter(|rule| rule.forbids) {
        let prover = Prover::new(&BUILTIN, &properties, Language::English).without(&rule.id);
        let mut actions = BUILTIN.actions_of(rule).into_iter();
        let row =
            guide.lines().find(|line| line.starts_with('|') && line.contains(&format!("`{}`", rule.id)));
        let is_beside_it =
            |found: &Counterexample| row.is_some_and(|row| row.contains(&format!("`{}`", found.property)));
        let Some(found) =
            actions.find_map(|action| prover.refute(action).unwrap().into_iter().find(is_beside_it))
        else {
            unmissed.push(&rule.id);
            continue;
        };
        let example = found.example.unwrap();
        assert!(!example.circumstances.is_empty(), "{}: {example:?}", rule.id);
        // The real engine confirms that this guardrail, and nothing else, stands against the example.
        let decision = BUILTIN.engine.decide(&[example.request]);
        assert_ne!(decision.verdict, Verdict::Allow);
        assert_eq!(decision.policies, [rule.id.as_str()], "{decision:?}");
    }
    assert!(unmissed.is_empty(), "no property that docs/reviewing.md puts beside them needs {unmissed:?}");
}

/// With the roles exchanged, each guardrail is proved from the properties. So whatever a weaker guardrail lets
/// through, by one action or one condition, some property rules out.
#[test]
#[ignore = "needs cvc5"]
fn weakening_any_guardrail_breaks_a_proof() {
    let mut exchanged = Builtin::embedded();
    let nevers = properties().into_iter().filter(|one| (one.claim, one.sites) == (Claim::Never, Sites::Any));
    let nevers: Vec<String> = nevers.map(|property| property.id).collect();
    let stated = BUILTIN.engine.read_properties(&exchanged.properties).unwrap();
    let as_guardrails = stated.iter().filter(|rule| nevers.contains(&rule.id));
    exchanged.policies = as_guardrails
        .map(|rule| Source::new(&rule.id, format!(r#"@code("forbidden") @reason("No.") {}"#, rule.text)))
        .collect();
    let guardrails = BUILTIN.engine.rules().iter().filter(|rule| rule.forbids);
    let as_claims: Vec<Source> = guardrails
        .filter(|rule| !["guardrails/browser.cedar", "guardrails/shell.cedar"].contains(&rule.file.as_str()))
        .map(|rule| Source::new(&rule.id, format!(r#"@says("So.") {}"#, rule.text)))
        .collect();
    let subject = Subject::new(&exchanged.schema, Engine::new(&exchanged).unwrap().into()).unwrap();
    let claims = Property::read(&subject, &as_claims, &[]).unwrap();
    let proof = Prover::new(&subject, &claims, Language::English).prove().unwrap();
    let gaps = proof
        .counterexamples
        .into_iter()
        .map(|found| (found.property, found.actions, found.example.map(|example| example.circumstances)));
    assert!(proof.proved, "no property rules out all that these refuse: {:#?}", gaps.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs cvc5"]
fn removing_any_one_grant_breaks_a_proof() {
    let properties = properties();
    let grants = BUILTIN.engine.rules().iter().filter(|rule| !rule.forbids);
    let unmissed = grants.filter(|rule| {
        let prover = Prover::new(&BUILTIN, &properties, Language::English).without(&rule.id);
        BUILTIN.actions_of(rule).into_iter().all(|action| prover.refute(action).unwrap().is_empty())
    });
    let unmissed: Vec<&String> = unmissed.map(|rule| &rule.id).collect();
    assert!(unmissed.is_empty(), "no property in policies/properties/ needs {unmissed:?}");
}

#[test]
#[ignore = "needs cvc5"]
fn a_missing_guardrail_is_told_as_a_request_in_plain_words() {
    let home = TestHome::empty();
    let copy = altered_copy(&home, &["owner-only", "approval-covers-the-state", "byte-quota"], "");
    home.cli(&["policy", "prove", "--builtin", &copy])
        .exits(1)
        .says("NOT PROVED nobody-reaches-anothers-workspace: No employee reaches a workspace, in any way")
        .says(r#"one permit would allow it: employee "ann" asks to `attach` on workspace "workspace-1"."#)
        .says(r#"- the workspace's owner (employee "bob") is not employee "ann""#)
        .says("It fails too for: create, hold, list, read, remove, status, write.")
        .says(r#"Yet this is allowed, by operators-administer: operator "olive" asks to `delete`"#)
        .says("reserve.\n  Yet this is allowed, by employees-use-")
        .says(r#": employee "ann" asks to `write`"#)
        .says("is above `max_bytes` (")
        .says("6 claims do not hold.");
}

#[test]
#[ignore = "needs cvc5"]
fn a_policy_that_refuses_too_much_can_fail_or_is_dead_is_found() {
    let home = TestHome::empty();
    let added = r#"
        @id("no-revoking") @code("forbidden") @reason("No.")
        forbid (principal, action == Action::"revoke", resource) when { resource.leased };
        @id("overflows") @code("forbidden") @reason("No.")
        forbid (principal, action == Action::"create", resource) when { context.owned + 1 > context.maxPerAgent };
        @id("never-matches") @code("forbidden") @reason("No.")
        forbid (principal, action == Action::"read", resource) when { context.hour > 20 && context.hour < 6 };
        @id("always-overruled")
        permit (principal, action == Action::"write", resource) when { context.threat == Threat::"RED" };
    "#;
    let copy = altered_copy(&home, &[], added);
    let proof = home.cli(&["policy", "prove", "--json", "--builtin", &copy]).exits(1).json();

    let refused = counterexample(&proof, "an-admin-can-always-revoke");
    assert_eq!(refused["policies"], json!(["no-revoking"]));
    assert_eq!(refused["circumstances"], json!(["a session holds the workspace"]));
    let request: Request = serde_json::from_value(refused["request"].clone()).unwrap();
    assert_eq!(BUILTIN.engine.decide(&[request]).verdict, Verdict::Allow);

    let failing = counterexample(&proof, "nothing-fails-to-evaluate");
    assert_eq!(failing["policies"], json!(["overflows"]));
    assert_eq!(failing["request"]["context"]["owned"], i64::MAX);

    let all = proof["counterexamples"].as_array().unwrap().iter();
    let dead: Vec<_> = all
        .filter(|found| found["property"] == "nothing-is-dead")
        .map(|found| &found["policies"][0])
        .collect();
    assert_eq!(dead, ["never-matches", "always-overruled"]);
}

#[test]
#[ignore = "needs cvc5"]
fn a_sites_own_properties_are_proved_of_its_own_policies() {
    let home = TestHome::new();
    home.write("policies/drafts.cedar", super::NO_DRAFTS);
    home.write(
        "policies/properties/ours.cedar",
        r#"@id("ann-writes-no-drafts") @says("Ann writes no drafts.")
           forbid (principal == Employee::"ann", action == Action::"write", resource) when { context.path like "drafts/*.md" };
           @id("nobody-writes-drafts") @says("Nobody writes drafts.")
           forbid (principal, action == Action::"write", resource) when { context.path like "drafts/*" };
           @id("says-nothing") @says("This matches no request.")
           forbid (principal, action == Action::"write", resource) when { context.path == "a" && context.path == "b" };
           @id("sites-cannot-hide-workspaces") @says("No site can refuse a listing.") @sites("any")
           permit (principal, action == Action::"enumerate", resource)
           when { principal.computerUse && principal.allowedTools.isEmpty() && principal.deniedTools.isEmpty() };"#,
    );
    let proof = home.cli(&["policy", "prove", "--json"]).exits(1).json();
    let outcomes = proof["properties"].as_array().unwrap().iter();
    let failed: Vec<_> =
        outcomes.clone().filter(|one| one["proved"] == false).map(|one| &one["id"]).collect();
    assert_eq!(failed, ["nobody-writes-drafts", "says-nothing", "sites-cannot-hide-workspaces"]);
    assert!(outcomes.clone().any(|one| one["id"] == "ann-writes-no-drafts" && one["sites"] == "installed"));
    let request = &counterexample(&proof, "nobody-writes-drafts")["request"];
    assert!(request["context"]["path"].as_str().unwrap().starts_with("drafts/"));
    assert_ne!(request["principal"]["id"], "ann");
}

#[test]
#[ignore = "needs cvc5"]
fn a_change_is_proved_before_it_is_installed() {
    let home = TestHome::new();
    let claim = r#"@id("ann-writes-no-drafts") @says("Ann writes no drafts.")
        forbid (principal == Employee::"ann", action == Action::"write", resource) when { context.path like "drafts/*" };"#;
    home.write("policies/drafts.cedar", super::NO_DRAFTS);
    home.write("policies/properties/ours.cedar", claim);
    let looser = super::file(&home, "drafts.cedar", &super::NO_DRAFTS.replace("drafts/*", "drafts/*.txt"));
    home.cli(&["policy", "prove", &looser]).exits(1).says("NOT PROVED ann-writes-no-drafts");
}

#[test]
#[ignore = "needs cvc5"]
fn nothing_is_claimed_of_a_policy_that_needs_facts_which_no_request_carries() {
    let home = TestHome::empty();
    let rule = r#"@id("far") @code("forbidden") @reason("No.")
        forbid (principal, action == Action::"start", resource) when { context has workspace && context.workspace.leased };"#;
    let (old, new) = (super::folder(&home, "old", &[("a.cedar", rule)]), super::folder(&home, "new", &[]));
    home.cli(&["policy", "diff", &old, &new]).exits(1).says("Nothing can be proved about far");
    home.cli(&["policy", "prove", "--builtin", &altered_copy(&home, &[], rule)])
        .exits(1)
        .says("Nothing can be proved about far (guardrails/added.cedar:1)");
}

#[test]
fn without_a_solver_the_commands_say_how_to_get_one() {
    let home = TestHome::new();
    let nothing = super::folder(&home, "nothing", &[]);
    for arguments in [&["policy", "prove"][..], &["policy", "diff", &nothing, &nothing]] {
        let mut command = home.command(arguments);
        finish(command.env_remove("CVC5").env("PATH", &nothing), "").exits(1).says("apt install cvc5");
    }
}

#[test]
fn a_solver_that_does_not_answer_proves_nothing() {
    let home = TestHome::new();
    let failed = finish(home.command(&["policy", "prove"]).env("CVC5", "true"), "").exits(1);
    assert!(!failed.says("the solver gave no answer").stdout.contains('✓'));
}

#[test]
fn a_folder_without_properties_proves_nothing() {
    let home = TestHome::new();
    let copy = altered_copy(&home, &[], "");
    fs::remove_dir_all(format!("{copy}/properties")).unwrap();
    fs::create_dir(format!("{copy}/properties")).unwrap();
    home.cli(&["policy", "prove", "--builtin", &copy]).exits(1).says("no properties to prove");
}

#[test]
fn the_reviewers_guide_names_every_guardrail_and_property() {
    let guide = fs::read_to_string(in_repository("docs/reviewing.md")).unwrap();
    let guardrails = BUILTIN.engine.rules().iter().filter(|rule| rule.forbids).map(|rule| rule.id.clone());
    let ids = guardrails.chain(properties().into_iter().map(|property| property.id));
    let missing: Vec<String> = ids.filter(|id| !guide.contains(&format!("`{id}`"))).collect();
    assert!(missing.is_empty(), "docs/reviewing.md lacks {missing:?}");
    for link in guide.split("](../").skip(1).map(|rest| rest.split(')').next().unwrap()) {
        assert!(in_repository(link).exists(), "docs/reviewing.md links to {link}");
    }
}
