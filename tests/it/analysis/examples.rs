//! Each of `policies/examples/` does what its comment says, and the policies in the docs load.

use std::fs;

use cedarchest::internals::Property;
use cedarchest::policy::{Request, Source, Verdict, reference};
use serde_json::{Value, json};

use super::{BUILTIN, in_repository, matrix_rows};
use crate::support::TestHome;
use Verdict::{Allow, Ask, Deny};

/// The matrix's usual request for `action`, made by `employee`, with some facts of the context changed.
fn request(employee: &str, action: &str, facts: Value) -> Request {
    let mut usual = matrix_rows().filter(|row| row.case.is_empty()).flat_map(|row| &row.requests);
    let usual = serde_json::to_string(usual.find(|request| request.action == action).unwrap()).unwrap();
    let mut request: Request =
        serde_json::from_str(&usual.replace("\"ann\"", &format!("{employee:?}"))).unwrap();
    request.context.extend(facts.as_object().unwrap().clone());
    request
}

/// Every case is allowed without the example, so that its verdict is the example's doing.
#[track_caller]
fn assert_example(name: &str, cases: &[(&str, &str, Value, Verdict)]) {
    let example = Source::read(&in_repository("policies/examples").join(name)).unwrap();
    let engine = BUILTIN.engine.with_site(&[example]).unwrap();
    for (employee, action, facts, expected) in cases {
        let request = [request(employee, action, facts.clone())];
        assert_eq!(BUILTIN.engine.decide(&request).verdict, Allow, "{employee} {action} {facts}");
        assert_eq!(engine.decide(&request).verdict, *expected, "{employee} {action} {facts}");
    }
}

#[test]
fn a_read_only_employee_reads_and_changes_nothing() {
    let case = |employee, action, verdict| (employee, action, json!({}), verdict);
    let refused = ["create", "write", "remove"].map(|action| case("auditor", action, Deny));
    let allowed =
        [case("auditor", "read", Allow), case("auditor", "list", Allow), case("ann", "write", Allow)];
    assert_example("read-only-employee.cedar", &[refused, allowed].concat());
}

#[test]
fn a_protected_folder_is_read_and_never_changed() {
    let case = |action, path, verdict| ("ann", action, json!({ "path": path }), verdict);
    assert_example(
        "protected-folder.cedar",
        &[
            case("write", "signed/2030/a.md", Deny),
            case("remove", "signed/a.md", Deny),
            case("read", "signed/a.md", Allow),
            case("write", "signed-off.md", Allow),
        ],
    );
}

#[test]
fn office_hours_run_from_nine_to_six_on_weekdays() {
    let case = |action, weekday, hour, verdict| {
        ("ann", action, json!({ "weekday": weekday, "hour": hour }), verdict)
    };
    assert_example(
        "office-hours.cedar",
        &[
            case("write", 1, 8, Deny),
            case("write", 1, 9, Allow),
            case("start", 5, 17, Allow),
            case("start", 5, 18, Deny),
            case("remove", 6, 12, Deny),
            case("exec", 5, 21, Deny),
            case("write_file", 5, 21, Deny),
            case("read", 7, 3, Allow),
        ],
    );
}

#[test]
fn a_change_in_the_reports_folder_waits_for_a_person() {
    let case =
        |path, approved, verdict| ("ann", "write", json!({ "path": path, "approved": approved }), verdict);
    assert_example(
        "approval-for-a-folder.cedar",
        &[
            case("reports/q1.md", false, Ask),
            case("reports/q1.md", true, Allow),
            case("notes/q1.md", false, Allow),
        ],
    );
}

#[test]
fn a_blocked_host_is_refused_with_all_below_it() {
    let case = |patterns, verdict| {
        ("ann", "connect", json!({ "allowedDomains": ["*"], "patterns": patterns }), verdict)
    };
    assert_example(
        "host-blocklist.cedar",
        &[
            case(["tracker.example", "*.example", "*"], Deny),
            case(["cdn.tracker.example", "*.tracker.example", "*"], Deny),
            case(["notracker.example", "*.example", "*"], Allow),
            (
                "ann",
                "exec",
                json!({ "mode": reference("Preset", "danger-full-access"), "approved": true }),
                Deny,
            ),
            ("ann", "exec", json!({}), Allow),
        ],
    );
}

#[test]
fn no_approval_gives_the_intern_full_access() {
    let case = |employee, action, mode, verdict| {
        (employee, action, json!({ "mode": reference("Preset", mode), "approved": true }), verdict)
    };
    let full = "danger-full-access";
    assert_example(
        "no-full-access.cedar",
        &[
            case("intern", "exec", full, Deny),
            case("intern", "read_file", full, Deny),
            case("intern", "change_preset", full, Deny),
            case("intern", "exec", "workspace-write", Allow),
            case("ann", "exec", full, Allow),
        ],
    );
}

/// A block is a property, a quotation of guardrails as they stand, or a site's policies that get no warning.
fn assert_valid(page: &str, block: &str) {
    let source = [Source::new(page, block)];
    if block.contains("@says") {
        assert!(!Property::read(&BUILTIN, &[], &source).unwrap().is_empty());
    } else if block.contains("@code") {
        for quoted in BUILTIN.engine.read_properties(&source).unwrap() {
            assert_eq!(BUILTIN.engine.rule(&quoted.id).map(|rule| &rule.text), Some(&quoted.text), "{page}");
        }
    } else {
        let home = TestHome::new().with_employee("ann");
        home.write("teams/finance.toml", "");
        home.write("policies/quoted.cedar", block);
        let report = home.cli(&["policy", "check", "--json"]).exits(0).json();
        assert!(report["site"] != 0 && report["warnings"] == json!([]), "{page}: {report}");
    }
}

#[test]
fn every_policy_in_the_readme_and_the_docs_is_valid() {
    let folders = ["", "docs"].map(|folder| fs::read_dir(in_repository(folder)).unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    // Their policies name the git server's tools. `servers::git` and `manual` check them against those.
    let paths = paths.filter(|path| !path.ends_with("servers.md") && !path.ends_with("first-steps.md"));
    let mut validated = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let (page, text) = (path.display().to_string(), fs::read_to_string(&path).unwrap());
        for fenced in text.split("```").skip(1).step_by(2) {
            let (language, block) = fenced.split_once('\n').unwrap();
            if language == "cedar" {
                assert_valid(&page, block);
                validated += 1;
            } else {
                // A command's output may quote a policy. Anywhere else one would go unchecked.
                let is_output = ["text", "console"].contains(&language);
                assert!(is_output || !block.contains("@id("), "{page} has a policy outside a ```cedar block");
            }
        }
    }
    assert!(validated > 0);
}

#[test]
fn confidential_data_reaches_only_the_listed_hosts() {
    let example = Source::read(&in_repository("policies/examples/confidential-stays-inside.cedar")).unwrap();
    let engine = BUILTIN.engine.with_site(&[example]).unwrap();
    let cases = [
        ("connect", "git.example.com", Allow),
        ("connect", "docs.example", Deny),
        ("call_tool", "", Deny),
        ("exec", "", Allow),
    ];
    for (action, host, verdict) in cases {
        let mut request = request("ann", action, json!({}));
        request.resource.attrs.entry("name").and_modify(|name| *name = host.into());
        assert_eq!(engine.decide(std::slice::from_ref(&request)).verdict, Allow, "{action} {host}");
        request.principal.attrs.insert("labels".to_owned(), json!(["confidential"]));
        assert_eq!(engine.decide(&[request]).verdict, verdict, "{action} {host}");
    }
}
