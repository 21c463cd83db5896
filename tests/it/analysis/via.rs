//! A site's `permit` opens a host to the shell only if it says so, and its `forbid` binds browser and shell alike.

use cedarchest::policy::{Request, Source, Verdict};
use serde_json::json;

use super::{BUILTIN, folder, matrix_rows};
use crate::support::TestHome;

/// The answers for the browser, for a request that does not say what connects, and for the shell.
fn allowed(policy: &str, listed: &[&str]) -> [bool; 3] {
    let engine =
        BUILTIN.engine.with_site(&[Source::new("a.cedar", format!("@id(\"a\") {policy};"))]).unwrap();
    let usual = matrix_rows().flat_map(|row| &row.requests).find(|request| request.action == "connect");
    [Some("browser"), None, Some("shell")].map(|via| {
        let mut request: Request = usual.unwrap().clone();
        request.context["allowedDomains"] = json!(listed);
        request.context.remove("via");
        request.context.extend(via.map(|via| ("via".to_owned(), json!(via))));
        let decision = engine.decide(&[request]);
        assert_eq!(decision.errors, [""; 0]);
        decision.verdict == Verdict::Allow
    })
}

#[test]
fn a_permit_that_does_not_read_via_covers_the_browser_alone() {
    for permit in [
        "permit (principal, action, resource)",
        r#"permit (principal, action == Action::"connect", resource == Host::"docs.example")"#,
        r#"permit (principal, action in [Action::"connect"], resource) when { resource.name != "via" }"#,
        r#"permit (principal, action, resource) when { context has via && { via: 1 }.via == 1 }"#,
    ] {
        assert_eq!(allowed(permit, &[]), [true, true, false], "{permit}");
    }
    let connect = r#"permit (principal, action == Action::"connect", resource)"#;
    assert_eq!(
        allowed(&format!(r#"{connect} when {{ context.via == "shell" }}"#), &[]),
        [false, false, true]
    );
    let both = format!(r#"{connect} when {{ ["browser", "shell"].contains(context["via"]) }}"#);
    assert_eq!(allowed(&both, &[]), [true; 3]);
}

#[test]
fn a_forbid_binds_both() {
    assert_eq!(allowed(r#"forbid (principal, action == Action::"connect", resource)"#, &["*"]), [false; 3]);
}

#[test]
#[ignore = "needs cvc5"]
fn the_solver_reads_a_permit_as_the_engine_does() {
    let home = TestHome::new();
    let permit =
        r#"@id("docs") permit (principal, action == Action::"connect", resource == Host::"docs.example")"#;
    let spelt_out = format!(r#"{permit} when {{ context.via == "browser" }};"#);
    let old = folder(&home, "old", &[("a.cedar", &format!("{permit};"))]);
    let new = folder(&home, "new", &[("a.cedar", &spelt_out)]);
    let diff = home.cli(&["policy", "diff", &old, &new, "--json"]).exits(0).stdout;
    assert!(diff.contains("\"same\"") && !diff.contains("\"circumstances\""), "{diff}");
}
