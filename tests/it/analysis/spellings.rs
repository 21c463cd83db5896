//! A rule on a workspace path binds every spelling of it, for the gateway and for each of the reviewer's tools.

use cedarchest::policy::{Source, Verdict};
use serde_json::json;

use super::diff::changes;
use super::{BUILTIN, file, forbid, in_repository, matrix_rows, note};
use crate::support::TestHome;

const WRITE: &str = "computer_workspace_write";

fn on_writes(clauses: &str) -> String {
    forbid("rule", &["write"], clauses)
}

/// Which of `paths` the library refuses to `action` under `rule`.
fn refused<'a>(rule: &str, action: &str, paths: &[&'a str]) -> Vec<&'a str> {
    let engine = BUILTIN.engine.with_site(&[Source::new("a.cedar", rule)]).unwrap();
    let mut usual = matrix_rows().filter(|row| row.case.is_empty()).flat_map(|row| &row.requests);
    let usual = usual.find(|request| request.action == action).unwrap();
    let is_refused = |path: &&str| {
        let decision = engine.decide(&[usual.clone().for_paths(vec![(*path).to_owned()]).unwrap()]);
        assert_eq!(decision.errors, [""; 0]);
        decision.verdict != Verdict::Allow
    };
    paths.iter().copied().filter(is_refused).collect()
}

