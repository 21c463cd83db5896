//! `policy diff`.

use cedarchest::policy::{Request, Source, Verdict};
use serde_json::Value;

use super::{BUILTIN, NO_DRAFTS, folder, in_repository};
use crate::support::TestHome;

/// The actions that change, and how. Each example is checked against the real engine under both sets.
pub(super) fn changes(old: &str, new: &str) -> Vec<String> {
    let home = TestHome::empty();
    let folders = [("old", old), ("new", new)].map(|(name, text)| folder(&home, name, &[("a.cedar", text)]));
    let finished = home.cli(&["policy", "diff", "--json", &folders[0], &folders[1]]);
    let engines = [old, new].map(|text| BUILTIN.engine.with_site(&[Source::new("a.cedar", text)]).unwrap());
    let allowed = |witness: &Value| {
        let request: Request = serde_json::from_value(witness["request"].clone()).unwrap();
        engines
            .each_ref()
            .map(|engine| engine.decide(std::slice::from_ref(&request)).verdict == Verdict::Allow)
    };
    let (mut changes, mut more) = (Vec::new(), false);
    for action in
        finished.json()["actions"].as_array().unwrap().iter().filter(|action| action["change"] != "same")
    {
        assert!(action["more"].is_null() || allowed(&action["more"]) == [false, true], "{action:#}");
        assert!(action["less"].is_null() || allowed(&action["less"]) == [true, false], "{action:#}");
        more |= !action["more"].is_null();
        changes.push(format!(
            "{} {}",
            action["action"].as_str().unwrap(),
            action["change"].as_str().unwrap()
        ));
    }
    finished.exits(more.into());
    changes
}

#[test]
#[ignore = "needs cvc5"]
fn each_action_allows_more_less_both_or_the_same() {
    assert_eq!(changes("", NO_DRAFTS), ["write less"]);
    assert_eq!(changes(NO_DRAFTS, &NO_DRAFTS.replace("drafts/*", "drafts/*.md")), ["write more"]);
    assert_eq!(changes(NO_DRAFTS, &NO_DRAFTS.replace("drafts/*", "草稿/*.md")), ["write both"]);
    let reworded = NO_DRAFTS.replace("when { context", "unless { !(context").replace(" };", ") };");
    assert_eq!(changes(NO_DRAFTS, &reworded), [""; 0]);
}

#[test]
#[ignore = "needs cvc5"]
fn permitting_everything_opens_nothing_but_hosts_and_servers_tools() {
    assert_eq!(
        changes("", r#"@id("all") permit (principal, action, resource);"#),
        ["call_tool more", "connect more"]
    );
}

#[test]
#[ignore = "needs cvc5"]
fn turning_a_rule_into_a_shadow_allows_more() {
    assert_eq!(changes(NO_DRAFTS, &format!("@shadow {NO_DRAFTS}")), ["write more"]);
}

#[test]
#[ignore = "needs cvc5"]
fn a_policy_that_only_ever_fails_counts_as_the_refusal_that_it_is() {
    let overflowing = r#"@id("sum") forbid (principal, action == Action::"read", resource)
                         when { context.hour + 9223372036854775807 < -1 };"#;
    assert_eq!(changes(overflowing, ""), ["read more"]);
}

#[test]
#[ignore = "needs cvc5"]
fn the_change_is_told_in_words() {
    let home = TestHome::empty();
    let (old, new) = (folder(&home, "old", &[("a.cedar", NO_DRAFTS)]), folder(&home, "new", &[]));
    home.cli(&["policy", "diff", &old, &new])
        .exits(1)
        .says("write: allows more")
        .says(r#"Newly allowed (see no-drafts): employee "ann" asks to `write`"#)
        .says(r#"- it is employee "ann" who asks"#)
        .says(r#"the path ("drafts/notes.md") matches "drafts/*""#);
}

#[test]
fn a_folder_that_is_not_there_is_not_taken_for_an_empty_one() {
    let home = TestHome::empty();
    let old = folder(&home, "old", &[]);
    home.cli(&["policy", "diff", &old, &format!("{old}/typo")]).exits(1).says("typo: No such file");
}

#[test]
fn two_folders_of_built_in_policies_do_not_pass_for_the_same_empty_set() {
    let policies = in_repository("policies").display().to_string();
    TestHome::empty().cli(&["policy", "diff", &policies, &policies]).exits(1).says("Give it as --builtin");
}

#[test]
#[ignore = "needs cvc5"]
fn a_home_without_policies_is_compared_with_its_first() {
    let home = TestHome::new();
    let (old, new) = (home.path().join("policies"), folder(&home, "new", &[("a.cedar", NO_DRAFTS)]));
    assert!(!old.exists());
    home.cli(&["policy", "diff", old.to_str().unwrap(), &new]).exits(0).says("write: allows less");
}
