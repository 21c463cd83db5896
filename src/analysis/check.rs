//! Finds site policies that are valid but cannot do what their author meant. A forbid that never matches
//! protects nothing, and nothing else would ever say so.

use cedar_policy::pst::{Expr, PatternElem};
use cedar_policy::{PolicySet, ValidationMode};
use serde::Serialize;
use unicode_normalization::is_nfc;

use super::error::Error;
use super::kind::Subject;
use super::scene::{anywhere, condition, path, reads_a_third_entity};
use crate::base::locale::{Language, say};
use crate::policy::Rule;

const ANNOTATIONS: [&str; 3] = ["id", "reason", "shadow"];

#[derive(Debug, Serialize)]
pub struct Warning {
    pub policy: String,
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// The warnings about the site's policies. `is_employee` says whether a name is an employee's.
pub fn warnings(
    subject: &Subject,
    is_employee: impl Fn(&str) -> bool,
    language: Language,
) -> Result<Vec<Warning>, Error> {
    let mut warnings = Vec::new();
    for rule in subject.engine.rules().iter().filter(|rule| rule.site) {
        let alone =
            PolicySet::from_policies([rule.policy.clone()]).map_err(|e| Error::Facts(e.to_string()))?;
        let validation = subject.engine.site_validator().validate(&alone, ValidationMode::Strict);
        let mut messages: Vec<String> = validation.validation_warnings().map(ToString::to_string).collect();
        let unknown = rule.policy.annotations().filter(|(name, _)| !ANNOTATIONS.contains(name));
        messages.extend(unknown.map(|(name, _)| say!(language, "check-annotation", name = name)));
        for uid in rule.policy.entity_literals() {
            let (kind, id) = (uid.type_name().basename(), uid.id().unescaped());
            if kind == "Employee" && !is_employee(id) {
                messages.push(say!(language, "check-no-employee", name = id));
            } else if kind == "Host" && (id.ends_with('.') || !id.is_ascii() || id != id.to_lowercase()) {
                messages.push(say!(language, "check-host-spelling", name = id));
            }
        }
        let condition = condition(rule)?;
        if !is_nfc(&rule.text) {
            messages.push(say!(language, "check-not-nfc"));
        }
        if anywhere(&condition, is_rooted_pattern) && is_about_workspaces_only(subject, rule) {
            messages.push(say!(language, "check-rooted-path"));
        }
        let mut kinds = subject.kinds.iter().filter(|kind| kind.site_binds && kind.is_in_scope(&rule.policy));
        if kinds.any(|kind| reads_a_third_entity(kind, &condition)) {
            messages.push(say!(language, "check-third-entity"));
        }
        messages.dedup();
        let warning =
            |message| Warning { policy: rule.id.clone(), file: rule.file.clone(), line: rule.line, message };
        warnings.extend(messages.into_iter().map(warning));
    }
    Ok(warnings)
}

fn is_rooted_pattern(expr: &Expr) -> bool {
    matches!(expr, Expr::Like { expr, pattern }
        if path(expr).is_some_and(|path| path == ["context", "path"])
            && matches!(pattern.first(), Some(PatternElem::Char('/' | '.'))))
}

fn is_about_workspaces_only(subject: &Subject, rule: &Rule) -> bool {
    let mut kinds = subject.kinds.iter().filter(|kind| kind.is_in_scope(&rule.policy));
    kinds.all(|kind| kind.resource() == "Workspace")
}