#[test]
fn the_gateway_refuses_every_spelling_and_logs_the_one_that_was_used() {
    let home = TestHome::new().with_employee("ann");
    let shipped = in_repository("policies/examples/protected-folder.cedar");
    home.cli(&["policy", "install", shipped.to_str().unwrap()]).exits(0);
    let ours = on_writes(r#"when { context.path like "*.sh" || context.path like "Reports/*" }"#);
    home.write("policies/ours.cedar", ours);
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    for path in ["Signed/a.md", "\u{17F}igned/a.md", "run.SH", "reports/x", "Reports/x", "REPORTS/x"] {
        ann.refused(WRITE, note(&id, path), "policy_denied");
        assert!(home.read("decisions.jsonl").contains(&format!(r#""path":"{path}""#)), "{path}");
    }
    ann.ok(WRITE, note(&id, "Notes/a.md"));
    let moving = json!({ "workspace_id": id, "from": "Notes/a.md", "to": "SIGNED/a.md" });
    ann.refused("computer_workspace_move", moving, "policy_denied");

    (home.cli(&[
        "policy",
        "explain",
        "--agent",
        "ann",
        "--action",
        "write",
        "--workspace",
        &id,
        "--path",
        "REPORTS/x",
    ]))
    .says("Refused")
    .says(r#""REPORTS/x" is compared as "reports/x""#)
    .says(r#"context.path like "Reports/*""#);
}

#[test]
fn a_search_withholds_every_spelling_and_replay_judges_it() {
    let home = TestHome::new().with_employee("ann");
    let _server = home.serve();
    let mut ann = home.stdio("ann");
    let id = ann.new_workspace();
    for path in ["Payroll/a.md", "Notes.md"] {
        ann.ok(WRITE, note(&id, path));
    }
    let rule = forbid("rule", &["read", "write"], r#"when { context.path like "PAYROLL/*" }"#);
    home.cli(&["policy", "replay", &file(&home, "a.cedar", &rule)])
        .exits(1)
        .says("first: write Payroll/a.md");
    home.write("policies/a.cedar", rule);
    let found = ann.ok("computer_workspace_search", json!({ "workspace_id": id, "query": "text" }));
    assert_eq!(found["matches"], json!([{ "path": "Notes.md", "line": 1 }]));
}

#[test]
fn every_way_of_comparing_a_path_ignores_case_and_normal_form() {
    let spellings = ["Straße/Ü.md", "STRASSE/ü.MD", "strasse/U\u{308}.md"];
    let paths = [&spellings[..], &["strasse/u.md", "Other.md"]].concat();
    let long =
        format!(r#"when {{ {}context.path == "STRAẞE/Ü.MD" }}"#, r#"context.path == "No" || "#.repeat(80));
    for clauses in [
        r#"when { context.path == "Straße/Ü.md" }"#,
        r#"when { "STRASSE/u\u{308}.md" == context["p\u{61}th"] }"#,
        r#"when { context.path like "S*/U\u{308}.*" }"#,
        r#"when { ["A.md", "Straße/Ü.md"].contains(context.path) }"#,
        r#"when { [context.path].containsAny(["Straße/Ü.md"]) }"#,
        r#"unless { context.path != "Straße/Ü.md" }"#,
        r#"when { { all: context }.all.path == (if context.approved then "A" else "Straße/Ü.md") }"#,
        r#"when { { name: context.path } == { name: "Straße/Ü.md" } }"#,
        &long,
    ] {
        for actions in [&["write"][..], &["write", "write_file"]] {
            assert_eq!(refused(&forbid("rule", actions, clauses), "write", &paths), spellings, "{clauses}");
        }
    }
    let only_there = on_writes(r#"unless { context.path like "Straße/Ü*" }"#);
    assert_eq!(refused(&only_there, "write", &paths), ["strasse/u.md", "Other.md"]);
}

#[test]
fn a_shell_path_and_any_other_text_are_compared_as_written_even_by_the_same_rule() {
    let both = r#"@id("rule") forbid (principal, action, resource) when { context has path && context.path like "*Secret*" };"#;
    assert_eq!(refused(both, "read", &["a/Secret", "a/secret", "a/b"]), ["a/Secret", "a/secret"]);
    assert_eq!(refused(both, "read_file", &["/a/Secret", "/a/secret"]), ["/a/Secret"]);
    let only_there = forbid("rule", &["read", "read_file"], r#"unless { context.path like "*/Open/*" }"#);
    assert_eq!(refused(&only_there, "read_file", &["/a/Open/b", "/a/open/b"]), ["/a/open/b"]);
    let other_text = on_writes(r#"when { context.path like "A*" && principal.credential != "ANN'S" }"#);
    assert_eq!(refused(&other_text, "write", &["a", "b"]), ["a"]);
}

#[test]
#[ignore = "needs cvc5"]
fn diff_takes_two_spellings_for_one_rule_and_its_examples_are_true() {
    let like = |actions: &[&str], pattern: &str| {
        forbid("rule", actions, &format!("when {{ context.path like {pattern:?} }}"))
    };
    assert_eq!(changes(&like(&["write"], "Reports/*"), &like(&["write"], "REPORTS/*")), [""; 0]);
    let both = ["write", "write_file"];
    assert_eq!(changes(&like(&both, "*/Keys"), &like(&both, "*/keys")), ["write_file both"]);
    let letters: Vec<String> =
        ('a'..='n').map(|letter| format!(r#"context.path like "*{letter}*""#)).collect();
    let foreign = on_writes(&format!(
        r#"when {{ context.path like "x*x" }} unless {{ context.path == "xx" || {} }}"#,
        letters.join(" || ")
    ));
    assert_eq!(changes("", &foreign), ["write less"]);
}

#[test]
#[ignore = "needs cvc5"]
fn a_pattern_with_a_word_in_the_middle_is_compared_and_proved_in_any_spelling() {
    let secrets = forbid("rule", &["read"], r#"when { context.path like "*secret*" }"#);
    assert_eq!(changes("", &secrets), ["read less"]);
    assert_eq!(changes(&secrets, &secrets.replace("*secret*", "*secrets*")), ["read more"]);

    let home = TestHome::new();
    home.write("policies/a.cedar", &secrets);
    let claim = format!(r#"@says("So.") {}"#, secrets.replace("*secret*", "*/Top-SECRET*"));
    home.write("policies/properties/ours.cedar", claim);
    home.cli(&["policy", "prove"]).exits(0).says("✓ rule: So.\n      But `list` still shows");
}
