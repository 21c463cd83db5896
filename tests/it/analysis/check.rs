//! `policy check`, and what Cedar's own tools make of `policies/`.

use cedar_policy::{PolicyId, PolicySet, Schema, ValidationMode, Validator};
use cedarchest::policy::Source;
use serde_json::json;

use super::{NO_DRAFTS, file, folder, in_repository};
use crate::support::{TestHome, finish};

/// What `cedar validate --deny-warnings` does with all the files at once: it names each policy by its `@id`.
#[test]
fn stock_cedar_validates_the_whole_policies_folder() {
    let schema = Source::read(&in_repository("policies/schema.cedarschema")).unwrap();
    let (schema, mut warnings) = Schema::from_cedarschema_str(&schema.text).unwrap();
    assert!(warnings.next().is_none());
    let folders = ["grants", "guardrails", "properties", "examples"];
    let sources =
        folders.map(|name| Source::read_folder(&in_repository("policies").join(name)).unwrap()).concat();
    let all: PolicySet =
        sources.iter().map(|source| source.text.as_str()).collect::<String>().parse().unwrap();
    let named = all.policies().map(|policy| policy.new_id(PolicyId::new(policy.annotation("id").unwrap())));
    let result =
        Validator::new(schema).validate(&PolicySet::from_policies(named).unwrap(), ValidationMode::Strict);
    assert!(result.validation_passed_without_warnings(), "{result:?}");
}

#[test]
fn an_error_points_at_its_source() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/drafts.cedar", NO_DRAFTS.replace("context.path", "context.pth"));
    home.cli(&["policy", "check"])
        .exits(1)
        .says("policies/drafts.cedar:3:")
        .says(r#"3 │ when { context.pth like "drafts/*" };"#)
        .says("did you mean `path`?");
    let report = home.cli(&["policy", "check", "--json"]).exits(1).json();
    assert_eq!((&report["valid"], &report["errors"][0]["line"]), (&json!(false), &json!(3)));
}

#[test]
fn a_file_is_checked_beside_the_installed_ones_and_a_folder_in_their_place() {
    let home = TestHome::new().with_employee("ann");
    home.write("policies/drafts.cedar", NO_DRAFTS);
    home.cli(&["policy", "check", &file(&home, "drafts.cedar", NO_DRAFTS)])
        .exits(0)
        .says("1 of the site's own");
    home.cli(&["policy", "check", &file(&home, "again.cedar", NO_DRAFTS)])
        .exits(1)
        .says("already used at policies/drafts.cedar:1");
    let as_saved = format!("\u{FEFF}{}", NO_DRAFTS.trim_end().replace('\n', "\r\n"));
    let other = folder(&home, "other", &[("AGAIN.CEDAR", &as_saved)]);
    let report = home.cli(&["policy", "check", "--json", &other]).exits(0).json();
    assert_eq!((&report["site"], &report["warnings"]), (&json!(1), &json!([])));
}

#[test]
fn a_policy_that_cannot_work_as_meant_gets_a_warning() {
    let home = TestHome::new().with_employee("ann");
    let cases = [
        (NO_DRAFTS.replace("\"ann\"", "\"anne\""), "no employee named \"anne\""),
        (format!("@shadwo {NO_DRAFTS}"), "@shadwo means nothing"),
        (NO_DRAFTS.replace("drafts/*", "/drafts/*"), "never starts with"),
        (NO_DRAFTS.replace("drafts/*", "entwu\u{308}rfe/*"), "NFC"),
        (
            NO_DRAFTS.replace("context.path like \"drafts/*\"", "resource.owner.shell"),
            "neither the principal nor",
        ),
        (
            NO_DRAFTS.replace("context.path like \"drafts/*\"", "resource has owner.shell"),
            "neither the principal nor",
        ),
        (
            r#"@id("a") forbid (principal, action, resource == Host::"Blocked.test");"#.to_owned(),
            "lower case",
        ),
        (
            r#"@id("a") forbid (principal, action == Action::"read", resource is Host);"#.to_owned(),
            "impossible",
        ),
    ];
    let texts =
        cases.iter().enumerate().map(|(at, (text, _))| text.replace("@id(\"", &format!("@id(\"{at}:")));
    home.write("policies/all.cedar", texts.collect::<Vec<_>>().join("\n"));
    let report = home.cli(&["policy", "check", "--json"]).exits(0).json();
    for (at, (_, expected)) in cases.iter().enumerate() {
        let warns = |warning: &serde_json::Value| {
            warning["policy"].as_str().unwrap().starts_with(&format!("{at}:"))
                && warning["message"].as_str().unwrap().contains(expected)
        };
        assert!(report["warnings"].as_array().unwrap().iter().any(warns), "no {expected:?} in {report:#}");
    }
}

#[test]
fn a_property_needs_its_sentence() {
    let home = TestHome::new();
    home.write("policies/properties/ours.cedar", NO_DRAFTS);
    home.cli(&["policy", "check"])
        .exits(1)
        .says("policies/properties/ours.cedar:1: a property needs a sentence");
}

#[test]
fn a_proposed_folder_brings_its_own_properties() {
    let home = TestHome::new();
    let proposed = folder(&home, "proposed", &[]);
    std::fs::create_dir(format!("{proposed}/properties")).unwrap();
    std::fs::write(format!("{proposed}/properties/ours.cedar"), NO_DRAFTS).unwrap();
    home.cli(&["policy", "check", &proposed]).exits(1).says("proposed/properties/ours.cedar:1");
}

#[test]
fn a_policys_text_cannot_steer_the_terminal_and_the_answer_follows_the_locale() {
    let home = TestHome::new();
    home.write(
        "policies/a.cedar",
        "@id(\"a\") forbid (principal, action, resource) when { \"\u{1b}[2J\" + 1 };",
    );
    assert!(!home.cli(&["policy", "check"]).exits(1).stderr.contains('\u{1b}'));
    home.write("policies/a.cedar", "");
    finish(home.command(&["policy", "check"]).env("LANG", "zh_TW.UTF-8"), "").exits(0).says("站台政策 0 條");
}
