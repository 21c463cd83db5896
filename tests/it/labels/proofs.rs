//! What `check`, `prove` and `diff` say of rules on labels, and what the shipped examples decide.

use serde_json::{Value, json};

use super::{PAYROLL, STAYS_INSIDE};
use crate::support::TestHome;

pub const NOTHING_LEAVES: &str = r#"
@id("nothing-leaves") @says("Nothing that is confidential leaves.")
forbid (principal, action in [Action::"connect", Action::"call_tool", Action::"exec"], resource)
when { principal.labels.contains("confidential") && (!(context has mode) || context.mode == Preset::"danger-full-access") };
"#;
const NO_CONNECTION: &str = r#"
@id("no-connection") @says("No connection.")
forbid (principal, action == Action::"connect", resource) when { principal.labels.contains("confidential") };
"#;

/// What `prove` says of a site's one property, with the actions on which it fails.
pub fn claim(home: &TestHome, property: &str) -> Value {
    home.write("policies/properties/ours.cedar", property);
    let mut proof = home.cli(&["policy", "prove", "--json"]).json();
    let mut claim = proof["properties"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(proof["proved"], claim["proved"]);
    claim["fails_on"] = proof["counterexamples"].get(0).map_or(Value::Null, |first| first["actions"].clone());
    claim
}

fn warnings(policy: &str) -> String {
    let home = TestHome::new().with_agent_toml("ann", "capabilities.shell = true");
    home.write("policies/site.cedar", policy);
    let report = home.cli(&["policy", "check", "--json"]).json();
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}\n", it["message"].as_str().unwrap()))
        .collect()
}

#[test]
fn check_warns_of_what_a_rule_on_labels_has_missed() {
    let rule = NO_CONNECTION.replace(r#" @says("No connection.")"#, "");
    assert_eq!(warnings(&format!("{PAYROLL}{STAYS_INSIDE}")), "");
    let open = warnings(&format!("{PAYROLL}{rule}"));
    assert!(open.lines().count() == 1 && open.contains("Full access"), "{open}");
    let for_one = warnings(&format!(
        "{PAYROLL}{}",
        STAYS_INSIDE.replace("(principal,", r#"(principal == Employee::"ann","#)
    ));
    assert!(for_one.contains("a shared workspace") && for_one.contains("a folder that several"), "{for_one}");
    assert!(warnings(STAYS_INSIDE).contains(r#"no policy gives the label "confidential""#));
    let misspelt = r#"@id("a") forbid (principal, action == Action::"write", resource) when { context.secrets.contains("private-key") };"#;
    assert!(warnings(misspelt).contains("private_key"));

    let files = r#"@id("a") @label("pay") permit (principal, action == Action::"read_file", resource) when { context.path like "/pay/*" };"#;
    let commands = r#"@id("b") @label("pay") permit (principal, action == Action::"exec", resource) when { context.canRead.contains("/pay") };"#;
    assert!(
        ["`cat`", "`context.canRead`"].iter().all(|it| warnings(files).contains(it)),
        "{}",
        warnings(files)
    );
    assert_eq!(warnings(&format!("{files}{commands}")), "");
    let by_root = commands.replace(r#"context.canRead.contains("/pay")"#, r#"resource.root == "/pay""#);
    assert!(warnings(&by_root).contains("inside, above or beside"));
}

#[test]
fn a_label_is_a_plain_name_on_a_permit() {
    for (policy, cause) in [
        (PAYROLL.replace("permit", "forbid"), "is for a site's `permit`"),
        (PAYROLL.replace(r#"l("confidential")"#, "l"), "1 to 64"),
    ] {
        let home = TestHome::new();
        home.write("policies/site.cedar", policy);
        home.cli(&["policy", "check"]).exits(1).says(cause);
    }
}

#[test]
#[ignore = "needs cvc5"]
fn prove_names_the_ways_out_that_were_forgotten() {
    let home = TestHome::new().with_agent_toml("ann", "capabilities.shell = true");
    let rule = NO_CONNECTION.replace(r#" @says("No connection.")"#, "").replace("no-connection", "rule");
    home.write("policies/site.cedar", format!("{PAYROLL}{rule}"));
    let narrow = claim(&home, NO_CONNECTION);
    let ways: Vec<_> =
        narrow["other_ways"].as_array().unwrap().iter().map(|way| way["action"].clone()).collect();
    assert_eq!(
        (&narrow["proved"], json!(ways)),
        (&json!(true), json!(["call_tool", "exec", "write", "exec"]))
    );
    let whole = claim(&home, NOTHING_LEAVES);
    assert_eq!((&whole["proved"], &whole["fails_on"]), (&json!(false), &json!(["call_tool", "exec"])));
}

#[test]
#[ignore = "needs cvc5"]
fn a_label_policy_allows_nothing_in_a_diff() {
    let home = TestHome::new();
    let (old, new) = (home.beside("old"), home.beside("new"));
    std::fs::write(new.join("a.cedar"), r#"@id("all") @label("x") permit (principal, action, resource);"#)
        .unwrap();
    let diff =
        home.cli(&["policy", "diff", "--json", old.to_str().unwrap(), new.to_str().unwrap()]).exits(0).json();
    assert!(diff["actions"].as_array().unwrap().iter().all(|action| action["change"] == "same"));
}
