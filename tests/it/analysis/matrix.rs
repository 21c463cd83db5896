//! The allow/deny matrix, and what it has to cover.

use std::collections::BTreeSet;

use cedarchest::internals::MatrixRow;
use cedarchest::policy::Verdict;

use super::{BUILTIN, MATRIX, in_repository, matrix_rows};
use crate::support::TestHome;

#[test]
fn the_matrix_is_as_reviewed() {
    let printed = TestHome::empty().cli(&["policy", "matrix"]).exits(0).stdout;
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(in_repository("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!("matrix", printed));
}

#[test]
fn every_guardrail_alone_refuses_a_case_that_is_one_column_from_an_allowed_one() {
    let near = |refused: &MatrixRow, other: &MatrixRow| {
        let columns: BTreeSet<&String> = refused.case.keys().chain(other.case.keys()).collect();
        other.verdict == Verdict::Allow
            && columns.iter().filter(|column| refused.case.get(**column) != other.case.get(**column)).count()
                == 1
            && refused.actions.iter().any(|action| other.actions.contains(action))
    };
    let is_shown = |id: &str| {
        MATRIX.tables.iter().any(|table| {
            let mut refusals =
                table.rows.iter().filter(|row| row.policies == [id] && !row.requests.is_empty());
            refusals.any(|refused| table.rows.iter().any(|other| near(refused, other)))
        })
    };
    let guardrails = BUILTIN.engine.rules().iter().filter(|rule| rule.forbids);
    let missing: Vec<&str> = guardrails.map(|rule| rule.id.as_str()).filter(|id| !is_shown(id)).collect();
    assert!(missing.is_empty(), "add cases to src/analysis/matrix.toml for {missing:?}");
}

#[test]
fn every_action_is_allowed_in_some_case() {
    let rows = matrix_rows().filter(|row| row.verdict == Verdict::Allow);
    let allowed: BTreeSet<&str> = rows.flat_map(|row| &row.actions).map(String::as_str).collect();
    let missing: Vec<&str> =
        BUILTIN.actions().into_iter().filter(|action| !allowed.contains(action)).collect();
    assert!(missing.is_empty(), "add {missing:?} to a table in src/analysis/matrix.toml");
}

#[test]
fn every_case_is_put_to_some_action_and_labelled_in_its_tables_columns() {
    let cases: toml::Table = include_str!("../../../src/analysis/matrix.toml").parse().unwrap();
    let tables = cases["table"].as_array().unwrap().iter().zip(&MATRIX.tables);
    for (written, table) in tables.filter(|(written, _)| written.get("crossed").is_none()) {
        let decided: BTreeSet<_> = table.rows.iter().map(|row| &row.case).collect();
        assert_eq!(decided.len(), written["cases"].as_array().unwrap().len() + 1, "{}", table.title);
        assert!(decided.iter().flat_map(|case| case.keys()).all(|column| table.columns.contains(column)));
    }
}

#[test]
fn markdown_and_json_show_the_sites_policies_too() {
    let home = TestHome::new();
    home.write(
        "policies/a.cedar",
        r#"@id("no|reading") forbid (principal, action == Action::"read", resource);"#,
    );
    home.cli(&["policy", "matrix", "--markdown"])
        .exits(0)
        .says(r"| · | read | deny policy_denied | no\|reading |");
    let matrix = home.cli(&["policy", "matrix", "--json"]).exits(0).json();
    assert_eq!(
        matrix["tables"][0]["rows"][1],
        serde_json::json!({
            "case": {}, "actions": ["read"], "verdict": "deny", "code": "policy_denied", "policies": ["no|reading"],
        })
    );
}
